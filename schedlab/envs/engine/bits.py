"""Testing many words at once, with a bit for each answer. Numba won't vectorise a search by itself."""

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from schedlab.envs.arrays import Table
from schedlab.envs.engine.compilers import Values
from schedlab.envs.engine.simd import compiled_as, pick

WORDS = 32
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS)


def _matching(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    first, *numbers = (
        context.cast(builder, values[at], signature.args[at], types.int64) for at in range(1, 5)
    )
    words = builder.load(builder.bitcast(builder.gep(data, [first]), _VECTOR.as_pointer()), align=8)
    less, mask, wanted = (
        pick(builder, builder.insert_element(words, each, _WORD(0)), [0] * WORDS) for each in numbers
    )
    answers = builder.icmp_unsigned("==", builder.and_(builder.sub(words, less), mask), wanted)
    return builder.zext(builder.bitcast(answers, ir.IntType(WORDS)), _WORD)


def _of_words(words: types.Array, first: object, less: object, mask: object, wanted: object) -> object:
    return types.int64 if (words.dtype, words.ndim, words.layout) == (types.int64, 1, "C") else None


@compiled_as(_of_words, _matching)
def matching(words: Table, first: int, less: int, mask: int, wanted: int) -> int:
    """A bit for each of `WORDS` words from `first` on: whether `(word - less) & mask` is `wanted`."""
    return sum(1 << int(at) for at in np.flatnonzero((words[first : first + WORDS] - less) & mask == wanted))


def _lowest_bit(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    return builder.cttz(values[0], ir.IntType(1)(1))


@compiled_as(lambda bits: types.int64 if bits == types.int64 else None, _lowest_bit)
def lowest_bit(bits: int) -> int:
    """Its place. There must be one."""
    return (bits & -bits).bit_length() - 1
