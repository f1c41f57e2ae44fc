"""What a run logs to TensorBoard. Every learner and baseline uses the same tags, so that curves overlay."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from schedlab.agents.checkpoint import Metadata
from schedlab.eval.board import Board, folder_name

ACTIVITIES = ("simulation", "inference", "learning")
# Iterations are averaged over this long, which keeps a long run's events small.
SECONDS_PER_POINT = 1.0


class Logger:
    def __init__(self, folder: Path, metadata: Metadata) -> None:
        self._tag, self._best_tag = f"validation/{metadata.metric}", f"best/{metadata.metric}"
        self._folder = folder
        self._forget_after = metadata.steps if metadata.steps or metadata.curve else None
        self._board = Board(folder, self._forget_after)
        self._board.describe({"world": metadata.world, **metadata.config})
        self._lines: list[tuple[Board, float]] = []
        self._logged = self._latest = (metadata.steps, metadata.seconds)
        self._metrics: dict[str, list[float]] = defaultdict(list)
        self._spent: dict[str, float] = defaultdict(float)

    def add_baselines(self, scores: Mapping[str, float]) -> None:
        for name, score in scores.items():
            board = Board(self._folder / "baselines" / folder_name(name), self._forget_after)
            self._lines.append((board, score))

    def iteration(
        self, steps: int, seconds: float, metrics: Mapping[str, float], spent: Mapping[str, float]
    ) -> None:
        self._latest = (steps, seconds)
        for tag, value in metrics.items():
            self._metrics[tag].append(float(value))
        for activity, duration in spent.items():
            self._spent[activity] += duration
        if seconds - self._logged[1] >= SECONDS_PER_POINT:
            self._flush()

    def validation(self, steps: int, value: float | None, best: float | None) -> None:
        """`best` is the best checkpoint's value. It has its own tag, as HParams shows each tag's last."""
        self._flush()
        if best is not None:
            self._board.log({self._best_tag: best}, steps)
        for board, flat in [(self._board, value), *self._lines]:
            if flat is not None:
                board.log({self._tag: flat}, steps)

    def _flush(self) -> None:
        steps, seconds = (now - then for now, then in zip(self._latest, self._logged, strict=True))
        if steps:
            speed = {f"speed/{activity}_share": self._spent[activity] / seconds for activity in ACTIVITIES}
            metrics = {tag: fmean(values) for tag, values in self._metrics.items()}
            self._board.log(metrics | speed | {"speed/steps_per_s": steps / seconds}, self._latest[0])
        self._logged = self._latest
        self._metrics.clear()
        self._spent.clear()
