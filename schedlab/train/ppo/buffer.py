"""A whole rollout of the built-in network in one launch, with its decisions written in a buffer."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.agents.compiled_scorer import forward_pass, padded
from schedlab.agents.critic import INPUT_SCALE
from schedlab.agents.start.compiled import LagArrays, without_lags
from schedlab.envs.arrays import FINISHED, RUNNING, AnyState, Record, Table, record
from schedlab.envs.engine import kernels, simd
from schedlab.envs.engine.jit import Body, Data, Rule, rule
from schedlab.envs.engine.streams import random_bits, stream_key
from schedlab.envs.rules import Reward, Rules
from schedlab.train.softmax import draw, softmax

# `choices` is 0 for a decision that found no room in the buffer.
PLACE = record(first="i8", choices="i4", action="i4", kind="i4", log_probability="f4")
REWARD, STATUS, DURATION, DELAY = OUTCOMES = range(4)
_SCALE = np.float32(1 / INPUT_SCALE)
# A SIMD register in compiled code, and an array in plain Python.
Vector = Table
# Of three candidates: where their inputs begin, and their hidden units.
Rows = tuple[np.uint64, np.uint64, np.uint64]
Units = tuple[Vector, Vector, Vector]


class Shape(NamedTuple):
    """Every kind of decision has the widest kind's inputs, with zeros for those that it lacks.

    Where the agent has a start, a candidate's lag follows them.
    """

    features: int
    context: int
    hidden: int

    @property
    def weights(self) -> int:
        return (self.features + self.context + 2) * self.hidden

    def floats(self, decisions: int, candidates: int) -> int:
        """What they take in the buffer."""
        return decisions * padded(self.context) + candidates * padded(self.features)


class RolloutBuffer(NamedTuple):
    weights: Table
    """[kinds, Shape.weights]"""
    inputs: Table
    """[envs, floats]: each decision's context and then its candidates, with spare room for one more."""
    places: Table
    """[envs, horizon]"""
    outcomes: Table
    """[horizon, envs, OUTCOMES]"""
    summaries: Table
    """[horizon + 1, envs, ...], as the critic's `summarise` gives them."""
    unanswered: Table
    """[horizon, envs, ...]: those of the decisions at which steps cut episodes off."""
    scratch: Table
    """[envs, 4 * the most candidates]"""


@cache
def threes_of(shape: Shape) -> tuple[Callable[..., Rows], Callable[..., Units]]:
    """Candidates go three at a time, since one alone leaves the processor waiting for each sum.

    `rows(first, count)` finds theirs, repeating the last. `units(weights, shared, inputs, rows)` weighs them.
    """
    features, context, hidden = shape
    before, width = padded(context), padded(features)

    @rule
    def rows(first: int, count: int) -> Rows:
        at, last = before + first * width, before + (count - 1) * width
        return np.uint64(at), np.uint64(min(at + width, last)), np.uint64(min(at + 2 * width, last))

    @rule
    def units(weights: Table, shared: Vector, inputs: Table, at: Rows) -> Units:
        a = b = c = shared
        for column in range(features):
            row, step = simd.load(weights, column * hidden, shared), np.uint64(column)
            a = simd.multiply_add(inputs[at[0] + step], row, a)
            b = simd.multiply_add(inputs[at[1] + step], row, b)
            c = simd.multiply_add(inputs[at[2] + step], row, c)
        return a, b, c

    return rows, units


@cache
def policy_of(shape: Shape) -> Callable[..., None]:
    """`policy(weights, inputs, logs, chances)`: as `Decisions.log_softmax`, and its exponential."""
    (weigh_context, score_of, _), (rows, units) = forward_pass(*shape), threes_of(shape)
    context_width, width = padded(shape.context), padded(shape.features)

    @rule
    def policy(weights: Table, inputs: Table, logs: Table, chances: Table) -> None:
        shared = weigh_context(weights, inputs)
        last = len(logs) - 1
        for first in range(0, len(logs), 3):
            a, b, c = units(weights, shared, inputs, rows(first, len(logs)))
            logs[first], logs[min(first + 1, last)] = score_of(weights, a), score_of(weights, b)
            logs[min(first + 2, last)] = score_of(weights, c)
        has_stop = len(logs) > 1 and inputs[context_width + (len(logs) - 1) * width] > 0.5
        softmax(logs, chances, len(logs) - has_stop)

    return policy


