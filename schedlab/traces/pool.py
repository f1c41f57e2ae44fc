"""A workload without an order of its own. Episodes draw their jobs from it, and are split by seed."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from schedlab.traces.splits import DRAWN, MAX_WINDOWS, MIN_JOBS, Split, Splits, Windows, make_episodes

SPLITS = get_args(Split)
# About how many jobs a split's windows hold together. Tuning plays the first two splits very often.
JOBS_IN_WINDOWS = {"train": 1000, "validation": 1000, "test": 8000, "all": 8000}
LEAST_WINDOWS = 8
WINDOWS_IN_FULL_REPLAY = 5
SMALL_LOG = (
    f"with under {MIN_JOBS} jobs the log can't be split, so training and comparing draw from all of "
    "them alike. Only a replay of the whole log keeps its times."
)


@dataclass(frozen=True)
class Pool(Splits):
    """A seed's remainder tells its split, so no split can meet another's episodes."""

    share_jobs = True

    @property
    def can_split(self) -> bool:
        return True

    def full_replay(self, split: Split) -> np.ndarray:
        """One long episode. For "all", it holds each entry of the pool once."""
        if split == "all":
            return make_episodes([0], self.jobs, seed=_seeds(np.array([MAX_WINDOWS]), split))
        return drawn_episodes(np.array([MAX_WINDOWS]), split, WINDOWS_IN_FULL_REPLAY * self.window)

    def window_length(self, split: Split) -> int:
        return self.window

    def longest(self, split: Split) -> int:
        return 1000 * self.window

    def windows(self, split: Split) -> Windows:
        count = np.clip(JOBS_IN_WINDOWS[split] // self.window, LEAST_WINDOWS, MAX_WINDOWS)
        return Windows(drawn_episodes(np.arange(count), split, self.window), block=1)

    def sample(
        self,
        rng: np.random.Generator,
        count: int,
        split: Split = "train",
        load_spread: float = 0.0,
        length: int | None = None,
    ) -> np.ndarray:
        episodes = drawn_episodes(rng.integers(2**60, size=count), split, length or self.window_length(split))
        episodes["load"] = np.exp(rng.uniform(-load_spread, load_spread, count))
        return episodes


def drawn_episodes(numbers: np.ndarray, split: Split, length: int) -> np.ndarray:
    return make_episodes([DRAWN] * len(numbers), length, seed=_seeds(numbers, split))


def _seeds(numbers: np.ndarray, split: Split) -> np.ndarray:
    return np.asarray(numbers * len(SPLITS) + SPLITS.index(split))
