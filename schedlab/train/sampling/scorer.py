"""`Scorer` as rules, and the slopes of the clipped loss.

`forward(weights, context, candidates, scores)` adds to one decision's scores.
`backward(weights, gradient, context, candidates, slopes)` adds to the gradient.
"""

import math
from functools import cache
from typing import NamedTuple

import torch

from schedlab.agents.scorer import Scorer
from schedlab.envs.arrays import Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Rule, rule
from schedlab.train.sampling.vectors import add_to, affine, affine_back, plus
from schedlab.train.sampling.weights import ENTROPY, KL, POLICY, Layer

# A candidate with a smaller slope adds nothing that rounding would keep.
LEAST_SLOPE = 1e-12


class Sizes(NamedTuple):
    """Of the inputs, which are filled up to those of the widest kind of decision, and of the network."""

    features: int
    context: int
    hidden: int
    has_lags: bool

    @property
    def row(self) -> int:
        """A candidate's lag follows its features."""
        return self.features + self.has_lags


def scorer_layers(scorer: Scorer, sizes: Sizes) -> list[Layer]:
    counts = [len(scorer.candidate) - sizes.has_lags, int(sizes.has_lags), len(scorer.context), 1, 1]
    features, lag, context, bias, output = torch.split(scorer.raw_weights(), counts)
    gap = features.new_zeros(sizes.features - len(features), sizes.hidden)
    return [
        Layer(context, bias[0], sizes.context),
        Layer(torch.cat([features, gap, lag])),
        Layer(None, output[0]),
    ]


@cache
def scorer_rules(sizes: Sizes, places: tuple[int, ...]) -> tuple[Rule, Rule]:
    (of_context, of_row, of_output), width, surveyed, hidden = places, sizes.row, sizes.context, sizes.hidden

    @rule
    def forward(weights: Table, context: Table, candidates: Table, scores: Table) -> None:
        shared = affine(weights, of_context, simd.load(context, 0, simd.zeros(surveyed)), simd.zeros(hidden))
        output = simd.load(weights, of_output, shared)
        for index in range(len(scores)):
            units = affine(weights, of_row, simd.load(candidates, index * width, simd.zeros(width)), shared)
            active = simd.where_active(units, units)
            scores[index] += simd.total(simd.multiply_add(active, output, simd.zeros(hidden)))

    @rule
    def backward(weights: Table, gradient: Table, context: Table, candidates: Table, slopes: Table) -> None:
        inputs, nothing = simd.load(context, 0, simd.zeros(surveyed)), simd.zeros(hidden)
        shared, output = affine(weights, of_context, inputs, nothing), simd.load(weights, of_output, nothing)
        summed = nothing
        for index in range(len(slopes)):
            if abs(slopes[index]) > LEAST_SLOPE:
                row = simd.load(candidates, index * width, simd.zeros(width))
                units = affine(weights, of_row, row, shared)
                add_to(
                    gradient,
                    of_output,
                    simd.multiply_add(slopes[index], simd.where_active(units, units), nothing),
                )
                slope = simd.where_active(units, simd.multiply_add(slopes[index], output, nothing))
                affine_back(weights, gradient, of_row, row, slope)
                summed = plus(summed, slope)
        affine_back(weights, gradient, of_context, inputs, summed)

    return forward, backward


@rule
def to_slopes(
    logs: Table, chances: Table, taken: tuple[int, float, float], terms: tuple[float, float], sums: Table
) -> None:
    """Put the slopes of a decision's scores in place of its `chances`, and add its losses to `sums`.

    `taken` is the action, its log-probability then, and its gain. `terms` are the clip and entropy's weight.
    """
    (action, before, gain), (clip, entropy_weight) = taken, terms
    log_ratio, entropy = float(logs[action] - before), 0.0
    ratio = math.exp(log_ratio)
    is_clipped = ratio > 1 + clip if gain > 0 else ratio < 1 - clip
    push = 0.0 if is_clipped else ratio * gain
    for index in range(len(logs)):
        entropy -= chances[index] * logs[index]
    for index in range(len(logs)):
        chances[index] *= push + entropy_weight * (logs[index] + entropy)
    chances[action] -= push
    sums[POLICY] -= min(max(ratio, 1 - clip), 1 + clip) * gain if is_clipped else push
    sums[ENTROPY] += entropy
    sums[KL] += ratio - 1 - log_ratio
