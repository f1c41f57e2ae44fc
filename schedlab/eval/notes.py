"""What a reader must know to take a comparison's table rightly."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

import msgspec

from schedlab import settings
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender, hidden_differences
from schedlab.eval.standings import Standings
from schedlab.eval.table import LOWER_BOUND, number
from schedlab.traces.splits import Split


def notes_on(world: World, contenders: Sequence[Contender], split: Split) -> list[str]:
    notes = list(world.caveats)
    for contender in contenders:
        notes += [*_other_conditions(world, contender), *_unfinished_seeds(contender)]
    notes += _reasons_for_rows(contenders)
    if split != "test":
        notes.append(f"--split {split} includes jobs that agents and tuned baselines were chosen on.")
    return notes


def notes_on_results(standings: Standings) -> Iterator[str]:
    if standings.baselines_tie:
        yield "the baselines tie in every window: the load may be too light or too heavy."
    for leader, other in standings.unproven_leaders if standings.windows.block > 1 else ():
        count = len(standings.windows.episodes)
        yield (
            f"{leader.name} is ahead of {other.name} in all {count} windows, but they overlap and count "
            f"as about {math.ceil(count / standings.windows.block)}. More jobs or shorter windows would help."
        )
    episodes = standings.best_baseline.episodes
    if LOWER_BOUND in episodes:
        *windows, whole = episodes[LOWER_BOUND]
        yield (
            f"no schedule can have a {standings.world.objective.label} under {number(fmean(windows))} in "
            f"windows, or under {number(whole)} in the full replay."
        )


def _other_conditions(world: World, contender: Contender) -> Iterator[str]:
    metadata, now = contender.members[0].metadata, settings.as_dict(world.options)
    if metadata is None:
        return
    if not metadata.is_of(world):
        other = "other jobs or another cluster" if metadata.workload == world.description else None
        yield f"{contender.name} was trained on {other or f'another workload: {metadata.workload}'}."
    for field in msgspec.structs.fields(world.options):
        # A checkpoint lacks an option that was unset, or that is newer than it.
        name, then = field.name, metadata.config.get(field.name, field.default)
        names_the_workload = name in ("columns", "partition") or settings.is_path(name, now.get(name))
        if not names_the_workload and then != now.get(name):
            flag = settings.flag(name)
            how = f"with {flag} {metadata.config[name]}" if name in metadata.config else f"without {flag}"
            yield f"{contender.name} was trained {how}."


def _unfinished_seeds(contender: Contender) -> Iterator[str]:
    for seed in dict.fromkeys(
        metadata.config.get("seed")
        for metadata in contender.metadata_of_runs
        if not metadata.has_spent_its_budget
    ):
        yield f"seed {seed} of {contender.name} hasn't finished training."


def _reasons_for_rows(contenders: Sequence[Contender]) -> Iterator[str]:
    """Why runs with the same options aren't pooled."""
    for one, other in combinations([each for each in contenders if each.metadata_of_runs], 2):
        if reasons := hidden_differences(one.metadata_of_runs[0], other.metadata_of_runs[0]):
            how = " and ".join(reasons)
            yield f"{one.name} and {other.name} aren't pooled as seeds, as they differ in {how}."
