"""The training, validation and test splits of a workload, and the episodes cut from them."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, get_args

import numpy as np

from schedlab.errors import SchedlabError

Split = Literal["train", "validation", "test", "all"]

# `load` multiplies the rate of arrivals, and `seed` keys the episode's random stream.
EPISODE = np.dtype(
    (np.record, np.dtype([("first", "i8"), ("length", "i8"), ("load", "f8"), ("seed", "i8")], align=True))
)
# As an episode's `first`: its jobs are drawn from a pool by its seed.
DRAWN = -1

MIN_JOBS = 200
MAX_WINDOWS = 96
MAX_OVERLAP = 4
SPLITS = get_args(Split)
# About how many jobs a split's windows hold together. Tuning plays the first two splits very often.
JOBS_IN_WINDOWS = {"train": 1000, "validation": 1000, "test": 8000, "all": 8000}
LEAST_WINDOWS = 8
WINDOWS_IN_FULL_REPLAY = 5
SMALL_LOG = (
    f"with under {MIN_JOBS} jobs the log can't be split, so training and comparing draw from all of "
    "them alike. Only a replay of the whole log keeps its times."
)


class Windows(NamedTuple):
    """Episodes in order. `block` consecutive ones may share jobs, so statistics keep them together."""

    episodes: np.ndarray
    block: int


def make_episodes(
    first: np.ndarray | list[int], length: int, load: np.ndarray | float = 1.0, seed: np.ndarray | None = None
) -> np.ndarray:
    episodes = np.zeros(len(first), EPISODE)
    episodes["first"], episodes["length"], episodes["load"] = first, length, load
    episodes["seed"] = first if seed is None else seed
    return episodes


def split_sizes(jobs: int) -> tuple[int, int, int]:
    train, before_test = jobs * 6 // 10, jobs * 7 // 10
    return train, before_test - train, jobs - before_test


@dataclass(frozen=True)
class Splits:
    """Jobs in order of arrival, split by count: 60% train, 10% validation, the last 30% test."""

    jobs: int
    window: int
    source: str
    training_overlap: int = MAX_OVERLAP
    """How many of the training split's windows hold a job. Fewer make tuning quicker."""

    share_jobs: ClassVar[bool] = False
    """Whether every split draws from all the jobs."""

    def span(self, split: Split) -> range:
        if split == "all":
            return range(self.jobs)
        self._require_enough_jobs()
        train, validation, _ = split_sizes(self.jobs)
        return {
            "train": range(train),
            "validation": range(train, train + validation),
            "test": range(train + validation, self.jobs),
        }[split]

    def full_replay(self, split: Split) -> np.ndarray:
        """One episode that holds the whole split."""
        span = self.span(split)
        return make_episodes([span.start], len(span))

    def window_length(self, split: Split) -> int:
        """Shorter than asked where the split is small: an interval needs windows that share no job."""
        self._require_enough_jobs()
        return min(self.window, len(self.span(split)) // 3)

    def longest(self, split: Split) -> int:
        """The most jobs that a sampled episode may have."""
        return len(self.span(split)) // 2

    @property
    def can_split(self) -> bool:
        return self.jobs >= MIN_JOBS

    def windows(self, split: Split) -> Windows:
        """Evenly spaced windows that cover the split, the same on every call."""
        span, length = self.span(split), self.window_length(split)
        room = len(span) - length
        overlap = self.training_overlap if split == "train" else MAX_OVERLAP
        count = min(MAX_WINDOWS, room * overlap // length + 1, room + 1)
        first = span.start + np.arange(count) * room // (count - 1)
        return Windows(make_episodes(first, length), block=math.ceil(length / (room / (count - 1))))

    def for_choosing(self) -> np.ndarray:
        """The windows that baselines are tuned on and checkpoints chosen on: training, then validation."""
        return np.concatenate([self.windows("train").episodes, self.windows("validation").episodes])

    def sample(
        self,
        rng: np.random.Generator,
        count: int,
        split: Split = "train",
        load_spread: float = 0.0,
        length: int | None = None,
    ) -> np.ndarray:
        """Random windows, whose arrival rate is scaled by up to e^±`load_spread`."""
        span, length = self.span(split), length or self.window_length(split)
        return make_episodes(
            rng.integers(span.start, span.stop - length, count, endpoint=True),
            length,
            load=np.exp(rng.uniform(-load_spread, load_spread, count)),
            seed=rng.integers(2**62, size=count),
        )

    def _require_enough_jobs(self) -> None:
        if not self.can_split:
            raise SchedlabError(
                f"{self.source} has {self.jobs} usable jobs, too few to split into training, validation and "
                f"test splits. Give at least {MIN_JOBS}, or use `schedlab replay`."
            )


@dataclass(frozen=True)
class TrainingSplit(Splits):
    """Jobs that are all for training."""

    @property
    def can_split(self) -> bool:
        return True

    def span(self, split: Split) -> range:
        return range(self.jobs if split == "train" else 0)


@dataclass(frozen=True)
class Pool(Splits):
    """A workload without an order, from which episodes draw. A seed's remainder tells an episode's split."""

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
