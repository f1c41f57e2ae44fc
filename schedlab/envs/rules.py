"""A world's rules in the form that the engine compiles, and the helpers that they may call."""

from collections import namedtuple
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from inspect import isfunction
from typing import Any, NamedTuple, Protocol, get_type_hints

import numpy as np

from schedlab import plugins
from schedlab.envs.arrays import NO_KIND, AnyState, Record
from schedlab.envs.engine import streams
from schedlab.envs.engine.jit import checked_rule, defined, rule, view_rule, written_out
from schedlab.envs.kinds import STOP, GraphKind, Kind
from schedlab.errors import SchedlabError

# Each takes its own world's state.
View = Callable[[Any, int], Any]
Reset = Callable[[Any], None]
Act = Callable[[Any, int], None]
Totalling = Callable[[Any], Any]
# (totals before a step, totals after it): the step's reward.
Reward = Callable[[Any, Any], float]
_LeastTotals = namedtuple("tuple", "objective seconds")  # type: ignore[name-match]


class Totals(Protocol):
    """What a reward reads: `score`, and the running totals of the world."""

    score: float
    """The objective so far, negated if it is minimised."""
    elapsed: float

    def __getattr__(self, name: str) -> float: ...


class Rules(NamedTuple):
    """Functions under `@rule`, which neither allocate nor touch Python objects."""

    view: View
    """(batch, env): one environment's state."""
    reset: Reset
    act: Act
    totals: Totalling
    kinds: tuple[Kind, ...]
    graph: GraphKind | None = None
    shaped_reward: Reward | None = None

    @property
    def roles(self) -> list[str]:
        """What different policies may play. The first decides most often."""
        return list(dict.fromkeys(kind.role for kind in self.kinds))


@checked_rule
def offer(state: AnyState, candidate: int) -> None:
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


@checked_rule
def uniform(state: AnyState, stream: int, counter: int) -> float:
    """A number in [0, 1) that depends only on the episode, `stream` and `counter`."""
    return streams.uniform(state.turn.seed, stream + 1, counter)  # The random policy has stream 0.


@cache
def view_of(state_type: type) -> View:
    """It only indexes: Numba pastes it in, and pasted arithmetic doesn't compile for a GPU."""
    hints, fields, usual = get_type_hints(state_type, include_extras=True), [], ""
    for name, hint in hints.items():
        usual = "[env]" if name == "turn" else usual
        fields.append(f"batch.{name}{getattr(hint, '__metadata__', [usual])[0]}")
    return view_rule(defined("view", "batch, env", [f"return State({', '.join(fields)})"], State=state_type))


def totals_type(totals: Totalling) -> Any:
    """The named tuple that it is declared to return, or else one of the two values that all must give."""
    declared = totals.__annotations__.get("return")
    return declared if hasattr(declared, "_fields") else _LeastTotals


@cache
def scoring(totals: Totalling) -> Totalling:
    """The world's totals after `score`. What `reset` has run up goes into the first reward."""
    names = "objective", "elapsed", *totals_type(totals)._fields[2:]
    values = ", ".join(f"np.float64(own[{at}])" for at in range(len(names)))
    score = f"0.0 if state.turn.answered == {NO_KIND} else state.turn.sign * own[0]"
    scored = namedtuple("Totals", ("score", *names))  # type: ignore[misc]
    lines = ["own = totals(state)", f"return Totals({score}, {values})"]
    return written_out("scored_totals", "state", lines, totals=totals, Totals=scored, np=np)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """With checked indices, unless it is a rule already."""
    return checked_rule(getattr(function, "py_func", function))


def own_reward(given: object) -> Reward:
    """From a function, or its `FILE.py:NAME`."""
    found = plugins.load(given) if isinstance(given, str) else given
    function = getattr(found, "py_func", found)
    if not isfunction(function) or function.__code__.co_argcount < 2:
        raise SchedlabError(f"{given} must be a function `reward(before, after)`.")
    return rule(function)


@cache
def guarded(rules: Rules) -> Rules:
    """The same, from plain functions that may have mistakes, and may give features of mixed types."""
    own_reset, own_act = compiled(rules.reset), compiled(rules.act)
    kinds, graph = len(rules.kinds), rules.graph
    if graph:
        describe = _as_floats(graph.describe, graph.node, "state, id")
        graph = GraphKind(graph.node, compiled(graph.outline), describe)

    @rule
    def reset(state: AnyState) -> None:
        own_reset(state)
        _check_kind(state.turn, kinds)
        if state.turn.choices == 0:
            raise SchedlabError("a world's reset offered no candidate. Run up to a decision, and offer some.")

    @rule
    def act(state: AnyState, candidate: int) -> None:
        own_act(state, candidate)
        _check_kind(state.turn, kinds)

    return rules._replace(
        reset=reset,
        act=act,
        kinds=tuple(map(_guarded_kind, rules.kinds)),
        graph=graph,
        shaped_reward=rules.shaped_reward and compiled(rules.shaped_reward),
    )


@rule
def _check_kind(turn: Record, kinds: int) -> None:
    if not 0 <= turn.kind < kinds:
        raise SchedlabError("a world set state.turn.kind to what is no index into its kinds.")


def _guarded_kind(kind: Kind) -> Kind:
    return replace(
        kind,
        describe=_as_floats(kind.describe, kind.candidate, "state, id"),
        survey=_as_floats(kind.survey, kind.context, "state"),
        foresee=kind.foresee and compiled(kind.foresee),
    )


def _as_floats(function: Callable[..., Any], features: Any, arguments: str) -> Callable[..., Any]:
    """Compiled code can't loop over a tuple of mixed types."""
    floats = ", ".join(f"np.float64(values[{at}])" for at in range(len(features._fields)))
    lines = [f"values = own({arguments})", f"return Features({floats})"]
    return written_out("features", arguments, lines, own=compiled(function), Features=features, np=np)
