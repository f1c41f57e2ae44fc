"""What a user's world is written against. It is public, so it shows nothing of the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import pandas as pd

from schedlab.envs.engine import streams
from schedlab.envs.engine.jit import checked_rule as rule
from schedlab.envs.kinds import STOP
from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Kind", "World", "offer", "rule", "uniform"]


class Kind(NamedTuple):
    """One kind of decision: `describe(state, id)` gives a `candidate`, and `survey(state)` a `context`."""

    name: str
    candidate: Any
    context: Any
    describe: Callable[[Any, int], Any]
    survey: Callable[[Any], Any]
    follow_up: bool = False
    """Whether it completes the decision before it."""


class World(ABC):
    """Subclass it. Its static methods are rules, which are compiled, and the others are plain Python."""

    class Options(Settings):
        """Each field becomes a flag, and is found in `self.options`."""

        window: Annotated[int, about("jobs in an episode", ge=2)] = 200

    kinds: ClassVar[Sequence[Kind]] = ()
    minimise: ClassVar[str | None] = None
    """The measure that is the objective, unless `maximise` names it."""
    maximise: ClassVar[str | None] = None
    baselines: ClassVar[Mapping[str, Any]] = {}
    """Scoring functions by name. The first is what sites run today, and `random` always joins."""
    preset: ClassVar[Mapping[str, Any]] = {}
    """The default `agent`, and each learner's settings where they differ from its own defaults."""
    max_candidates: int = 256
    """There is also room for as many as an episode has jobs, and for Stop."""
    hidden_columns: ClassVar[Sequence[str]] = ()
    """Amounts that nobody knows until a job ends, such as its run time. More must never end it sooner."""
    notice_s: float = 0.0
    """How long before its `submit` a job is known."""

    def __init__(self, options: Any = None) -> None:
        self.options = self.Options() if options is None else options

    @abstractmethod
    def jobs(self) -> pd.DataFrame:
        """The whole workload, the same on every call: a row a job, with `submit` in seconds."""

    def state(self) -> Mapping[str, Any]:
        """What every episode begins with, by name: arrays, and dicts of numbers."""
        return {}

    @staticmethod
    @abstractmethod
    def reset(state: Any) -> None:
        """Run up to the first decision, and `offer` its candidates."""

    @staticmethod
    @abstractmethod
    def act(state: Any, candidate: int) -> None:
        """Take a candidate, run up to the next decision, and `offer` its candidates: none at the end."""

    @staticmethod
    @abstractmethod
    def totals(state: Any) -> tuple[float, float]:
        """The objective so far, and the simulated seconds that have passed."""

    @abstractmethod
    def measure(self, schedule: pd.DataFrame) -> Mapping[str, float]:
        """The objective and any other measures of a finished episode's jobs."""

    def audit(self, schedule: pd.DataFrame) -> list[str]:
        """What is impossible in a finished episode, judged without the rules."""
        return []

    def draw(self, schedules: Mapping[str, pd.DataFrame]) -> "Figure | None":
        """The report's picture of one episode under each of a few policies, or None for the usual one."""
        return None


@rule
def offer(state: Any, candidate: int) -> None:
    """Add a candidate to the next decision: an id from 0 up, or `STOP` as the last."""
    turn = state.turn
    if candidate < STOP or candidate % 1 != 0:
        raise SchedlabError("a world offered a candidate that is neither a whole number from 0 nor STOP.")
    if turn.choices > 0 and state.legal[turn.choices - 1] == STOP:
        raise SchedlabError("a world offered a candidate after STOP. Offer STOP last.")
    if turn.choices == len(state.legal):
        raise SchedlabError("a world offered more candidates than it has room for. Raise its max_candidates.")
    state.legal[turn.choices] = candidate
    turn.choices += 1


@rule
def uniform(state: Any, stream: int, counter: int) -> float:
    """A number in [0, 1) that depends only on the episode, `stream` and `counter`."""
    return streams.uniform(state.turn.seed, stream + 1, counter)  # The random policy has stream 0.
