"""A row for every baseline and agent of the registry, with its source and what has been measured of it."""

from typing import NamedTuple

from benchmarks.plan import Plan, Source, read_sources
from benchmarks.store import Records
from benchmarks.verdicts import Interval
from schedlab.agents.catalogue import baselines, playable, players, standard_baseline, standard_in
from schedlab.envs.registry import make_world
from schedlab.train.registry import LEARNERS


class Row(NamedTuple):
    name: str
    source: Source
    scenario: str
    default: str
    measure: str | None = None
    gain: Interval | None = None
    is_oracle: bool = False


def baseline_rows(world: str, plan: Plan, records: Records) -> list[Row]:
    """Each in one of the plan's scenarios."""
    sources, rows = read_sources()[world], {}
    for name, scenario in plan.scenarios.items():
        if scenario.world != world or "trace" in scenario.options:
            continue
        made, record = make_world(world, scenario.options), records.get(f"scenarios/{name}")
        figures = record.figures["baselines"] if record else {}
        for own, whole in _as_played(world).items():
            if own not in rows and whole in playable(made) and sources[own].scenario in (None, name):
                measure = sources[own].measure or made.objective.measure
                gain, is_oracle = (
                    figures.get(whole, {}).get(measure),
                    playable(made)[whole].is_oracle_in(made),
                )
                rows[own] = Row(own, sources[own], name, standard_in(made), measure, gain, is_oracle)
    return list(rows.values())


def _as_played(world: str) -> dict[str, str]:
    """Where there are roles, a player takes its place in the standard team, or in the first that has it."""
    if not players(world):
        return {name: name for name in baselines(world)}
    standard = standard_baseline(world).split("+")
    teams: dict[str, str] = {}
    for role, names in enumerate(players(world).values()):
        for name in names:
            swapped = "+".join(name if place == role else each for place, each in enumerate(standard))
            others = (team for team in baselines(world) if team.split("+")[role] == name)
            teams.setdefault(name, swapped if swapped in baselines(world) else next(others, ""))
    return teams


def agent_rows(plan: Plan, records: Records) -> list[Row]:
    """One for each world in which the benchmarks train it."""
    sources, rows = read_sources()["agents"], []
    for name in LEARNERS:
        gains = _over_seeds(name, plan, records) or _of_one_seed(name, plan, records)
        rows += [
            Row(name, sources[name], world, standard_baseline(world), gain=gains[world]) for world in gains
        ]
        rows += [] if gains else [Row(name, sources[name], "any", "")]
    return rows


def _over_seeds(agent: str, plan: Plan, records: Records) -> dict[str, Interval | None]:
    gains = {}
    for world in (world for world, planned in plan.worlds.items() if agent in planned.agents):
        record = records.get(f"agents/{world}")
        gain = record.figures["agents"][agent]["gains"].get(standard_baseline(world)) if record else None
        gains[world] = gain and gain["headline"]
    return gains


def _of_one_seed(agent: str, plan: Plan, records: Records) -> dict[str, Interval | None]:
    gains = {}
    for name, scenario in plan.scenarios.items():
        if agent in scenario.minutes and not scenario.options:
            record = records.get(f"learning/{name}-{agent}")
            gains[scenario.world] = record.figures["agents"][agent]["default"] if record else None
    return gains
