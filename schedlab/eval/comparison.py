"""`schedlab compare`: every policy plays the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike
from schedlab.agents.policy import OwnCode
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import world_options
from schedlab.envs.suite import Suite, read_suite, require_alike
from schedlab.eval.contenders import gather
from schedlab.eval.options import CompareOptions
from schedlab.eval.overall import Overall
from schedlab.eval.overall_verdict import notes_on_all, table_by_trace, verdict_on_all
from schedlab.eval.rollout import device_for
from schedlab.eval.standings import Standings
from schedlab.eval.table import notes_on, notes_on_results
from schedlab.eval.trial import run_trial
from schedlab.eval.verdict import verdict_on
from schedlab.files import PathLike, default_out, new_folder, write_new
from schedlab.progress import doing, each_of


@dataclass(frozen=True)
class Comparison:
    results: pd.DataFrame
    """What `results.csv` holds."""
    heading: str
    verdict: str
    """A line for each policy of the user's."""
    notes: Sequence[str]
    out: Path
    by_trace: pd.DataFrame | None = None
    """With several traces, how those policies did on each, as text."""


def compare(
    world: str, *policies: PolicyLike, config: PathLike | None = None, **options: object
) -> Comparison:
    """Compare policies with the world's baselines, and write the report. Options are the command's flags."""
    values = settings.merged(config, options, world, world_options(world), CompareOptions)
    chosen = settings.build(CompareOptions, values)
    out = Path(chosen.out or default_out(f"compare-{plugins.world_name(world)}"))
    with new_folder(out), plugins.blaming_any_file():
        suite = read_suite(world, values, CompareOptions)
        standings = _standings(suite, policies, chosen)
        with doing("Writing the report"):
            first, *others = standings.values()
            comparison = _of_suite(Overall(standings, suite.held_out), out) if others else _of_one(first, out)
        config_values = suite.config({name: each.world for name, each in standings.items()})
        rendered = settings.render_config(first.world.name, config_values | settings.resolved(chosen))
        write_new(out / "config.toml", rendered)
        return comparison


def _standings(suite: Suite, policies: Sequence[PolicyLike], chosen: CompareOptions) -> dict[str, Standings]:
    """A log that is too short, or a policy that can't play it, is refused before anything compiles."""
    worlds, contenders, standings = suite.worlds(), {}, {}
    require_alike(worlds, features=lambda world: None)
    for name, world in worlds.items():
        with suite.naming(name):
            world.splits.replays(chosen.split)
            contenders[name] = gather(world, policies, OwnCode(chosen.network, chosen.encoder))
    for name, world in worlds.items():
        episodes, threads = world.splits.replays(chosen.split).episodes, chosen.threads or all_cores()
        with suite.naming(name):
            device = device_for(chosen.device, world, len(episodes), int(episodes["length"].max()), threads)
            where = f" on {name}" if len(worlds) > 1 else ""
            playing = each_of(contenders[name], "Playing {}" + where)
            trials = [run_trial(world, each, chosen.split, threads, device) for each in playing]
            standings[name] = Standings(world, chosen.split, trials)
    return standings


def _of_one(standings: Standings, out: Path) -> Comparison:
    # These import TensorBoard and matplotlib, which a mistake in the command shouldn't have to wait for.
    from schedlab.eval.report import render_report
    from schedlab.eval.writing import write_workload

    verdict, notes = verdict_on(standings), [*_notes(standings), *notes_on_results(standings)]
    write_workload(standings, out)
    write_new(out / "report.html", render_report(standings, verdict, notes).encode())
    return Comparison(standings.results, standings.heading, verdict, notes, out)


def _of_suite(overall: Overall, out: Path) -> Comparison:
    from schedlab.eval.report import render_suite
    from schedlab.eval.writing import write_suite

    own_notes = {trace: _notes(standings) for trace, standings in overall.standings.items()}
    verdict, notes = verdict_on_all(overall), list(notes_on_all(overall, own_notes))
    write_suite(overall, out)
    write_new(out / "report.html", render_suite(overall, verdict, notes, own_notes).encode())
    return Comparison(overall.results, overall.heading, verdict, notes, out, table_by_trace(overall))


def _notes(standings: Standings) -> list[str]:
    return notes_on(standings.world, [trial.contender for trial in standings.trials], standings.split)