@cache
def _summariser(shape: Shape) -> Callable[[Record, Table, Table], None]:
    features, context = shape.features, shape.context
    context_width, width = padded(context), padded(features)

    @rule
    def summarise(turn: Record, inputs: Table, summary: Table) -> None:
        means, share = simd.zeros(features), _SCALE / np.float32(turn.choices)
        for index in range(turn.choices):
            means = simd.multiply_add(share, simd.load(inputs, context_width + index * width, means), means)
        simd.store(summary, 0, means)
        summary[features] = math.log2(np.float32(turn.choices)) * _SCALE
        for column in range(context):
            summary[features + 1 + column] = inputs[column] * _SCALE
        summary[features + 1 + context] = turn.kind * _SCALE

    return summarise


def _lag_adder(write_lags: Rule, kind: int, shape: Shape) -> Rule:
    width, column, has_lags = padded(shape.features), shape.features - 1, write_lags is not without_lags

    @rule
    def add_lags(state: AnyState, where: tuple[int, Table], by_kind: tuple[LagArrays, ...]) -> int:
        env, candidates = where
        choices: int = write_lags(state, env, by_kind[kind])
        if has_lags:
            for index in range(choices):
                candidates[index * width + column] = by_kind[kind].lags[env, index]
        return choices

    return add_lags


@cache
def rollout_body(rules: Rules, reward: Reward, shape: Shape, lag_writers: tuple[Rule, ...]) -> Body:
    add_lags = kernels.by_kind(tuple(_lag_adder(each, kind, shape) for kind, each in enumerate(lag_writers)))
    advance, begin = kernels.advancing(rules, reward), kernels.beginning(rules)
    context_width, width = padded(shape.context), padded(shape.features)
    write, policy, summarise = kernels.input_writer(rules, width), policy_of(shape), _summariser(shape)

    @rule
    def roll_out(state: AnyState, env: int, arguments: tuple[RolloutBuffer, Data, Table, int]) -> None:
        """An environment that ends takes its `upcoming` episodes in turn."""
        buffer, lags, upcoming, seed = arguments
        turn, scratch, horizon = state.turn, buffer.scratch[env], buffer.places.shape[1]
        key, step, used, episodes = stream_key(seed, env), 0, 0, 0
        room = buffer.inputs.shape[1] - context_width - len(state.legal) * width
        # An episode's end takes a pass of its own, since a second call of `write` would be compiled again.
        while True:
            inputs, choices = buffer.inputs[env][used:], turn.choices
            if turn.status != FINISHED:
                write(state, inputs[context_width:], inputs[:context_width])
                choices = add_lags(state, (env, inputs[context_width:]), lags)
                summary = buffer.summaries[step] if turn.status == RUNNING else buffer.unanswered[step - 1]
                summarise(turn, inputs, summary[env])
            if turn.status != RUNNING:
                begin(state, upcoming[env, episodes % upcoming.shape[1]])
                episodes += 1
                continue
            if step == horizon:
                break
            logs, chances = scratch[:choices], scratch[choices : 2 * choices]
            policy(buffer.weights[turn.kind], inputs, logs, chances)
            action = draw(chances, random_bits(key, step) / 2.0**32)
            place, size = buffer.places[env, step], context_width + choices * width
            place.first, place.action, place.kind = used, action, turn.kind
            place.choices, place.log_probability = 0, logs[action]
            if used + size <= room:
                place.choices, used = choices, used + size
            outcome, began, squares = buffer.outcomes[step, env], turn.elapsed, turn.delay_squares
            outcome[REWARD] = advance(state, action)
            outcome[DURATION], outcome[STATUS] = turn.elapsed - began, turn.status
            outcome[DELAY] = turn.delay_squares - squares
            step += 1

    return kernels.for_one_env(rules, roll_out)
