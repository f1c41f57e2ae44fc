"""What a world must provide. docs/architecture.md explains the contract."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.kinds import GraphKind, Kind
from schedlab.settings import Settings
from schedlab.traces.splits import Parts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RUNNING, FINISHED, CUT_OFF, HELD = 0, 1, 2, 3
CACHE_LINE = 64


def record(**fields: str) -> np.dtype[Any]:
    """A record type whose fields are attributes, in compiled code and in plain Python.

    Unless it is marked as aligned, a card reads it a byte at a time.
    """
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def rows(envs: int, capacity: int, dtype: np.dtype[Any]) -> np.ndarray:
    """A row of at least `capacity` items for each environment.

    Rows begin on a cache line, an odd number apart. At a power of two, all would compete for the same sets.
    """
    per_line = math.lcm(dtype.itemsize, CACHE_LINE) // dtype.itemsize
    items = (math.ceil(capacity / per_line) | 1) * per_line
    memory = np.zeros(envs * items * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray((envs, items), dtype, memory, offset=-memory.ctypes.data % CACHE_LINE)


# Every state has a field `turn` of this type, and a field `legal` with the ids of `turn.choices` candidates.
TURN = record(
    # Set by the world.
    choices="i8",
    kind="i8",
    actor="i8",
    status="i8",
    nodes="i8",
    edges="i8",
    parts="i8",
    # Set by the engine.
    seed="i8",
    resets="i8",
    steps="i8",
    step_limit="i8",
    total_reward="f8",
    score="f8",
    elapsed="f8",
)


class Rules(NamedTuple):
    """A world's dynamics: functions under `@rule` that neither allocate nor touch Python objects."""

    view: Callable[[Any, int], Any]
    """(batch, env): one environment's state."""
    reset: Callable[[Any, Any], None]
    """(state, episode): begin, and run up to the first decision, with the score still 0."""
    act: Callable[[Any, int], None]
    """(state, candidate): take a legal candidate, and run up to the next decision or the end."""
    totals: Callable[[Any], Any]
    """(state): a tuple of running totals, with `score` (the objective, higher being better) and `elapsed`."""
    kinds: tuple[Kind, ...]
    graph: GraphKind | None = None
    shaped_reward: Callable[[Any, Any], float] | None = None
    """(totals before, after): adds up to the score less a constant, but credits decisions sooner."""

    @property
    def roles(self) -> list[str]:
        """The parts that different policies may play. The first decides most often."""
        return list(dict.fromkeys(kind.role for kind in self.kinds))


class Objective(NamedTuple):
    """The main measure, which is never negative. An episode's score is its value times `sign`."""

    measure: str
    label: str
    sign: int


class Tail(NamedTuple):
    """The time from a job's arrival to a `column` of the schedule, whose distribution the report draws."""

    column: str
    noun: str
    verb: str


class World(ABC):
    """A workload, a cluster and the rules for scheduling one on the other."""

    name: ClassVar[str]
    rules: Rules
    tail: Tail | None = Tail("start", "wait", "waited")
    """None where no time passes."""

    options: Settings
    objective: Objective
    parts: Parts
    load: float | None
    description: str
    workload_id: str
    """Tells a checkpoint whether this is what it was trained on. It must not change between releases."""
    workload_details = ""
    """A digest of whatever else policies read of the workload. Checkpoints hold it from format 2 on."""
    is_read_anew = False
    """Whether the trace gave other jobs when format 1 was written, so that its `workload_id` can't match."""
    caveats: Sequence[str] = ()
    """Sentences that go with any result on this workload."""
    hides_future = True
    """If not, what oracles foresee is known to all, and they count as baselines."""
    reveals_future = False
    """Whether every policy is told what nobody could know, which makes each an oracle."""

    predictors: ClassVar[Sequence[str]] = ()
    """What may follow a policy's name and a `+`, for `with_predictor`. The first is the default."""

    has_independent_audit = True
    """Whether the report may say that the audit shares no code with the rules."""

    shortest_lesson = 2
    """A training episode has at least this many jobs, where a window has."""

    @classmethod
    def with_options(cls, options: Any) -> "World":
        """A world whose scenarios have rules of their own picks a subclass here."""
        return cls(options)  # type: ignore[call-arg]

    @property
    def key(self) -> str:
        """What finds it again in the registry: its name, or a user's `FILE.py:NAME`."""
        return self.name

    @property
    def facts(self) -> dict[str, Any]:
        """What features depend on beside the state, as JSON. A checkpoint keeps it for use elsewhere."""
        return {}

    @property
    def job_traits(self) -> np.ndarray | None:
        """What tells a trace's jobs again in another export of it. None if they are generated or drawn.

        A row for each job that `parts` counts: its arrival as logged, in seconds, and then its sizes.
        """
        return None

    def for_training(self) -> "World":
        """Where learners play: this world, or a cheaper model of its training part."""
        return self

    def with_predictor(self, name: str) -> "World":
        """The same jobs and cluster under one of `predictors`: this very world, if it has that one."""
        return self

    @abstractmethod
    def allocate(self, envs: int, length: int) -> Any:
        """The batch of states, with room for episodes of `length` jobs."""

    def step_limit(self, length: int) -> int:
        """An episode that takes more steps is cut off, and reported as unfinished."""
        return 1000 * length

    @abstractmethod
    def schedule(self, state: Any) -> pd.DataFrame:
        """What an episode did: a row a job, with at least `job_id, submit, start, end`."""

    def timeline(self, state: Any) -> pd.DataFrame:
        """What `audit` and `draw` read: the schedule, or finer rows where a job runs in pieces."""
        return self.schedule(state)

    def tally(self, batch: Any) -> dict[str, int]:
        """What the batch's episodes have simulated beside jobs, by unit, for the benchmark."""
        return {}

    @abstractmethod
    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        """The objective and the other measures.

        One named `max_*` is pooled by its maximum, and `lower_bound_s` bounds the objective.
        """

    @abstractmethod
    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        """What is wrong with a finished episode, judged without the world's rules."""

    @abstractmethod
    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        """One episode under each of a few policies."""
