"""`schedlab compare`: every policy plays the same episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import world_options
from schedlab.envs.suite import Suite, read_suite, require_alike
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.contenders import gather
from schedlab.eval.options import CompareOptions
from schedlab.eval.other_measure import is_by_other_measure, judged_by
from schedlab.eval.overall import Overall
from schedlab.eval.overall_verdict import notes_on_all, table_by_trace, verdict_on_all
from schedlab.eval.rollout import device_for
from schedlab.eval.standings import Standings
from schedlab.eval.table import notes_on, notes_on_results
from schedlab.eval.trial import run_trial
from schedlab.eval.varying import TODAY, variants_of
from schedlab.eval.verdict import verdict_on
from schedlab.eval.what_if import WhatIf
from schedlab.files import PathLike, default_out, new_folder, write_new
from schedlab.progress import doing, each_of

if TYPE_CHECKING:
    from schedlab.eval.figures import Figures


@dataclass(frozen=True)
class Comparison:
    results: pd.DataFrame
    """What `results.csv` holds."""
    heading: str
    """What was played, in words."""
    verdict: str
    """A line for each policy of the user's."""
    notes: Sequence[str]
    """What a reader of the results should know."""
    out: Path
    """The folder of the report and the tables."""
    by_trace: pd.DataFrame | None = None
    """With several traces, how those policies did on each, as text."""
    proposals: pd.DataFrame | None = None
    """With `vary`, today beside each proposal, as text."""
    aggregates: pd.DataFrame | None = None
    """With several traces, what `aggregates.csv` holds."""


def compare(
    world: str, *policies: PolicyLike, config: PathLike | None = None, **options: object
) -> Comparison:
    """Compare policies with the world's baselines, and write the report. Options are the command's flags."""
    values = settings.merged(config, options, world, world_options(world), CompareOptions)
    chosen = settings.build(CompareOptions, values)
    out = Path(chosen.out or default_out(f"compare-{plugins.world_name(world)}"))
    with new_folder(out), plugins.blaming_any_file():
        suite = read_suite(world, values, CompareOptions)
        if chosen.vary:
            return _what_if(suite, policies, chosen, out)
        worlds = suite.worlds()
        require_alike(worlds, features=lambda world: None)
        standings = _standings(suite, worlds, policies, chosen)
        with doing("Writing the report"):
            first, *others = standings.values()
            if others:
                comparison = _of_suite(Overall(standings, suite.held_out), out, chosen.pdf)
            else:
                comparison = _of_one(first, out, chosen.pdf)
        _write_config(first.world, suite.config(worlds), chosen, out)
        return comparison


def _write_config(world: World, values: settings.Values, chosen: CompareOptions, out: Path) -> None:
    write_new(out / "config.toml", settings.render_config(world.name, values | settings.resolved(chosen)))


def _standings(
    suite: Suite, worlds: Mapping[str, World], policies: Sequence[PolicyLike], chosen: CompareOptions
) -> dict[str, Standings]:
    """A log that is too short, or a policy that can't play it, is refused before anything compiles."""
    contenders, standings = {}, {}
    for name, world in worlds.items():
        with suite.naming(name):
            world.splits.replays(chosen.split)
            contenders[name] = gather(world, policies, chosen.own_code, chosen.against)
    for name, own in worlds.items():
        episodes, threads = own.splits.replays(chosen.split).episodes, chosen.threads or all_cores()
        with suite.naming(name):
            world = judged_by(own, chosen.minimise, chosen.maximise)
            device = device_for(chosen.device, world, len(episodes), int(episodes["length"].max()), threads)
            where = f" on {name}" if len(worlds) > 1 else ""
            playing = each_of(contenders[name], "Playing {}" + where)
            trials = [run_trial(world, each, chosen.split, threads, device) for each in playing]
            standings[name] = Standings(world, chosen.split, trials, not chosen.vary or name == TODAY)
    return standings


def _what_if(suite: Suite, policies: Sequence[PolicyLike], chosen: CompareOptions, out: Path) -> Comparison:
    entry, *others = suite.entries.values()
    if others:
        raise SchedlabError("--vary is about one cluster. Give one --trace.")
    option, variants = variants_of(suite.key, entry.values, str(chosen.vary))
    what_if = WhatIf(
        option, variants, _standings(suite, {each.name: each.world for each in variants}, policies, chosen)
    )
    with doing("Writing the report"):
        from schedlab.eval.report import render_what_if
        from schedlab.eval.writing import write_several

        own_notes = {name: _notes(standings) for name, standings in what_if.standings.items()}
        notes = [*what_if.notes, *own_notes[TODAY]]
        write_several(what_if.standings, what_if.joined, what_if.results, out)
        write_new(
            out / "report.html", render_what_if(what_if, notes, own_notes, _figures(out, chosen.pdf)).encode()
        )
    _write_config(variants[0].world, settings.resolved(variants[0].world.options), chosen, out)
    return Comparison(what_if.results, what_if.heading, what_if.verdict, notes, out, proposals=what_if.table)


def _figures(out: Path, pdf: bool) -> "Figures":
    from schedlab.eval.figures import Figures

    return Figures(out / "figures" if pdf else None)


def _of_one(standings: Standings, out: Path, pdf: bool) -> Comparison:
    # These import TensorBoard and matplotlib, which a mistake in the command shouldn't have to wait for.
    from schedlab.eval.report import render_report
    from schedlab.eval.writing import write_workload

    verdict, notes = verdict_on(standings), [*_notes(standings), *notes_on_results(standings)]
    write_workload(standings, out)
    write_new(out / "report.html", render_report(standings, verdict, notes, _figures(out, pdf)).encode())
    return Comparison(standings.results, standings.heading, verdict, notes, out)


def _of_suite(overall: Overall, out: Path, pdf: bool) -> Comparison:
    from schedlab.eval.aggregates import aggregates, runs_of
    from schedlab.eval.report import render_suite
    from schedlab.eval.writing import write_suite

    own_notes = {trace: _notes(standings) for trace, standings in overall.standings.items()}
    verdict, notes = verdict_on_all(overall), list(notes_on_all(overall, own_notes))
    pooled = aggregates(runs := runs_of(overall))
    write_suite(overall, pooled, out)
    page = render_suite(overall, runs, verdict, notes, own_notes, _figures(out, pdf))
    write_new(out / "report.html", page.encode())
    return Comparison(
        overall.results, overall.heading, verdict, notes, out, table_by_trace(overall), aggregates=pooled
    )


def _notes(standings: Standings) -> list[str]:
    world, contenders = standings.world, [trial.contender for trial in standings.trials]
    notes = notes_on(world, contenders, standings.split)
    if is_by_other_measure(world):
        notes.append(f"knobs are tuned for {world.objective.measure}, but agents play as they were trained.")
    return notes
