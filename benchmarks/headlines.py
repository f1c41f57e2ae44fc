"""The default agent's gain over the best baseline, on each workload."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks import verdicts
from benchmarks.plan import Plan, read_recorded
from benchmarks.store import Records
from benchmarks.studies import tables
from benchmarks.templating import markdown_table

COLUMNS = {"wins": "it wins on", "trades": "it trades on", "can't tell": "can't tell", "loses": "it loses on"}
BEST_OF_ALL = "slowdown, to the best of all baselines"


class Headline(NamedTuple):
    world: str
    label: str
    gain: Sequence[float]
    """In percent, with the ends of its interval."""
    verdict: str
    digits: int = 1
    parts: Sequence[tuple[str, float]] = ()
    """The gains of the traces that it combines."""


def found(plan: Plan, records: Records) -> list[Headline]:
    every = [*_of_studies(plan, records), _of_logs()]
    return [each for world in plan.worlds for each in every if each.world == world]


def _of_studies(plan: Plan, records: Records) -> Iterator[Headline]:
    for result in tables.measured(plan, records):
        if (comparison := result.comparison).label:
            rows = result.rows
            row = rows[rows.policy == (comparison.default_agent or comparison.runs[0])].iloc[0]
            gain = row.gain, row.gain_low, row.gain_high
            yield Headline(result.world, comparison.label, gain, tables.VERDICTS[row.outcome])


def _of_logs() -> Headline:
    """Their table has ratios, of which a lower one is better."""
    header, *rows = read_recorded()["logs"].table
    *logs, (_, mean), (_, interval), _ = ((row[0], row[header.index(BEST_OF_ALL)]) for row in rows)

    def gain_of(ratio: str) -> float:
        return round(100 * (1 - float(ratio)))

    gain = [gain_of(each) for each in (mean, *reversed(interval.split(" to ")))]
    parts = [(name, gain_of(ratio)) for name, ratio in logs]
    return Headline("batch", f"{len(logs)} real logs", gain, verdicts.verdict(gain), 0, parts)


def written(headline: Headline) -> str:
    return verdicts.percent(headline.gain[0], headline.digits)


def table(headlines: Sequence[Headline], has_gains: bool) -> str:
    """A row for each world, with its workloads under their verdicts."""
    cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in headlines:
        cells[each.world][each.verdict].append(each.label + f" ({written(each)})" * has_gains)
    shown = [name for name in COLUMNS if any(each.verdict == name for each in headlines)]
    rows = [[f"`{world}`", *(", ".join(own[name]) for name in shown)] for world, own in cells.items()]
    return markdown_table([["world", *(COLUMNS[name] for name in shown)], *rows])
