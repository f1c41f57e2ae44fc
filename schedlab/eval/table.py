"""The table of results as text, for the terminal and the report, and the notes that go with it."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

import msgspec
import pandas as pd

from schedlab import settings
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender, hidden_differences
from schedlab.eval.standings import Standings
from schedlab.traces.splits import Split

# The same for every policy, so a note gives it.
LOWER_BOUND = "lower_bound_s"
SPELLED = {"pct": "%", "jct": "JCT", "slo": "SLO", "mb": "MB", "mbps": "Mbit/s", "wh": "Wh", "usd": "$"}
DURATIONS = (("d", 86400, 10), ("h", 3600, 1), ("min", 60, 1), ("s", 1, 0))


def readable(results: pd.DataFrame) -> pd.DataFrame:
    """The first six columns are always the same. The world's other measures follow."""
    table = pd.DataFrame(
        {
            "policy": results.policy.where(
                results.seeds == 1, results.policy + " (" + results.seeds.astype(str) + " seeds)"
            ),
            "kind": results.kind,
            "windows": results["mean"].map(number),
            "gain": results.gain.map(_percent),
            "95% interval": results.gain_low.map(_percent) + " to " + results.gain_high.map(_percent),
            "full replay": results.continuous.map(number),
        }
    )
    table.loc[results.gain.isna() | ((results.gain_low == 0) & (results.gain_high == 0)), "95% interval"] = ""
    for name in results.loc[:, "continuous":"seeds"].columns[1:-1].drop(LOWER_BOUND, errors="ignore"):
        label = " ".join(SPELLED.get(word, word) for word in name.removesuffix("_s").split("_"))
        table[label] = results[name].map(duration if name.endswith("_s") else number)
    if results.unfinished.any():
        table["unfinished"] = results.unfinished.astype(str)
    if "seen_jobs" in results:
        table["seen jobs"] = results.seen_jobs.map("{:,}".format)
    return table


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    value += 0.0  # A negated score of 0 would be shown as -0.
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.3f}"


def duration(seconds: float) -> str:
    for unit, size, least in DURATIONS:
        if seconds >= least * size:
            return f"{seconds / size:.1f} {unit}"
    return "-"


def _percent(gain: float) -> str:
    return "-" if math.isnan(gain) else f"{gain:+.1f}%" if abs(gain) < 100 else f"{gain:+,.0f}%"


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
    config = world.options.with_old_defaults(metadata.config_on(world))
    for field in msgspec.structs.fields(world.options):
        # A checkpoint lacks an option that was unset, or that is newer than it.
        name, then = field.name, config.get(field.name, field.default)
        names_the_workload = name in ("columns", "partition") or settings.is_path(name, now.get(name))
        if not names_the_workload and then != now.get(name):
            flag = settings.flag(name)
            how = f"with {flag} {config[name]}" if name in config else f"without {flag}"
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
