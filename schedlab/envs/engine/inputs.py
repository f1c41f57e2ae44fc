"""Turning features into a network's inputs, inside compiled code."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine.jit import Rule, rule, vectorised_rule, written_out
from schedlab.envs.kinds import STOP, Feature, Kind

_ONE = np.float32(1)
_SQRT_HALF_BITS = 0x3F3504F3
_C1, _C3, _C5, _C7 = (np.float32(2 / np.log(2) / power) for power in (1, 3, 5, 7))


@vectorised_rule
def squash(values: Table) -> None:
    """sign(x) log2(1 + |x|) in place. A series, as calls to libm aren't vectorised and dominate a step."""
    for index in range(len(values)):
        value = values[index]
        bits = np.float32(_ONE + abs(value)).view(np.int32)
        exponent = np.int32(bits - _SQRT_HALF_BITS) >> 23
        mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
        ratio = (mantissa - _ONE) / (mantissa + _ONE)
        square = ratio * ratio
        log = np.float32(np.int32(exponent)) + ratio * (_C1 + square * (_C3 + square * (_C5 + square * _C7)))
        values[index] = log if value >= 0 else -log


def scaled_copy(features: Iterable[Feature], offset: int) -> Rule:
    """`copy(values, row)`, written out line by line: a loop over a tuple compiles to a jump per item."""
    lines = [
        f"row[{offset + at}] = values[{at}] * {1 / (feature.scale or 1)}"
        for at, feature in enumerate(features)
    ]
    return written_out("copy", "values, row", lines)


@cache
def candidate_writer(kind: Kind, width: int) -> Callable[[AnyState, int, int, Table], None]:
    """`write(state, first, count, out)` fills the flat `out` with rows of `width` inputs, one a candidate."""
    describe = kind.describe
    inputs = len(kind.candidate_inputs)
    copy = scaled_copy(list(kind.candidate_inputs.values())[1:], offset=1)

    @rule
    def write_candidates(state: AnyState, first: int, count: int, out: Table) -> None:
        for index in range(count):
            candidate = state.legal[first + index]
            row = out[index * width : (index + 1) * width]
            if candidate <= STOP:
                for column in range(width):
                    row[column] = 0
                row[0] = 1
                continue
            row[0] = 0
            copy(describe(state, candidate), row)
            for column in range(inputs, width):
                row[column] = 0
        squash(out[: count * width])

    return write_candidates


@cache
def context_writer(kind: Kind) -> Callable[[AnyState, Table], None]:
    """`write(state, out)` fills `out` with the context's inputs, and zeros after them."""
    survey = kind.survey
    inputs = len(kind.context_inputs)
    copy = scaled_copy(kind.context_inputs.values(), offset=0)

    @rule
    def write_context(state: AnyState, out: Table) -> None:
        copy(survey(state), out)
        for column in range(inputs, len(out)):
            out[column] = 0
        squash(out)

    return write_context
