"""Atomic operations on an array's first item, which Numba has only under CUDA. They return its old value."""

from typing import Any

from numba.extending import intrinsic


def _changing(operation: str) -> Any:
    def change(typing_context: Any, counter: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = context.make_array(counter)(context, builder, values[0]).data
            return builder.atomic_rmw(operation, pointer, values[1], "seq_cst")

        return counter.dtype(counter, counter.dtype), generate

    return intrinsic(change)


def _read(typing_context: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(pointer, "acquire", counter.dtype.bitwidth // 8)

    return counter.dtype(counter), generate


add, raise_to, read = _changing("add"), _changing("max"), intrinsic(_read)
