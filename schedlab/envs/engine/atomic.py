"""Atomic operations on an array's first item, which Numba has only under CUDA. They return its old value."""

from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature

from schedlab.envs.engine.compilers import Typed, Values, intrinsic
from schedlab.envs.engine.jit import Rule


def _changing(operation: str) -> Rule:
    def change(typing_context: Context, counter: types.Array, value: types.Type) -> Typed:
        def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
            pointer = context.make_array(counter)(context, builder, values[0]).data
            return builder.atomic_rmw(operation, pointer, values[1], "seq_cst")

        return counter.dtype(counter, counter.dtype), generate

    return intrinsic(change)


def _read(typing_context: Context, counter: types.Array) -> Typed:
    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(pointer, "acquire", counter.dtype.bitwidth // 8)

    return counter.dtype(counter), generate


add, raise_to, read = _changing("add"), _changing("max"), intrinsic(_read)
