"""What a run's seeds share in TensorBoard: the steps that they validate at, the baseline and their mean."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from schedlab.eval.board import Board, group_name, scalars_in

AVERAGED = ("validation/", "best/", "selection/")


class Company(NamedTuple):
    """How a seed stands among others."""

    baseline_in: Path
    """The folder that gets the best baseline's line."""
    seeds: Sequence[Path] = ()
    """The folders of all the run's seeds, if it has such."""

    @property
    def group(self) -> str:
        """Their row under HParams."""
        if not self.seeds:
            return ""
        run = self.seeds[0].parent.resolve()
        return group_name(run.name, run)

    def steps_to_follow(self, folder: Path) -> list[int]:
        """Those at which the first seed validated."""
        if not self.seeds or folder == self.seeds[0]:
            return []
        return [step for points in _validations(self.seeds[0]).values() for step in points]


def log_mean(run: Path, seeds: Sequence[Path]) -> None:
    """At each step at which all of them validated, unless it is there already."""
    if len(seeds) < 2:
        return
    curves, logged = [_validations(seed) for seed in seeds], scalars_in(run)
    means: dict[int, dict[str, float]] = {}
    for tag, first in curves[0].items():
        latest = max(logged[tag], default=-1)
        for step in first:
            if step > latest and all(step in curve.get(tag, ()) for curve in curves):
                means.setdefault(step, {})[tag] = fmean(curve[tag][step] for curve in curves)
    if means:
        board = Board(run, forget_after=min(means) - 1)
        for step in sorted(means):
            board.log(means[step], step)


def _validations(seed: Path) -> dict[str, dict[int, float]]:
    return {tag: points for tag, points in scalars_in(seed).items() if tag.startswith(AVERAGED)}
