"""`schedlab compare`: every policy plays the same episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from schedlab import plugins, settings
from schedlab.agents.lookup import PolicyLike
from schedlab.agents.policy import OwnCode
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.world import World
from schedlab.eval.contenders import gather
from schedlab.eval.options import CompareOptions
from schedlab.eval.rollout import device_for
from schedlab.eval.standings import Standings
from schedlab.eval.table import notes_on, notes_on_results
from schedlab.eval.trial import run_trial
from schedlab.eval.verdict import verdict_on
from schedlab.files import PathLike, as_csv, default_out, new_folder, write_new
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


def compare(
    world: str, *policies: PolicyLike, config: PathLike | None = None, **options: object
) -> Comparison:
    """Compare policies with the world's baselines, and write the report. Options are the command's flags."""
    values = settings.merged(config, options, world, world_options(world), CompareOptions)
    chosen = settings.build(CompareOptions, values)
    out = Path(chosen.out or default_out(f"compare-{plugins.world_name(world)}"))
    with new_folder(out), plugins.blaming_any_file():
        return _compare(make_world(world, values, CompareOptions), policies, chosen, out)


def _compare(world: World, policies: Sequence[PolicyLike], chosen: CompareOptions, out: Path) -> Comparison:
    # A log that is too short is refused before anything compiles.
    episodes, threads = world.splits.replays(chosen.split).episodes, chosen.threads or all_cores()
    contenders = gather(world, policies, OwnCode(chosen.network, chosen.encoder))
    device = device_for(chosen.device, world, len(episodes), int(episodes["length"].max()), threads)
    playing = each_of(contenders, "Playing {}")
    trials = [run_trial(world, each, chosen.split, threads, device) for each in playing]
    standings = Standings(world, chosen.split, trials)
    notes = [*notes_on(world, contenders, chosen.split), *notes_on_results(standings)]
    verdict = verdict_on(standings)
    with doing("Writing the report"):
        _write(standings, verdict, notes, out)
    resolved = settings.resolved(world.options, chosen)
    write_new(out / "config.toml", settings.render_config(world.name, resolved))
    return Comparison(standings.results, standings.heading, verdict, notes, out)


def _write(standings: Standings, verdict: str, notes: Sequence[str], out: Path) -> None:
    # These import TensorBoard and matplotlib, which a mistake in the command shouldn't have to wait for.
    from schedlab.eval.board import Board, folder_name
    from schedlab.eval.report import render_report

    episodes = pd.concat([trial.episodes for trial in standings.trials]).astype({"seed": "Int64"})
    write_new(out / "results.csv", as_csv(standings.results))
    write_new(out / "episodes.csv", as_csv(episodes))
    if (waits := standings.waits) is not None:
        write_new(out / "waits.csv", as_csv(waits))
    write_new(out / "report.html", render_report(standings, verdict, notes).encode())

    tag = f"{standings.split}/{standings.world.objective.measure}"
    for trial, row in zip(standings.trials, standings.results.to_dict("records"), strict=True):
        board = Board(out / "tensorboard" / folder_name(trial.name))
        board.describe({"policy": trial.name, "kind": row["kind"], **trial.policy.knobs})
        board.log({tag: row["mean"], f"{standings.split}/gain": row["gain"]}, 0)
        board.log({f"{standings.split}/continuous": row["continuous"]}, 0)
        for stretch, value in enumerate(trial.scores.stretches.mean(0)):
            board.log({f"{tag}_by_stretch": value}, stretch)
