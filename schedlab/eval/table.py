"""The table of results as text, for the terminal and the report, and the notes that go with it."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import msgspec
import pandas as pd

from schedlab import settings
from schedlab.envs.world import BOUNDS, World
from schedlab.eval.contenders import Contender, hidden_differences
from schedlab.eval.other_measure import is_by_other_measure
from schedlab.eval.standings import Standings
from schedlab.eval.statistics import quotient
from schedlab.eval.units import duration, number, percent
from schedlab.traces.splits import Split

TIED = "the baselines tie in every replay: the load may be too light or too heavy."
NO_QUEUE = (
    "under every baseline, 99% of this split's jobs don't wait at all, so there is little for a scheduler "
    "to improve. Try a smaller cluster, or a higher load."
)
SPELLED = {
    "pct": "%",
    "gpu": "GPU",
    "jct": "JCT",
    "slo": "SLO",
    "mb": "MB",
    "mbps": "Mbit/s",
    "wh": "Wh",
    "usd": "$",
}


def readable(results: pd.DataFrame, with_ranges: bool = False) -> pd.DataFrame:
    """The objective and the gain come first. The world's other measures follow."""
    table = pd.DataFrame(
        {
            "policy": with_seeds(results),
            "kind": results.kind,
            "mean": results["mean"].map(number),
            "gain": results.gain.map(percent),
            "95% interval": list(map(interval, results.gain_low, results.gain_high)),
            "unshaken": results.continuous.map(number),
        }
    )
    if with_ranges:
        ranges = results.ci_low.map(number) + " to " + results.ci_high.map(number)
        table.insert(3, "its interval", ranges.mask(results.ci_low.isna(), ""))
    for name in results.loc[:, "continuous":"seeds"].columns[1:-1].drop([*BOUNDS], errors="ignore"):
        table[label_of(name)] = results[name].map(duration if name.endswith("_s") else number)
    if results.unfinished.any():
        table["unfinished"] = results.unfinished.astype(str)
    if "seen_jobs" in results:
        table["seen jobs"] = results.seen_jobs.map("{:,}".format)
    return table


def with_seeds(results: pd.DataFrame) -> pd.Series:
    return results.policy.where(
        results.seeds == 1, results.policy + " (" + results.seeds.astype(str) + " seeds)"
    )


def label_of(measure: str) -> str:
    return " ".join(SPELLED.get(word, word) for word in measure.removesuffix("_s").split("_"))


def interval(low: float, high: float) -> str:
    return "" if math.isnan(low) or low == high == 0 else f"{percent(low)} to {percent(high)}"


def notes_on(world: World, contenders: Sequence[Contender], split: Split) -> list[str]:
    notes = list(world.caveats)
    for contender in contenders:
        notes += [*_other_conditions(world, contender), *_unfinished_seeds(contender)]
        notes += _kept_starts(contender)
    notes += _reasons_for_rows(contenders)
    if split != "test":
        notes.append(f"--split {split} includes jobs that agents and tuned baselines were chosen on.")
    return notes


def notes_on_results(standings: Standings) -> Iterator[str]:
    if not is_by_other_measure(standings.world):
        yield from notes_on_load(standings)
    if standings.fidelity and standings.fidelity.is_trusted:
        yield standings.fidelity.in_words
    yield from _room(standings)


def notes_on_load(standings: Standings) -> list[str]:
    return [TIED] if standings.baselines_tie else [NO_QUEUE] * standings.hardly_queues


def _room(standings: Standings) -> Iterator[str]:
    """What tells a small gain from all that there is to gain."""
    best, label = standings.best_baseline, standings.world.objective.label
    oracle = next((trial for trial in standings.trials if trial.contender.kind == "oracle"), None)
    if oracle and not oracle.unfinished:
        gain = standings.gain(oracle, best).value
        how = f"{percent(gain, '')} better than" if gain > 0 else "no better than"
        yield f"{oracle.name}, which reads the future, is {how} {best.name}, the best baseline."
    sign = standings.world.objective.sign
    for name in best.episodes.columns.intersection(BOUNDS):
        bound, side = best.sample(name).mean, "over" if sign > 0 else "under"
        room = percent(100 * sign * (float(quotient(bound, best.scores.mean)) - 1), "")
        yield f"no schedule can have a {label} {side} {number(bound)}, or {room} better than {best.name}."


def _other_conditions(world: World, contender: Contender) -> Iterator[str]:
    metadata, now = next(iter(contender.trained_on), None), settings.as_dict(world.options)
    if metadata is None:
        return
    if metadata.metric != world.objective.measure and (metadata.config.get("extend") or now.get("extend")):
        yield f"{contender.name} was trained for {metadata.metric}."
    if not metadata.is_of(world):
        other = "other jobs or another cluster" if metadata.workload == world.description else None
        yield f"{contender.name} was trained on {other or f'another workload: {metadata.workload}'}."
    config = world.options.with_old_defaults(metadata.config_on(world))
    for field in msgspec.structs.fields(world.options):
        # A checkpoint lacks an option that was unset, or that is newer than it.
        name, then = field.name, config.get(field.name, field.default)
        # These name the workload, or give each agent its own features.
        is_told = name in ("columns", "partition", "extend") or settings.is_path(name, now.get(name))
        if not is_told and then != now.get(name):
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


def _kept_starts(contender: Contender) -> Iterator[str]:
    for metadata in contender.metadata_of_runs:
        if metadata.started_as and not metadata.steps and metadata.has_spent_its_budget:
            seed, start = metadata.config.get("seed"), metadata.started_as
            yield f"seed {seed} of {contender.name} found nothing better than {start}, and plays as that."


def _reasons_for_rows(contenders: Sequence[Contender]) -> Iterator[str]:
    """Why runs with the same options aren't pooled."""
    for one, other in combinations([each for each in contenders if each.metadata_of_runs], 2):
        if reasons := hidden_differences(one.metadata_of_runs[0], other.metadata_of_runs[0]):
            how = " and ".join(reasons)
            yield f"{one.name} and {other.name} aren't pooled as seeds, as they differ in {how}."
