"""Jobs as graphs of stages, whatever format they came from. Times are whole milliseconds."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schedlab.traces.cleaning import sentences

MAX_JOB_STAGES = 10_000
MAX_STAGES = 1_000_000
MAX_TASKS = 10_000_000
MAX_DURATION = 2**31 - 1
MAX_SUBMIT = 10**14 - 1
MAX_LEVELS = 100
HIGHEST_LEVEL = 10**6
# The numbers of executors that the generator profiles at, and that the world draws durations at.
LEVELS = (5, 10, 20, 40, 50, 60, 80, 100)


class Waves(NamedTuple):
    """Samples of a stage's task durations, at one level of parallelism. Any of them may be empty."""

    fresh: np.ndarray
    """An executor's first task after it has moved or idled."""
    first: np.ndarray
    """Its first task of this stage, straight after another stage of the job."""
    rest: np.ndarray
    """Its later tasks of this stage."""


@dataclass(frozen=True, eq=False)
class Stage:
    """It has either `recorded` durations or a `profile`. Every duration is at least 1."""

    name: str
    tasks: int
    parents: tuple[int, ...]
    """Places in the job's stages, all before its own."""
    recorded: np.ndarray | None = None
    """A duration for each task, or one for all."""
    profile: Mapping[int, Waves] | None = None
    """By the number of executors that the job had. Each level holds some sample."""
    declared: int | None = None
    """What its user expected a task to take."""

    @cached_property
    def estimate(self) -> float:
        """A task's mean duration, over all its records or samples."""
        if self.profile is None:
            return float(np.mean(self.recorded))  # type: ignore[arg-type]
        return float(np.concatenate([wave for waves in self.profile.values() for wave in waves]).mean())


@dataclass(frozen=True, eq=False)
class Dag:
    name: str
    stages: Sequence[Stage]
    submit: int | None = None

    @property
    def work(self) -> float:
        return sum(stage.tasks * stage.estimate for stage in self.stages)


@dataclass(frozen=True, eq=False)
class DagLog:
    """Either all jobs have a `submit` time, and are in its order, or none has and they are a pool."""

    jobs: Sequence[Dag]
    format: str
    dropped: dict[str, int] = field(default_factory=dict)
    """Jobs, by reason."""
    adjusted: dict[str, int] = field(default_factory=dict)
    """Jobs that were kept, by what was changed in them."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first case of each of those reasons."""
    notes: Sequence[str] = ()
    """Sentences on the files, as opposed to their jobs."""
    is_read_anew: bool = False
    """Whether the same files gave other jobs when format 1 of the checkpoints was written."""

    @property
    def is_timed(self) -> bool:
        return self.jobs[0].submit is not None

    @cached_property
    def digest(self) -> str:
        """The same for the same jobs, whatever their names or the file's format. Checkpoints hold it."""
        digest = hashlib.sha256()
        for job in self.jobs:
            parts = [(-1 if job.submit is None else job.submit, len(job.stages))]
            numbers = np.concatenate([*parts, *(part for stage in job.stages for part in _numbers(stage))])
            digest.update(numbers.astype("<i8").tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def details(self) -> str:
        """A digest of the users' estimates, which `digest` leaves out. Empty where there are none."""
        declared = np.array([stage.declared or 0 for job in self.jobs for stage in job.stages], "<i8")
        return hashlib.sha256(declared.tobytes()).hexdigest()[:16] if declared.any() else ""

    @property
    def caveats(self) -> list[str]:
        """What anyone who reads results on this log should know."""
        counts = {
            "some jobs of the trace were dropped": self.dropped,
            "some jobs of the trace were adjusted": self.adjusted,
        }
        return [*sentences(counts, self.examples), *self.notes]

    @property
    def span_s(self) -> float | None:
        first, last = self.jobs[0].submit, self.jobs[-1].submit
        return None if first is None or last is None else (last - first) / 1000

    def load(self, executors: int) -> float | None:
        """Estimated work over what the executors can do between the first and the last arrival."""
        span = self.span_s
        return sum(job.work for job in self.jobs) / (1000 * executors * span) if span else None


def _numbers(stage: Stage) -> Iterator[Sequence[int] | np.ndarray]:
    """Every list follows its length, so that no two stages give the same numbers."""
    yield stage.tasks, len(stage.parents), *sorted(stage.parents), len(stage.profile or ())
    if stage.recorded is not None:
        recorded = condensed(stage.recorded)
        yield (len(recorded),)
        yield recorded
    for level, waves in sorted((stage.profile or {}).items()):
        yield level, *map(len, waves)
        yield from waves


def condensed(durations: np.ndarray) -> np.ndarray:
    """One duration for all, where they are equal."""
    return durations[:1] if len(durations) > 1 and (durations == durations[0]).all() else durations
