"""A comparison's results in TensorBoard: a run for each of a few policies, and the whole table as text."""

import math
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import pandas as pd

from schedlab.agents.catalogue import standard_in
from schedlab.eval.board import Board, folder_name, group_name
from schedlab.eval.overall import Overall
from schedlab.eval.standings import Standings
from schedlab.eval.trial import Trial

# Of more built-in policies than this, only the best baseline and the one that sites run get a run.
MOST_BUILT_IN = 4
TABLE = ["policy", "kind", "mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high"]


def log_workload(standings: Standings, out: Path) -> None:
    boards = _log_headline(standings.results, standings.heading, standings, out)
    for trial in standings.trials:
        if board := boards.get(trial.name):
            for stretch, value in enumerate(trial.scores.stretches.mean(0)):
                board.log({f"{standings.split}/{trial.objective}_by_stretch": value}, stretch)


def log_suite(overall: Overall, out: Path) -> None:
    first = next(iter(overall.standings.values()))
    _log_parts(overall.standings, _log_headline(overall.summary, overall.heading, first, out))


def log_several(several: Mapping[str, Standings], out: Path) -> None:
    """The first gives the headline."""
    first = next(iter(several.values()))
    _log_parts(several, _log_headline(first.results, first.heading, first, out))


def _log_headline(results: pd.DataFrame, heading: str, standings: Standings, out: Path) -> dict[str, Board]:
    trials, split, boards = {trial.name: trial for trial in standings.trials}, standings.split, {}
    shown, names = _shown(results, trials, standard_in(standings.world)), set[str]()
    for row in results[results.policy.isin(shown)].to_dict("records"):
        trial, metric, name = trials[row["policy"]], row["metric"], folder_name(row["policy"])
        while name.lower() in names:
            name += "_"
        names.add(name.lower())
        board = boards[trial.name] = Board(out / "tensorboard" / name)
        # HParams opens with the first five columns of the alphabet that differ, so the score joins those.
        score = {f"({split}) {metric}": row["mean"], f"({split}) gain": row["gain"]}
        known = {column: value for column, value in score.items() if math.isfinite(value)}
        board.describe(known | _settings(trial, standings), group_name(f"{trial.name} on {split}", out))
        others = {f"{split}/{key}": row[key] for key in ("gain", "gain_low", "gain_high", "continuous")}
        board.log({f"{split}/{metric}": row["mean"]} | others, 0)
        _log_kept(trial, board)
    table = results[TABLE].to_string(index=False, float_format="{:,.2f}".format, na_rep="-")
    next(iter(boards.values())).tell("comparison", f"{heading}\n\n{table}")
    return boards


def _log_parts(several: Mapping[str, Standings], boards: Mapping[str, Board]) -> None:
    for name, standings in several.items():
        for row in standings.results.to_dict("records"):
            if board := boards.get(row["policy"]):
                group = f"{standings.split}/{folder_name(name)}"
                board.log({f"{group}/{row['metric']}": row["mean"], f"{group}/gain": row["gain"]}, 0)


def _shown(results: pd.DataFrame, trials: Mapping[str, Trial], standard: str) -> list[str]:
    """`results` has the best first."""
    played = [trials[name].contender for name in results.policy if name in trials]
    built_in = [each for each in played if each.built_in]
    if len(built_in) <= MOST_BUILT_IN:
        return [each.name for each in played]
    best = [each.name for each in built_in if each.kind == "baseline"][:1]
    return [each.name for each in played if not each.built_in or each.name in (*best, standard)]


def _settings(trial: Trial, standings: Standings) -> dict[str, object]:
    """A run's are those that it was trained with. A heuristic's knobs share a column."""
    contender = trial.contender
    if runs := contender.members[0].metadata_of_runs:
        own = {name: value for name, value in runs[0].config.items() if name != "seed"}
        return {"world": runs[0].world, **own, "seeds": len(contender.members)}
    knobs = ", ".join(f"{name}={value}" for name, value in trial.policy.knobs.items())
    return {"world": standings.world.name, "agent": f"{trial.name} ({knobs})" if knobs else trial.name}


def _log_kept(trial: Trial, board: Board) -> None:
    """What its checkpoints scored on validation while they trained. A team had no such score."""
    runs = [member.metadata for member in trial.contender.members if member.metadata and not member.players]
    scores = [point.validation for run in runs for point in run.curve if point.steps == run.steps]
    known = [score for score in scores if score is not None]
    if runs and len(known) == len(runs):
        board.log({f"best/{runs[0].metric}": fmean(known)}, round(fmean(run.steps for run in runs)))
