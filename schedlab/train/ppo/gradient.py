"""The gradient of PPO's loss for the built-in network, worked out by hand from the rollout buffer."""

import math
from collections.abc import Callable
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from schedlab.agents.compiled_scorer import forward_pass
from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Body, rule
from schedlab.train.ppo.buffer import RolloutBuffer, Shape, Vector, policy_of, threes_of

# Columns of `sums`. After them comes the number of decisions.
LOSSES = ("policy", "entropy", "kl", "drift")
_POLICY, _ENTROPY, _KL, _DRIFT, COUNT = range(5)
_ZERO = np.float32(0)
Array = TypeVar("Array")


class Minibatch(NamedTuple, Generic[Array]):
    """Kernels see it as arrays, and torch the same memory as tensors."""

    order: Array
    """[horizon]: the steps to learn from, first."""
    gains: Array
    """[horizon, envs]"""
    anchor: Array
    """The imitated policy's weights."""
    gradients: Array
    """[envs, kinds, Shape.weights], summed over the steps."""
    sums: Array
    """[envs, COUNT + 1]"""


class Terms(NamedTuple):
    clip: float
    entropy: float
    anchor: float
    has_anchor: bool


@cache
def gradient_body(shape: Shape) -> Body:
    policy, propagate = policy_of(shape), _propagator(shape)

    @rule
    def learn(buffer: RolloutBuffer, minibatch: Minibatch[Table], terms: Terms, env: int, step: int) -> None:
        place, scratch, sums = buffer.places[env, step], buffer.scratch[env], minibatch.sums[env]
        choices, inputs = place.choices, buffer.inputs[env][place.first :]
        weights = buffer.weights[place.kind]
        logs, chances = scratch[:choices], scratch[choices : 2 * choices]
        taught, slopes = scratch[2 * choices : 3 * choices], scratch[3 * choices : 4 * choices]
        policy(weights, inputs, logs, chances)
        if terms.has_anchor:
            policy(minibatch.anchor[place.kind], inputs, taught, slopes)
        pull = _clipped(
            logs[place.action] - place.log_probability, minibatch.gains[step, env], terms.clip, sums
        )
        _regularise(logs, chances, taught if terms.has_anchor else logs, terms, sums, slopes)
        for index in range(choices):
            slopes[index] -= pull * chances[index]
        slopes[place.action] += pull
        propagate(weights, inputs, slopes, minibatch.gradients[env, place.kind])
        sums[COUNT] += 1

    @rule
    def gradient(
        env: int, batch: AnyState, arguments: tuple[RolloutBuffer, Minibatch[Table], Terms, int]
    ) -> None:
        buffer, minibatch, terms, count = arguments
        for position in range(count):
            step = minibatch.order[position]
            if buffer.places[env, step].choices > 0:
                learn(buffer, minibatch, terms, env, step)

    return gradient


@rule
def _clipped(log_ratio: float, gain: float, clip: float, sums: Table) -> float | np.float32:
    """The slope of `clipped_losses` in the chosen log-probability."""
    ratio = math.exp(log_ratio)
    free, held = ratio * gain, min(max(ratio, 1 - clip), 1 + clip) * gain
    sums[_POLICY] -= min(free, held)
    sums[_KL] += ratio - 1 - log_ratio
    return _ZERO if (ratio > 1 + clip and gain > 0) or (ratio < 1 - clip and gain < 0) else -free


@rule
def _regularise(logs: Table, chances: Table, taught: Table, terms: Terms, sums: Table, slopes: Table) -> None:
    """The slopes of the entropy bonus and of the drift's penalty in each score."""
    entropy, drift = _ZERO, _ZERO
    for index in range(len(logs)):
        entropy -= chances[index] * logs[index]
        drift += chances[index] * (logs[index] - taught[index])
    sums[_ENTROPY] += entropy
    sums[_DRIFT] += drift
    bonus, penalty = np.float32(terms.entropy), np.float32(terms.anchor)
    for index in range(len(logs)):
        slopes[index] = chances[index] * (
            bonus * (logs[index] + entropy) + penalty * (logs[index] - taught[index] - drift)
        )


@cache
def _propagator(shape: Shape) -> Callable[..., None]:
    features, context, hidden = shape
    bias, weigh_context = (features + context) * hidden, forward_pass(*shape).weigh_context
    rows, units = threes_of(shape)

    @rule
    def add(gradient: Table, at: int, factor: float | np.float32, values: Vector) -> None:
        simd.store(gradient, at, simd.multiply_add(factor, values, simd.load(gradient, at, values)))

    @rule
    def pulls(weights: Table, reached: Vector, slopes: Table, index: int, gradient: Table) -> Vector:
        """The slopes in a candidate's units, having added those in the output's weights."""
        slope = slopes[index] if index < len(slopes) else _ZERO
        output = simd.load(weights, bias + hidden, reached)
        add(gradient, bias + hidden, slope, simd.where_active(reached, reached))
        back: Vector = simd.multiply_add(slope, simd.where_active(reached, output), simd.zeros(hidden))
        return back

    @rule
    def propagate(weights: Table, inputs: Table, slopes: Table, gradient: Table) -> None:
        shared, back = weigh_context(weights, inputs), simd.zeros(hidden)
        for first in range(0, len(slopes), 3):
            at = rows(first, len(slopes))
            reached = units(weights, shared, inputs, at)
            a = pulls(weights, reached[0], slopes, first, gradient)
            b = pulls(weights, reached[1], slopes, first + 1, gradient)
            c = pulls(weights, reached[2], slopes, first + 2, gradient)
            back = simd.multiply_add(1, a, simd.multiply_add(1, b, simd.multiply_add(1, c, back)))
            for column in range(features):
                total, step = simd.load(gradient, column * hidden, a), np.uint64(column)
                total = simd.multiply_add(inputs[at[0] + step], a, total)
                total = simd.multiply_add(inputs[at[1] + step], b, total)
                simd.store(gradient, column * hidden, simd.multiply_add(inputs[at[2] + step], c, total))
        add(gradient, bias, 1, back)
        for column in range(context):
            add(gradient, (features + column) * hidden, inputs[column], back)

    return propagate
