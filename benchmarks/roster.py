"""A row for every baseline of the registry, and for each paper's own measure and conditions."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.plan import Options, Plan, Scenario, Source, read_sources
from benchmarks.store import Figures, Measurement, Records
from schedlab.agents.catalogue import baselines, playable, players, standard_baseline, standard_in
from schedlab.envs.registry import make_world

# About how long it takes to compile and tune all baselines of a scenario, and one with the default.
SCENARIO_SECONDS, PAPER_SECONDS = 60, 20


class Result(NamedTuple):
    """One baseline's figures, and the default's."""

    own: Figures
    default: Figures
    measure: str


class Row(NamedTuple):
    name: str
    source: Source
    scenario: str
    default: str
    measure: str
    result: Result | None
    is_oracle: bool


class PaperRow(NamedTuple):
    measurement: Measurement
    result: Result | None


class Paper(NamedTuple):
    name: str
    source: Source
    rows: list[PaperRow]

    @property
    def reason(self) -> str:
        """With the figures that it cites, and so nothing until those are measured."""
        if (result := self.rows[-1].result) is None:
            return ""
        own, default = result.own["means"], result.default["means"]
        pairs = {
            name: f"{own[name]:.3g} against {default[name]:.3g}" for name in own if own[name] is not None
        }
        return self.source.reason.format_map(pairs)

    def repeats(self, result: Result | None, shown: dict[str, list[Row]]) -> bool:
        """Whether its row among its world's baselines has that very gain."""
        rows = (row for each in shown.values() for row in each if row.source == self.source)
        return any(result and row.result and row.result.own["gain"] == result.own["gain"] for row in rows)


def of_scenario(name: str, scenario: Scenario) -> Measurement:
    arguments = {"world": scenario.world, "options": scenario.options}
    return Measurement(f"scenarios/{name}", "scenarios:standings", arguments, SCENARIO_SECONDS)


def of_paper(world: str, name: str, source: Source, scenario: Scenario) -> Iterator[Measurement]:
    """By each of its measures: in the scenario as it is, and then under its conditions."""
    variants: list[Options] = [{}, source.options] if source.options else [{}]
    cases = [(options, way) for options in variants for way in source.ways or [{}]]
    for number, (options, way) in enumerate(cases if source.ways or source.options else (), 1):
        arguments = {"world": world, "options": scenario.options | options, "way": way}
        arguments["only"] = _as_played(world)[name]
        yield Measurement(f"papers/{world}-{name}-{number}", "scenarios:standings", arguments, PAPER_SECONDS)


def papers(plan: Plan, records: Records) -> Iterator[Paper]:
    """The baselines that have a measure or conditions of their own."""
    for world in plan.worlds:
        for name, source in read_sources()[world].items():
            if scenario := plan.scenarios.get(source.scenario or ""):
                wanted = of_paper(world, name, source, scenario)
                if rows := [
                    PaperRow(each, _result(each, each.arguments["only"], records)) for each in wanted
                ]:
                    yield Paper(name, source, rows)


def baseline_rows(world: str, plan: Plan, records: Records) -> list[Row]:
    """Each in one of the plan's scenarios."""
    sources, rows = read_sources()[world], {}
    for name, scenario in plan.scenarios.items():
        if scenario.world != world:
            continue
        made = make_world(world, scenario.options)
        known, default, measure = playable(made), standard_in(made), made.objective.measure
        for own, whole in _as_played(world).items():
            if own not in rows and whole in known and sources[own].scenario in (None, name):
                # One that doesn't suit the workload plays only when it is named.
                named = [] if sources[own].ways else [*of_paper(world, own, sources[own], scenario)][:1]
                results = (_result(each, whole, records) for each in (of_scenario(name, scenario), *named))
                result = next(filter(None, results), None)
                rows[own] = Row(
                    own, sources[own], name, default, measure, result, known[whole].is_oracle_in(made)
                )
    return list(rows.values())


def _result(measurement: Measurement, policy: str, records: Records) -> Result | None:
    """A record that was made with other settings doesn't count."""
    record = records.get(measurement.name)
    if record is None or record.arguments != measurement.arguments:
        return None
    played, default, measure = (record.figures[key] for key in ("baselines", "default", "measure"))
    return Result(played[policy], played[default], measure) if policy in played else None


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
