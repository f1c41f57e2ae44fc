"""The page's table of each comparison of a study."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from benchmarks import verdicts
from benchmarks.plan import Plan
from benchmarks.store import Records
from benchmarks.studies.plan import Comparison, Study, read_study
from benchmarks.templating import markdown_table
from schedlab.envs.world import BOUNDS
from schedlab.eval.units import duration
from schedlab.eval.verdict import BEATS, LOSES, TIES, TRADES

VERDICTS = {BEATS: "wins", TRADES: "trades", TIES: "can't tell", LOSES: "loses"}


class Result(NamedTuple):
    world: str
    study: Study
    name: str
    comparison: Comparison
    rows: pd.DataFrame


def measured(plan: Plan, records: Records) -> Iterator[Result]:
    """A record that was made with other settings doesn't count."""
    for world in plan.worlds:
        study = read_study(world)
        for name, comparison in study.comparisons.items():
            record = records.get(f"agents/{world}-{name}")
            if record and record.arguments["settings"] == study.settings_of(name):
                # One seed alone is called after its folder.
                rows = pd.DataFrame(record.figures).replace(r"/seed-\d+$", "", regex=True)
                yield Result(world, study, name, comparison, rows)


def markdown(result: Result) -> str:
    table = pd.DataFrame(_lines(result.study, result.comparison, result.rows)).fillna("")
    table = table.loc[table.policy != "", (table != "").any()]
    return markdown_table([table.columns, *table.to_numpy()])


def against_papers(result: Result) -> Iterator[list[str]]:
    """A study pairs an agent with a baseline where that is its paper's."""
    table = f"[{result.world}](#{result.world}), `{result.name}`"
    for row in _pairs(result.rows, of_agents=False):
        yield [f"`{row.policy}`", table, f"`{row.against}`", *_judged(row).values()]


def _lines(study: Study, comparison: Comparison, rows: pd.DataFrame) -> Iterator[dict[str, str]]:
    """The bound and the oracles, the agents, the baselines that are shown, and then the pairs of agents."""
    ranked = rows[~rows.policy.duplicated()]
    best = ranked[ranked.policy == ranked.against].iloc[0]
    metric, limits = f"`{best.metric}`", best.reindex(BOUNDS).dropna().tolist()
    yield dict.fromkeys(("policy", "minutes", metric, "gain", "tail", "verdict", "of the room"), "") | (
        {"policy": "the bound", metric: _figure(limits[0]), "gain": _gain_of(limits[0], best)}
        if limits
        else {}
    )
    limits += ranked["mean"][ranked.kind == "oracle"].head(1).tolist()
    room = best.sign * (limits[0] / best["mean"] - 1) if limits else 0
    is_shown = (ranked.kind != "baseline") | ranked.policy.isin([best.policy, *comparison.show])
    for _, row in ranked[is_shown].iterrows():
        name, is_agent = row.policy, row.kind == "learned"
        role = ", the best baseline" if name == best.policy else ", an oracle" * (row.kind == "oracle")
        run = study.runs.get(name)
        yield {
            "policy": f"`{name}`{role}",
            "minutes": ""
            if not run
            else f"{row.seeds} \N{MULTIPLICATION SIGN} " * (row.seeds > 1) + f"{run.minutes:g}",
            metric: _figure(row["mean"]),
            **(_judged(row) if is_agent else {"gain": _gain_of(row["mean"], best)}),
            "of the room": f"{row.gain / room:.0f}%" if is_agent and room > 0 and row.gain > 0 else "",
            **{f"`{each}`": _figure(row[each], each) for each in comparison.measures},
        }
    for row in _pairs(rows, of_agents=True):
        yield {"policy": f"`{row.policy}` against `{row.against}`", **_judged(row)}


def _pairs(rows: pd.DataFrame, of_agents: bool) -> list[pd.Series]:
    """Those whose rival is an agent, or those whose rival isn't."""
    is_agent = rows.against.isin(rows.policy[rows.kind == "learned"])
    return [row for _, row in rows[rows.policy.duplicated() & (is_agent == of_agents)].iterrows()]


def _judged(row: pd.Series) -> dict[str, str]:
    if pd.isna(row.gain):
        return {"verdict": "no verdict"}
    return {
        "gain": "{} ({} to {})".format(*map(verdicts.percent, (row.gain, row.gain_low, row.gain_high))),
        "tail": "" if pd.isna(row.tail_ratio) else f"{row.tail_ratio:.2f}",
        "verdict": VERDICTS[row.outcome],
    }


def _gain_of(value: float, best: pd.Series) -> str:
    return "" if value == best["mean"] else verdicts.percent(100 * best.sign * (value / best["mean"] - 1))


def _figure(value: float, measure: str = "") -> str:
    return "" if pd.isna(value) else duration(value) if measure.endswith("_s") else verdicts.number(value, 4)
