"""The options of `reset`, which pick an episode."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np

from schedlab import settings
from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about
from schedlab.traces.splits import DRAWN, Split, Splits

# Worlds make room for the paces that training may draw.
MOST_LOAD_SPREAD = 3
FASTEST = math.floor(math.exp(MOST_LOAD_SPREAD))


class Pick(Settings):
    """What it leaves open is drawn."""

    trace: Annotated[str, about("its name, among several")] | None = None
    replay: Annotated[int, about("which of the split's episodes that compare plays", ge=0)] | None = None
    first: Annotated[int, about("the first job's place in the trace", ge=0)] | None = None
    length: Annotated[int, about("how many jobs", ge=1)] | None = None
    load: Annotated[float, about("scales the rate of arrivals", ge=1 / FASTEST, le=FASTEST)] | None = None


DRAW = Pick()


def pick_of(options: Mapping[str, object] | None) -> Pick:
    if not options:
        return DRAW
    if unknown := [name for name in options if name not in Pick.__struct_fields__]:
        raise SchedlabError(
            f"reset() has no option {unknown[0]!r}, only {', '.join(Pick.__struct_fields__)}. "
            "Give the world's options, `split` and `slots` when you make the environment."
        )
    pick = settings.build(Pick, options)
    if pick.replay is not None and (pick.first, pick.length, pick.load) != (None, None, None):
        raise SchedlabError("a replay has its own jobs and load, so leave out first, length and load.")
    return pick


def picks_of(options: Mapping[str, object], envs: int) -> list[Pick]:
    """Each option is one value for all, or a list with one for each environment."""
    columns = {name: np.array(values, object) for name, values in options.items()}
    for name in (name for name, values in columns.items() if values.shape not in ((), (envs,))):
        raise SchedlabError(f"give reset() one {name} for all environments, or a list of {envs}.")
    columns = {name: np.broadcast_to(values, envs) for name, values in columns.items()}
    picks = [pick_of({name: values[env] for name, values in columns.items()}) for env in range(envs)]
    if any(pick.trace for pick in picks):
        raise SchedlabError("each environment of a batch keeps its trace, so leave `trace` out of reset().")
    return picks


def picked(pick: Pick, drawn: np.ndarray, splits: Splits, split: Split) -> np.ndarray:
    """From an array of one episode that was drawn."""
    if pick is DRAW:
        return drawn
    if pick.replay is not None:
        replays = splits.replays(split).episodes
        if pick.replay >= len(replays):
            raise SchedlabError(
                f"the {split} split has the replays 0 to {len(replays) - 1}, not {pick.replay}."
            )
        return replays[pick.replay : pick.replay + 1]
    episode = drawn.copy()
    episode["length"] = length = pick.length or int(drawn["length"][0])
    episode["load"] = pick.load or drawn["load"]
    is_pool = drawn["first"][0] == DRAWN
    most = splits.longest(split) if is_pool else len(splits.span(split))
    if length > most:
        raise SchedlabError(f"an episode of the {split} split has at most {most:,} jobs, not {length:,}.")
    if is_pool and pick.first is not None:
        raise SchedlabError("this workload draws its jobs, so it has no `first`. Give a seed or a replay.")
    if not is_pool:
        span = splits.span(split)
        firsts = range(span.start, span.stop - length + 1)
        episode["first"] = first = (
            min(int(drawn["first"][0]), firsts[-1]) if pick.first is None else pick.first
        )
        if first not in firsts:
            raise SchedlabError(
                f"in the {split} split, {length:,} jobs can begin from {firsts[0]:,} to {firsts[-1]:,}, "
                f"not at {first:,}. For any other, make the environment with split='all'."
            )
    return episode
