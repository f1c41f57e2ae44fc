"""What every world subclasses, built in or a user's own. docs/how-to/own-world.md explains it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.defaults.layout import Layout
from schedlab.envs.kinds import GraphKind, Kind
from schedlab.envs.rules import Reset, Reward, Rules, compiled, guarded, scoring, view_of
from schedlab.settings import Settings, Values, about
from schedlab.traces.splits import FEW_CHOOSING_JOBS, Split, Splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A world's own named tuple of arrays.
OwnState = Any
# Measures that no schedule's objective can pass. They are the same for every policy, so a note gives them.
BOUNDS = ("lower_bound_s", "lower_bound", "upper_bound")


class Objective(NamedTuple):
    """The main measure, which is never negative. An episode's score is its value times `sign`."""

    measure: str
    label: str
    sign: int
    least: float = 0.0
    most: float = math.inf


class Tail(NamedTuple):
    """The time from a job's arrival to a `column` of the schedule, whose distribution the report draws."""

    column: str
    noun: str
    verb: str


class WorldOptions(Settings):
    """Each field becomes a flag, and is found in `self.options`."""

    window: Annotated[int, about("jobs in an episode", ge=2)] = 200


class World(ABC):
    """A workload, a cluster and the rules for scheduling one on the other.

    Its static methods are rules, which are compiled, and the others are plain Python. Much follows from
    `jobs()` and `state()`. A world that lays out its own arrays gives `state_type`, and overrides that.
    """

    Options: ClassVar[type[Settings]] = WorldOptions
    """Its flags, as a subclass of this one. Each has a type and a default, and no command's flag has its
    name. Text in one named `trace`, `cluster`, `nodes` or `speeds` is a file's path."""
    kinds: Sequence[Kind] = ()
    """Its kinds of decision."""
    graph_kind: GraphKind | None = None
    """The graph that it shows, if any."""
    minimise: ClassVar[str | None] = None
    """The measure that is the objective, unless `maximise` names it."""
    maximise: ClassVar[str | None] = None
    """The objective, where higher is better."""
    shaped_reward: Reward | None = None
    """A rule whose rewards add up to the score less a constant, but which credits decisions sooner."""

    baselines: ClassVar[Mapping[str, object] | str] = {}
    """Scoring functions or policies by name, or the `module:NAME` of such a dict."""
    standard_baseline: ClassVar[str | None] = None
    """What sites run today, unless that is the first."""
    players: ClassVar[Mapping[str, Mapping[str, object]] | str] = {}
    """The same for each role, in a world with several. By default, every line-up is a baseline."""
    preset: ClassVar[Mapping[str, object]] = {}
    """The default `agent`, and each learner's settings where they differ from its own defaults, as in
    `{"agent": "ppo", "ppo": {"imitate": "soonest-end"}}`."""
    min_training_jobs = 2
    """A training episode has at least this many, where a window has."""

    max_candidates = 256
    """The most that a decision offers beside Stop, or as many as an episode has jobs if that is more."""
    hidden_columns: ClassVar[Sequence[str]] = ()
    """Amounts that nobody knows until a job ends, such as its run time. More must never end it sooner."""
    notice_s = 0.0
    """How long before its `submit` a job is known."""
    state_type: ClassVar[type | None] = None
    """The named tuple that its own `allocate` gives."""
    leak_test: ClassVar[str] = "schedlab.envs.defaults.future:forks"
    """The `module:NAME` of what gives its workload other futures."""
    observer: ClassVar[str | None] = None
    """The `module:NAME` of what builds its features from another simulator's records."""
    is_guarded: ClassVar[bool] = True
    """Whether its rules are rehearsed in plain Python, and compiled with checks. That costs speed."""
    needs_cpu: ClassVar[str] = ""
    """Why its rules can't run on a GPU, if they can't."""

    tail: Tail | None = Tail("start", "wait", "waited")
    """None where no time passes."""
    offered_load: float | None = None
    caveats: Sequence[str] = ()
    """Sentences that go with any result on this workload."""
    workload_details = ""
    """A digest of what policies read beyond `workload_id`. Checkpoints hold it from format 2 on."""
    is_read_anew = False
    """Whether the trace gave other jobs when format 1 was written, so that its `workload_id` can't match."""
    hides_future = True
    """If not, what oracles foresee is known to all, and they count as baselines."""
    reveals_future = False
    """Whether every policy is told what nobody could know, which makes each an oracle."""
    side_effects: Mapping[str, Sequence[str]] = {}
    """By option, the measures that `compare --vary` must show beside the waits, as the price of a gain."""

    name: str
    """What runs and checkpoints call it."""

    def __init__(self, options: Any = None) -> None:
        self.options: Any = self.Options() if options is None else options

    def jobs(self) -> pd.DataFrame:
        """The whole workload, the same on every call: a row a job, with `submit` in seconds."""
        raise NotImplementedError

    def state(self) -> Mapping[str, object]:
        """What every episode begins with, by name: arrays, and dicts of numbers."""
        return {}

    @staticmethod
    @abstractmethod
    def reset(state: OwnState, /) -> None:
        """Run up to the first decision, and offer its candidates."""

    @staticmethod
    @abstractmethod
    def act(state: OwnState, candidate: int, /) -> None:
        """Take a candidate, run up to the next decision, and offer its candidates: none at the end."""

    @staticmethod
    @abstractmethod
    def totals(state: OwnState, /) -> tuple[float, ...]:
        """The objective so far, and the simulated seconds. Rewards see a named tuple's further fields."""

    @abstractmethod
    def measure(self, schedule: pd.DataFrame) -> Mapping[str, float]:
        """The objective and the other measures of a finished episode.

        One named `max_*` is pooled by its maximum, and one of the `BOUNDS` bounds the objective.
        """

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        """What is impossible in a finished episode, judged without the rules. It needn't take `episode`."""
        return []

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure | None":
        """The report's picture of one episode under each of a few policies, or None for the usual one."""
        return None

    @cached_property
    def job_layout(self) -> Layout:
        return Layout(self.jobs(), self.state(), self.max_candidates)

    def allocate(self, envs: int, length: int) -> OwnState:
        """The batch of states, with room for episodes of `length` jobs."""
        return self.job_layout.allocate(envs, length)

    def schedule(self, state: OwnState) -> pd.DataFrame:
        """What an episode did: a row a job, with at least `job_id, submit, start, end`."""
        return self.job_layout.schedule(state)

    def timeline(self, state: OwnState) -> pd.DataFrame:
        """What `audit` and `draw` read: the schedule, or finer rows where a job runs in pieces."""
        return self.schedule(state)

    def delays(self, schedule: pd.DataFrame) -> np.ndarray:
        """Each job's time in the `tail`. A dropped one's is infinite."""
        assert self.tail
        return np.asarray((schedule[self.tail.column] - schedule.submit).to_numpy(float, na_value=np.inf))

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> Mapping[str, pd.Series]:
        """Each job's `size`, `length` in seconds and `user`, or some of them, to tell who pays for a gain.

        The name of the sizes is their unit. No policy should be able to change any of them.
        """
        numbers = schedule.select_dtypes("number")
        sizes = {name: numbers[name] for name in ("size", "length") if name in numbers}
        users = {"user": schedule["user"]} if "user" in schedule else {}
        return {"length": schedule.end - schedule.start, **sizes, **users}

    def rms_delays(self, batch: OwnState) -> np.ndarray:
        """The root mean square of each finished episode's `delays`.

        A dropped job counts as having waited until its deadline, or else its `end`.
        """
        squares = batch.turn["delay_squares"]
        if self.tail and not self.state_type:
            squares = self.job_layout.delay_squares(batch, self.tail.column)
        return np.asarray(np.sqrt(squares / batch.turn["length"]))

    def step_limit(self, length: int) -> int:
        """An episode that takes more steps, by default 1,000 a job, is cut off and reported as unfinished."""
        return 1000 * length

    @cached_property
    def splits(self) -> Splits:
        trace = getattr(self.options, "trace", None)
        source = Path(trace).name if isinstance(trace, str) else f"the {self.name} world's workload"
        submit = self.job_layout.jobs.submit
        return Splits(len(submit), self.options.window, source, FEW_CHOOSING_JOBS, submit.nunique() > 1)

    @cached_property
    def description(self) -> str:
        return f"{self.splits.source}, {self.splits.jobs:,} jobs"

    @cached_property
    def workload_id(self) -> str:
        """Tells a checkpoint whether this is what it was trained on. It must not change between releases."""
        return self.job_layout.digest

    @property
    def job_traits(self) -> np.ndarray | None:
        """What tells a trace's jobs again in another export of it. None if they are generated or drawn.

        A row for each job that `splits` counts: its arrival as logged, in seconds, and then its sizes.
        """
        return None if self.state_type else self.job_layout.traits

    def held_out_jobs_drawn(self, config: Values, split: Split) -> int:
        """Of the jobs that a pool keeps for `split`, how many a run of it with that config learned from."""
        return 0

    @cached_property
    def objective(self) -> Objective:
        measure = str(self.minimise or self.maximise)
        return Objective(measure, measure.removesuffix("_s").replace("_", " "), 1 if self.maximise else -1)

    @cached_property
    def key(self) -> str:
        """What finds it again in the registry: its name, or a user's `FILE.py:NAME`."""
        return self.name

    @cached_property
    def rules(self) -> Rules:
        if self.state_type:
            return rules_of(self)
        return _rules(self, self.job_layout.state_type, self.job_layout.resetting(compiled(self.reset)))

    @property
    def facts(self) -> dict[str, object]:
        """What features depend on beside the state, as JSON. A checkpoint keeps it for use elsewhere."""
        return {}

    def for_training(self) -> "World":
        """Where learners play: this world, or a cheaper model of its training split."""
        return self

    def for_oracles(self) -> "World":
        return self

    def tally(self, batch: OwnState) -> dict[str, int]:
        """What the batch's episodes have simulated beside jobs, by unit, for the benchmark."""
        return {}


def rules_of(world: World | type[World]) -> Rules:
    """Of a world with a `state_type`. An observer has only its class."""
    assert world.state_type
    return _rules(world, world.state_type, world.reset)


def _rules(world: World | type[World], state_type: type, reset: Reset) -> Rules:
    totals, kinds = scoring(compiled(world.totals)), tuple(world.kinds)
    rules = Rules(view_of(state_type), reset, world.act, totals, kinds, world.graph_kind, world.shaped_reward)
    return guarded(rules) if world.is_guarded else rules
