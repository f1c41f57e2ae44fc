"""`Head` and `Corrected` as rules over a decision on a tape. `weights` begin at its kind's layers."""

from functools import cache

import numpy as np
import torch
from torch import nn

from schedlab.agents.decisions import MASKED
from schedlab.agents.graphs.reader import WIDTH
from schedlab.agents.layers import Head
from schedlab.agents.scorer import Corrected
from schedlab.envs.arrays import Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Rule, rule
from schedlab.envs.kinds import NO_NODE, Kind
from schedlab.train.sampling.encoders import get
from schedlab.train.sampling.scorer import LEAST_SLOPE, Sizes, scorer_layers, scorer_rules
from schedlab.train.sampling.tape import Encoding, Tape
from schedlab.train.sampling.vectors import (
    Vector,
    add_to,
    affine,
    affine_back,
    asinh,
    asinh_back,
    leaked,
    leaky,
    plus,
)
from schedlab.train.sampling.weights import Layer, layers_of
from schedlab.train.softmax import softmax


def head_layers(network: nn.Module, kind: Kind, sizes: Sizes) -> list[Layer]:
    head = network.head if isinstance(network, Corrected) else network
    assert isinstance(head, Head)
    counts = [len(kind.candidate_inputs), WIDTH, WIDTH, len(kind.context_inputs), WIDTH, 1]
    features, node, part, context, whole, bias = torch.split(head.raw_weights(sum(counts[:3])), counts)
    return [
        Layer(context, bias[0], sizes.context),
        *map(Layer, (whole, node, part)),
        Layer(features, None, sizes.features),
        *layers_of(head.second),
        Layer(None, head.output),
        Layer(None, head.stop[None]),
        *(scorer_layers(network.base, sizes) if isinstance(network, Corrected) else ()),
    ]


@rule
def _whole(members: Table, shares: Table) -> Vector:
    total = simd.zeros(WIDTH)
    for at in range(len(members)):
        total = plus(total, get(shares, members[at]))
    return total


@rule
def _no_scorer(*arguments: Table) -> None:
    pass


@cache
def head_rules(sizes: Sizes, places: tuple[int, ...]) -> tuple[Rule, Rule]:
    """`places` are those of the `head_layers`."""
    of_context, of_whole, of_node, of_part, of_features, of_units, of_output, of_stop = places[:8]
    (features, surveyed, hidden, has_lags), width, half = sizes, sizes.row, (sizes.hidden + 1) // 2
    base, base_back = scorer_rules(sizes, places[8:]) if has_lags else (_no_scorer, _no_scorer)

    @rule
    def anchored(weights: Table, node: int, owners: Table, encoding: Encoding, shared: Vector) -> Vector:
        if node == NO_NODE:
            return shared
        shared = affine(weights, of_node, get(encoding.embeddings, node), shared)
        return affine(weights, of_part, get(encoding.summaries, owners[node]), shared)

    @rule
    def policy(
        weights: Table, tape: Tape, env: int, at: int, encoding: Encoding, logs: Table, chances: Table
    ) -> Vector:
        """As `Decisions.log_softmax`, and its exponential. Return the units that all candidates share."""
        step, context, owners = tape.steps[env, at], tape.context[env][at * surveyed :], tape.owners[env]
        candidates, anchors = tape.candidates[env][step.row * width :], tape.anchors[env][step.row :]
        whole = _whole(tape.members[env][step.member : step.member + step.members], encoding.shares)
        shared = affine(weights, of_context, simd.load(context, 0, simd.zeros(surveyed)), simd.zeros(hidden))
        shared = affine(weights, of_whole, asinh(whole), shared)
        output, node, common = simd.load(weights, of_output, simd.zeros(half)), np.int32(NO_NODE), shared
        for index in range(len(logs)):
            if anchors[index] != node:
                node = anchors[index]
                common = anchored(weights, node, owners, encoding, shared)
            row = simd.load(candidates, index * width, simd.zeros(features))
            units = leaky(
                affine(weights, of_units, leaky(affine(weights, of_features, row, common)), simd.zeros(half))
            )
            logs[index] = simd.total(simd.multiply_add(units, output, simd.zeros(half)))
        base(weights, context, candidates, logs)
        last = len(logs) - 1
        has_stop = last > 0 and candidates[last * width] > 0.5
        if has_stop:
            is_barred = has_lags and candidates[last * width + features] > 0
            logs[last] = MASKED if is_barred else logs[last] + weights[of_stop]
        softmax(logs, chances, len(logs) - has_stop)
        return shared

    @rule
    def row_back(weights: Table, gradient: Table, row: Vector, common: Vector, slope: float) -> Vector:
        nothing, first = simd.zeros(half), leaky(affine(weights, of_features, row, common))
        second = leaky(affine(weights, of_units, first, nothing))
        add_to(gradient, of_output, simd.multiply_add(slope, second, nothing))
        later = leaked(second, simd.multiply_add(slope, simd.load(weights, of_output, nothing), nothing))
        earlier = leaked(first, affine_back(weights, gradient, of_units, first, later))
        affine_back(weights, gradient, of_features, row, earlier)
        return earlier

    @rule
    def policy_back(
        weights: Table,
        gradient: Table,
        tape: Tape,
        env: int,
        at: int,
        encodings: tuple[Encoding, Encoding],
        shared: Vector,
        of_scores: Table,
    ) -> None:
        """From the slopes of the scores, add to the gradient and to the slopes of the encoding."""
        step, context, owners = tape.steps[env, at], tape.context[env][at * surveyed :], tape.owners[env]
        candidates, anchors = tape.candidates[env][step.row * width :], tape.anchors[env][step.row :]
        (encoding, slopes), summed, index = encodings, simd.zeros(hidden), 0
        while index < len(of_scores):
            node, slope = anchors[index], simd.zeros(hidden)
            common = anchored(weights, node, owners, encoding, shared)
            while index < len(of_scores) and anchors[index] == node:
                if abs(of_scores[index]) > LEAST_SLOPE:
                    row = simd.load(candidates, index * width, simd.zeros(features))
                    slope = plus(slope, row_back(weights, gradient, row, common, of_scores[index]))
                    gradient[of_stop] += of_scores[index] * candidates[index * width]
                index += 1
            summed = plus(summed, slope)
            if node != NO_NODE:
                embedding, summary = get(encoding.embeddings, node), get(encoding.summaries, owners[node])
                add_to(
                    slopes.embeddings, node * WIDTH, affine_back(weights, gradient, of_node, embedding, slope)
                )
                add_to(
                    slopes.summaries,
                    owners[node] * WIDTH,
                    affine_back(weights, gradient, of_part, summary, slope),
                )
        affine_back(weights, gradient, of_context, simd.load(context, 0, simd.zeros(surveyed)), summed)
        members = tape.members[env][step.member : step.member + step.members]
        whole = _whole(members, encoding.shares)
        of_shares = asinh_back(whole, affine_back(weights, gradient, of_whole, asinh(whole), summed))
        for member in range(len(members)):
            add_to(slopes.shares, members[member] * WIDTH, of_shares)
        base_back(weights, gradient, context, candidates, of_scores)

    return policy, policy_back
