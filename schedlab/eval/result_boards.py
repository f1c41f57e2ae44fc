"""A comparison's results in TensorBoard."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from schedlab.envs.suite_entries import ALL
from schedlab.eval.board import Board, folder_name
from schedlab.eval.overall import Overall
from schedlab.eval.standings import Standings
from schedlab.eval.trial import Trial


def log_workload(standings: Standings, out: Path) -> None:
    _write_boards(standings.results, standings.split, _by_name(standings), out / "tensorboard")


def log_suite(overall: Overall, out: Path) -> None:
    log_several(overall.standings, out)
    _write_boards(overall.summary, overall.split, {}, out / "tensorboard" / ALL)


def log_several(several: Mapping[str, Standings], out: Path) -> None:
    for key, standings in several.items():
        folder = out / "tensorboard" / folder_name(key)
        _write_boards(standings.results, standings.split, _by_name(standings), folder)


def _by_name(standings: Standings) -> dict[str, Trial]:
    return {trial.name: trial for trial in standings.trials}


def _write_boards(results: pd.DataFrame, split: str, trials: Mapping[str, Trial], folder: Path) -> None:
    for row in results.to_dict("records"):
        board, trial = Board(folder / folder_name(row["policy"])), trials.get(row["policy"])
        board.describe(
            {"policy": row["policy"], "kind": row["kind"], **(trial.policy.knobs if trial else {})}
        )
        tag = f"{split}/{row['metric']}"
        board.log(
            {tag: row["mean"], f"{split}/gain": row["gain"], f"{split}/continuous": row["continuous"]}, 0
        )
        for stretch, value in enumerate(trial.scores.stretches.mean(0) if trial else ()):
            board.log({f"{tag}_by_stretch": value}, stretch)
