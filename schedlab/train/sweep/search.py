"""Optuna's choice of the next setting. Those so far lie in `search.json`, and their scores in the runs."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.files import write_atomically
from schedlab.settings import Values
from schedlab.train.sweep.axes import Axis, Range
from schedlab.train.sweep.plan import Plan

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

SEARCH = "search.json"
RANDOM_TRIALS, DIGITS = 5, 3
# After so many picks of settings that were tried, it picks at random, and after all of these it gives up.
GUIDED_PICKS, PICKS = 10, 150

# For each option, a number in its range or the index of its value. So the file can't name code.
Pick = dict[str, int | float]


class Stored(msgspec.Struct):
    picks: list[Pick]
    format: int = 1


def require_optuna() -> None:
    if not find_spec("optuna"):
        raise SchedlabError("--trials needs the extra `search`: pip install '.[search]', or sweep a grid.")


class Search:
    def __init__(self, plan: Plan, out: Path) -> None:
        self._plan, self._path = plan, out / SEARCH
        self._picks = self._read() if self._path.exists() else []

    @property
    def so_far(self) -> list[Values]:
        return [self._varied(pick) for pick in self._picks]

    def extend(self, scores: Sequence[float]) -> Values | None:
        """From the `scores` of those so far, of which higher is better. None once it finds nothing new."""
        import optuna

        spaces = {name: _distribution(axis) for name, axis in self._plan.axes.items()}
        past = [
            optuna.trial.create_trial(params=pick, distributions=spaces, value=score)
            for pick, score in zip(self._picks, scores, strict=True)
        ]
        tried = [self._plan.options_at(each) for each in self.so_far]
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            # A sampler of its own for each pick, so that a resumed search goes on as an unbroken one.
            entropy = np.random.SeedSequence([self._plan.fixed.get("seed", 0), len(past)])
            for attempt, seed in enumerate(entropy.generate_state(PICKS).tolist()):
                at_random = RANDOM_TRIALS if attempt < GUIDED_PICKS else len(past) + 1
                sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=at_random)
                study = optuna.create_study(direction="maximize", sampler=sampler)
                study.add_trials(past if attempt < GUIDED_PICKS else [])
                pick = {name: self._rounded(name, value) for name, value in study.ask(spaces).params.items()}
                if self._plan.options_at(self._varied(pick)) not in tried:
                    self._picks.append(pick)
                    write_atomically(self._path, msgspec.json.encode(Stored(self._picks)))
                    return self._varied(pick)
        finally:
            optuna.logging.set_verbosity(verbosity)
        return None

    def _rounded(self, name: str, value: float) -> float:
        axis = self._plan.axes[name]
        if isinstance(value, int) or not isinstance(axis, Range):
            return value
        digits = DIGITS + max(0, int(math.log10(max(-axis.low, axis.high) / (axis.high - axis.low))))
        return min(max(float(f"{value:.{digits}g}"), axis.low), axis.high)

    def _varied(self, pick: Pick) -> Values:
        axes = self._plan.axes.items()
        return {name: pick[name] if isinstance(axis, Range) else axis[int(pick[name])] for name, axis in axes}

    def _read(self) -> list[Pick]:
        try:
            stored = msgspec.json.decode(self._path.read_bytes(), type=Stored)
            if stored.format > 1:
                raise SchedlabError(f"{self._path} has format {stored.format}, not 1. Upgrade schedlab.")
            if all(self._holds(pick) for pick in stored.picks):
                return stored.picks
        except msgspec.DecodeError:
            pass
        raise SchedlabError(f"{self._path} is damaged, or of another search. Start a new sweep.")

    def _holds(self, pick: Pick) -> bool:
        return pick.keys() == self._plan.axes.keys() and all(
            axis.low <= pick[name] <= axis.high if isinstance(axis, Range) else pick[name] in range(len(axis))
            for name, axis in self._plan.axes.items()
        )


def _distribution(axis: Axis) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not isinstance(axis, Range):
        return CategoricalDistribution(range(len(axis)))
    if isinstance(axis.low, int) and isinstance(axis.high, int):
        return IntDistribution(axis.low, axis.high, log=axis.is_log)
    return FloatDistribution(axis.low, axis.high, log=axis.is_log)
