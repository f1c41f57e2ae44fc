"""Which of a world's jobs a policy has met before, whichever export of the log it was trained on."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab import settings
from schedlab.agents.metadata import Metadata
from schedlab.envs.registry import WORLDS, make_world, world_options
from schedlab.envs.seen_jobs import HASH_BITS, Cut, SeenJobs, arrivals_and_sizes, seen_in
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.traces.splits import Split

MOST_VOTES, SHIFTS_TRIED = 2_000_000, 8
# Two logs share jobs if nearly all samples match at their logged times,
NEARLY_ALL, FEWEST = 0.9, 2
# or if, at some shift, a fair share match and chance can't explain it.
LEAST_SHARE, LEAST_CHANCE, MOST_DOUBT = 0.05, 0.002, 1e-9


class Met(NamedTuple):
    """For each of the world's jobs, whether the policy was trained on it, or trained or chosen on it."""

    trained: np.ndarray
    chosen: np.ndarray


def jobs_seen_by(metadata: Metadata) -> list[SeenJobs] | None:
    """Format 1 has no fingerprint, so its log is read again. None if that is gone or has changed."""
    trace = metadata.config.get("trace")
    if metadata.format > 1 or not isinstance(trace, str):
        return metadata.seen
    if metadata.world not in WORLDS:  # Only the user's code could read it.
        return None
    # A checkpoint never runs code.
    fields = {*world_options(metadata.world).__struct_fields__} - settings.code_in(metadata.config).keys()
    with suppress(SchedlabError, OSError):
        if Path(trace).is_file() or Path(trace).is_dir():
            then = make_world(
                metadata.world, {name: metadata.config[name] for name in fields if name in metadata.config}
            )
            if metadata.is_of(then) or then.is_read_anew:
                return seen_in(then)
    return None


def met_by(world: World, seen: list[SeenJobs]) -> Met:
    met = Met(np.zeros(world.splits.jobs, bool), np.zeros(world.splits.jobs, bool))
    if seen and (traits := world.job_traits) is not None:
        arrivals, sizes = arrivals_and_sizes(traits)
        for each in seen:
            if (first := _first_arrival(each, arrivals, sizes)) is not None:
                met.trained[_up_to(each.trained, arrivals - first)] = True
                met.chosen[_up_to(each.chosen, arrivals - first)] = True
    return met


def _up_to(cut: Cut, arrivals: np.ndarray) -> np.ndarray:
    tied = arrivals == cut.ms
    return np.asarray((arrivals >= 0) & (arrivals < cut.ms) | tied & (tied.cumsum() <= cut.ties))


def _first_arrival(seen: SeenJobs, arrivals: np.ndarray, sizes: np.ndarray) -> int | None:
    """When the seen jobs began by this log's clock, if it holds some. Exports often begin anew at zero."""
    from scipy.special import bdtrc  # Training starts sooner without it.

    words = np.frombuffer(seen.sample, "<i8")
    sample = pd.DataFrame({"after": words >> HASH_BITS, "size": words & (2**HASH_BITS - 1)}).drop_duplicates()
    jobs = pd.DataFrame({"arrival": arrivals, "size": sizes}).drop_duplicates()

    def covered(firsts: np.ndarray) -> np.ndarray:
        """The samples that lie in this log's time, and so could match."""
        bounds = np.searchsorted(
            np.unique(sample.after), [arrivals.min() - firsts, arrivals.max() + 1 - firsts]
        )
        return np.asarray(np.maximum(bounds[1] - bounds[0], 1))

    votes = _votes(sample, jobs)
    share = (votes / covered(votes.index.to_numpy())).clip(upper=1)
    # The shifts with the most votes, and those that do best where the logs have little time in common.
    likely = [rank.nlargest(SHIFTS_TRIED).index for rank in (votes, (votes - 1) * share**2)]
    firsts = np.array(list(dict.fromkeys([seen.first_ms, *likely[0], *likely[1]])))
    # An array's tasks come at one moment and are much alike, so they count as one.
    matches = np.array(
        [sample.assign(arrival=sample.after + first).merge(jobs).arrival.nunique() for first in firsts]
    )
    could = covered(firsts)
    if matches[0] >= max(FEWEST, NEARLY_ALL * could[0]):
        return seen.first_ms
    # Jobs that recur daily, and any of a dense log, match at many shifts. The other shifts tell how often.
    lucky = np.maximum(matches - 1, 0)
    chance = np.maximum((lucky.sum() - lucky) / np.maximum(could.sum() - could, 1), LEAST_CHANCE)
    doubt = np.where(matches >= LEAST_SHARE * could, bdtrc(matches - 1, could, chance), 1)
    best = np.lexsort((-matches, doubt))[0]
    return int(firsts[best]) if doubt[best] < MOST_DOUBT else None


def _votes(sample: pd.DataFrame, jobs: pd.DataFrame) -> pd.Series:
    """Each pair of a sample and a job of the same sizes votes for a shift. The rarest sizes vote first."""
    alike = sample["size"].map(jobs["size"].value_counts()).dropna().sort_values(kind="stable")
    pairs = sample.loc[alike.index[alike.cumsum() - alike < MOST_VOTES]].merge(jobs)
    return (pairs.arrival - pairs.after).value_counts()


class Overlap(NamedTuple):
    jobs: int = 0
    """How many of the split's it was trained on or, in the test split, trained or chosen on."""
    is_known: bool = True
    held_nothing_out: bool = False
    """Whether it was trained on this very pool, in a scenario that draws from all of it."""


def overlap_of(world: World, trained_on: Sequence[Metadata | None], split: Split) -> Overlap:
    """None stands for a policy that doesn't tell."""
    splits, runs, is_known = world.splits, [each for each in trained_on if each], None not in trained_on
    if not splits.can_split or not runs:
        return Overlap(is_known=is_known)
    if drawn := max(world.held_out_jobs_drawn(each.config, split) * each.is_of(world) for each in runs):
        return Overlap(drawn, held_nothing_out=True)
    if any(each.is_of(world) and each.config.get("split") in {split, "all"} - {"train"} for each in runs):
        return Overlap(len(splits.span(split)))  # An outside policy's environment may have any split.
    seen: list[SeenJobs] = []
    for metadata in {(metadata.workload_id, *metadata.seen): metadata for metadata in runs}.values():
        if metadata.format > 1 or (not metadata.is_of(world) and world.job_traits is not None):
            found = jobs_seen_by(metadata)
            seen, is_known = [*seen, *(found or ())], is_known and found is not None
    seen = list(dict.fromkeys(seen))
    if splits.share_jobs:
        # A pool's own runs are held out by episode. Those of a longer log are held out by job.
        met = met_by(world, [each for each in seen if each.trained != each.chosen])
        return Overlap(int(np.count_nonzero(met.chosen)), is_known)
    met = met_by(world, seen)
    if any(metadata.is_of(world) for metadata in runs):
        met.trained[: splits.span("train").stop] = met.chosen[: splits.span("train").stop] = True
    span, counted = splits.span(split), met.chosen if split == "test" else met.trained
    return Overlap(int(np.count_nonzero(counted[span.start : span.stop])), is_known)
