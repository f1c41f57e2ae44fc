"""The built-in network's forward pass, as a rule for the compiled loop."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.agents.policy import CompiledPolicy
from schedlab.agents.start.compiled import lag_writer, without_lags
from schedlab.agents.start.formula import StartRule
from schedlab.envs.arrays import AnyState, Table, rows
from schedlab.envs.engine import simd
from schedlab.envs.engine.inputs import candidate_writer, context_writer, squash
from schedlab.envs.engine.jit import Data, Rule, compile_cached, rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind

# Candidates are described this many at a time, so that their inputs stay in the nearest cache.
CHUNK = 32


class CompiledScorer(CompiledPolicy):
    def __init__(self, weights: np.ndarray, start: StartRule | None = None) -> None:
        """`weights` is [members, rows, hidden], as from `Scorer.on_raw_inputs`."""
        self.weights, self.start = weights, start

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        members, _, hidden = self.weights.shape
        room = padded(len(kind.context_inputs)) + CHUNK * padded(len(kind.candidate_inputs) + 1)
        scratch = rows(simulator.envs, room, np.dtype(np.float32))
        write_lags, lags = lag_writer(simulator, kind, self.start)
        return Chooser(
            _highest_first(kind, hidden, write_lags), (self.weights.reshape(members, -1), scratch, lags)
        )

    def scores(self, candidates: np.ndarray, context: np.ndarray) -> np.ndarray:
        """The first member's, for features that are scaled but not yet squashed."""
        count, features = candidates.shape
        hidden = self.weights.shape[2]
        room = np.zeros(padded(len(context)) + CHUNK * padded(features), np.float32)
        room[: len(context)] = context
        scores = np.empty(count, np.float32)
        _score_all(features, len(context), hidden)(self.weights[0].ravel(), candidates, room, scores)
        return scores


def padded(width: int) -> int:
    """A whole number of SIMD registers."""
    return math.ceil(width / 8) * 8


class ForwardPass(NamedTuple):
    """Rules. A decision's candidates all build on the `shared` units of its context."""

    weigh_context: Rule
    """(weights, context): `shared`."""
    score_of: Rule
    """(weights, units): the score of a candidate whose units are these, before the ReLU."""
    score: Rule
    """(weights, shared, row)"""


@cache
def forward_pass(features: int, context_features: int, hidden: int) -> ForwardPass:
    bias = (features + context_features) * hidden

    @rule
    def weigh_context(weights: Table, context: Table) -> Table:
        shared = simd.load(weights, bias, simd.zeros(hidden))
        for index in range(context_features):
            row = simd.load(weights, (features + index) * hidden, shared)
            shared = simd.multiply_add(context[index], row, shared)
        return shared

    @rule
    def score_of(weights: Table, units: Table) -> np.float32:
        output, active = simd.load(weights, bias + hidden, units), simd.where_active(units, units)
        return simd.total(simd.multiply_add(active, output, simd.zeros(hidden)))

    @rule
    def score(weights: Table, shared: Table, row: Table) -> np.float32:
        for index in range(features):
            shared = simd.multiply_add(row[index], simd.load(weights, index * hidden, shared), shared)
        return score_of(weights, shared)

    return ForwardPass(weigh_context, score_of, score)


@cache
def _highest_first(kind: Kind, hidden: int, write_lags: Rule) -> Choose:
    has_lags = write_lags is not without_lags
    features = len(kind.candidate_inputs) + has_lags
    width, context_width = padded(features), padded(len(kind.context_inputs))
    write_candidates, write_context = candidate_writer(kind, width), context_writer(kind)
    weigh_context, _, score = forward_pass(features, len(kind.context_inputs), hidden)

    @rule
    def highest_first(state: AnyState, env: int, data: Data) -> int:
        population, scratch, arrays = data
        weights, room = population[env % len(population)], scratch[env]
        context, inputs = room[:context_width], room[context_width:]
        write_context(state, context)
        shared = weigh_context(weights, context)
        best, highest, choices = 0, -math.inf, write_lags(state, env, arrays)
        for first in range(0, choices, CHUNK):
            count = min(CHUNK, choices - first)
            write_candidates(state, first, count, inputs)
            for index in range(count):
                if has_lags:
                    inputs[index * width + features - 1] = arrays.lags[env, first + index]
                value = score(weights, shared, inputs[index * width :])
                if value > highest:
                    best, highest = first + index, value
        return best

    return highest_first


@cache
def _score_all(features: int, context_features: int, hidden: int) -> Callable[..., None]:
    """It lays numbers out as `highest_first` does: rounding depends on their places in SIMD registers."""
    width, context_width = padded(features), padded(context_features)
    weigh_context, _, score = forward_pass(features, context_features, hidden)

    def score_all(weights: Table, candidates: Table, room: Table, scores: Table) -> None:
        context, inputs = room[:context_width], room[context_width:]
        squash(context)
        shared = weigh_context(weights, context)
        for first in range(0, len(scores), CHUNK):
            count = min(CHUNK, len(scores) - first)
            for index in range(count):
                for column in range(features):
                    inputs[index * width + column] = candidates[first + index, column]
            squash(inputs[: count * width])
            for index in range(count):
                scores[first + index] = score(weights, shared, inputs[index * width :])

    return compile_cached(score_all)
