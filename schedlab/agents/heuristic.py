"""Heuristics as scoring functions: `score(candidate, context)`, lowest first.

Ties go to the earlier candidate. A score of infinity declines a candidate, and a heuristic that
declines them all stops, where Stop is legal. In a follow-up decision, it takes the first candidate
unless it has a function for that too. In a contest, the highest score that isn't infinite loses.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol, overload

import numpy as np

from schedlab import plugins
from schedlab.agents.policy import Actor, CompiledPolicy, Policy
from schedlab.envs.arrays import AnyState, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import STOP, Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name

Score = Callable[..., float]
Grid = Mapping[str, Sequence[float]]

POLICY_STREAM = 0
# It would lose every comparison, and so pass for a heuristic that declines.
SCORED_NAN = "a heuristic scored a candidate as NaN, as 0/0 gives. To decline one, return math.inf."


class Knobs(Protocol):
    """A tuned heuristic's third argument: a value for each name in its `tune=`."""

    def __getattr__(self, name: str) -> float: ...


@dataclass(kw_only=True)
class Tunable(CompiledPolicy):
    """A policy with knobs, each of which is tuned over its values in `grid`."""

    grid: Grid = field(default_factory=dict)
    chosen: Mapping[str, float] = field(default_factory=dict)

    @property
    def knobs(self) -> dict[str, float]:
        return {name: self.chosen.get(name, values[0]) for name, values in self.grid.items()}

    def variants(self) -> list[Policy]:
        settings = itertools.product(*self.grid.values())
        return [replace(self, chosen=dict(zip(self.grid, values, strict=True))) for values in settings]

    def knob_record(self) -> np.ndarray:
        """An array of one record, for compiled code."""
        knobs = self.knobs or {"unused": 0.0}
        return np.array([tuple(knobs.values())], record(**dict.fromkeys(knobs, "f8")))


@dataclass
class Heuristic(Tunable):
    score: Score
    oracle: bool = False
    follow_ups: dict[str, Score] = field(default_factory=dict)

    def follow_up(self, kind: str) -> Callable[[Score], Score]:
        """A decorator for the function that scores one kind of follow-up decision, with the same knobs."""

        def add(score: Score) -> Score:
            self.follow_ups[kind] = rule(getattr(score, "py_func", score))
            return self.follow_ups[kind]

        return add

    def __call__(self, *arguments: object) -> float:
        return self.score(*arguments)

    @property
    def __name__(self) -> str:
        return self.score.__name__

    def world_for(self, world: World) -> World:
        return world.for_oracles() if self.oracle else world

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        known = [each.name for each in simulator.world.rules.kinds if each.follow_up]
        for name in self.follow_ups.keys() - known:
            raise unknown_name("follow-up decision", name, known)
        if self.oracle and kind.foresee is None:
            raise SchedlabError(f"the {simulator.world.name} world tells oracles nothing. Drop oracle=True.")
        score = self.follow_ups.get(kind.name, self.score if kind.contest or not kind.follow_up else None)
        if score is None:
            return Chooser(the_first, 0)
        return Chooser(lowest_first(kind, score, self.oracle, bool(self.grid)), self.knob_record())


@overload
def heuristic(score: Score, /) -> Heuristic: ...
@overload
def heuristic(*, tune: Grid | None = None, oracle: bool = False) -> Callable[[Score], Heuristic]: ...
def heuristic(score: Score | None = None, /, *, tune: Grid | None = None, oracle: bool = False) -> object:
    """Compile a scoring function into a policy.

    With `tune={"name": values}` it takes a third argument, whose `name` is tuned over `values`.
    With `oracle=True` its third argument tells the candidate's future.
    """
    if tune and oracle:
        raise SchedlabError("a heuristic is tuned or an oracle, not both.")

    def compiled(function: Score) -> Heuristic:
        return Heuristic(rule(getattr(function, "py_func", function)), oracle, grid=tune or {})

    return compiled(score) if score else compiled


@cache
def lowest_first(kind: Kind, score: Score, oracle: bool, tuned: bool) -> Choose:
    describe, foresee = kind.describe, kind.foresee

    def plainly(state: AnyState, candidate: int, context: object, knobs: Knobs) -> float:
        return score(describe(state, candidate), context)

    def with_knobs(state: AnyState, candidate: int, context: object, knobs: Knobs) -> float:
        return score(describe(state, candidate), context, knobs)

    def with_future(state: AnyState, candidate: int, context: object, knobs: Knobs) -> float:
        return score(describe(state, candidate), context, foresee(state, candidate))  # type: ignore[misc]

    return lowest_ranked(kind, rule(with_future if oracle else with_knobs if tuned else plainly))


def lowest_ranked(kind: Kind, rank: Score) -> Choose:
    """By `rank(state, candidate, context, knobs)`."""
    survey, is_contest = kind.survey, kind.contest

    @rule
    def choose_lowest(state: AnyState, env: int, knobs: Table) -> int:
        context = survey(state)
        count = choices_without_stop(state)
        best, lowest = count % state.turn.choices, math.inf
        for index in range(count):
            value = rank(state, state.legal[index], context, knobs[0])
            if math.isnan(value):
                raise SchedlabError(SCORED_NAN)
            if is_contest and value < math.inf:
                value = -value
            if value < lowest:
                best, lowest = index, value
        return int(best)

    return choose_lowest


@rule
def choices_without_stop(state: AnyState) -> int:
    choices: int = state.turn.choices
    return choices - 1 if state.legal[choices - 1] == STOP else choices


@rule
def the_first(state: AnyState, env: int, unused: object) -> int:
    return 0


@rule
def _at_random(state: AnyState, env: int, unused: object) -> int:
    return int(uniform(state.turn.seed, POLICY_STREAM, state.turn.steps) * choices_without_stop(state))


class RandomChoice(CompiledPolicy):
    """Any candidate, uniformly, but never Stop."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_at_random, 0)


@rule
def _any_candidate(state: AnyState, env: int, unused: object) -> int:
    return int(uniform(state.turn.seed, 0, state.turn.steps) * state.turn.choices)


class Explorer(CompiledPolicy):
    """For checks. It takes Stop too, and so reaches states that no sensible policy does."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_any_candidate, 0)


class PythonHeuristic(Policy):
    """A scoring function that isn't compiled: slower, but free to use any library or a debugger."""

    def __init__(self, score: Score) -> None:
        self.score = score

    def actor(self, simulator: Simulator) -> Actor:
        def act() -> np.ndarray:
            seen = simulator.describe()
            actions = np.zeros(simulator.envs, np.int64)
            for env in np.flatnonzero(simulator.running):
                rows = seen.candidates[seen.offsets[env] : seen.offsets[env + 1]].tolist()
                kind = simulator.world.rules.kinds[seen.kinds[env]]
                if kind.contest or not kind.follow_up:
                    actions[env] = self._choose(kind, rows, seen.context[env].tolist())
            return actions

        return act

    def _choose(self, kind: Kind, rows: list[list[float]], surveyed: list[float]) -> int:
        context = kind.context._make(surveyed[: len(kind.context._fields)])
        width = len(kind.candidate._fields)
        count = len(rows) - int(rows[-1][0])
        best, lowest = count % len(rows), math.inf
        try:
            for index, row in enumerate(rows[:count]):
                value = self.score(kind.candidate._make(row[1 : 1 + width]), context)
                if math.isnan(value):
                    raise ValueError(SCORED_NAN)
                if kind.contest and value < math.inf:
                    value = -value
                if value < lowest:
                    best, lowest = index, value
        except Exception as error:
            raise plugins.failure(error, self.score.__code__.co_filename) from error
        return best
