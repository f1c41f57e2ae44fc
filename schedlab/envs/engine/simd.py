"""A few floats that compiled code keeps in registers and works on together. In plain Python, an array.

Numba vectorises only loops, and one over a network's 16 units spends more on set-up than on arithmetic.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from schedlab.envs.engine.fingerprint import fingerprint

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_MAY_FUSE = ("contract",)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


def _compiled_as(typer: Callable[..., Any], generate: Callable[..., Any]) -> Callable[[Any], Any]:
    """`typer` gives the result's type from the arguments', and `generate` writes the LLVM code."""

    def register(function: Any) -> Any:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)
        function.compile_options = fingerprint(generate)
        return function

    return register


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(lanes).as_pointer())


def _pick(builder: Any, lanes: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_INDEX, len(indices)), indices))


def _is_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.ndim == 1 and array.layout == "C")


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values, signature.return_type), align=4)


@_compiled_as(lambda array, at, like: like if _is_floats(array) else None, _load)
def load(array: Any, at: int, like: Any) -> Any:
    """As many as `like` has, from `array[at]` on."""
    return array[at : at + len(like)].copy()


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values, signature.args[2]), align=4)
    return context.get_dummy_value()


@_compiled_as(lambda array, at, lanes: types.none if _is_floats(array) else None, _store)
def store(array: Any, at: int, lanes: Any) -> None:
    array[at : at + len(lanes)] = lanes


def _zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.Constant(context.get_value_type(signature.return_type), None)


@_compiled_as(lambda count: Lanes(count.literal_value) if hasattr(count, "literal_value") else None, _zeros)
def zeros(count: int) -> Any:
    """`count` must be a constant."""
    return np.zeros(count, np.float32)


def _multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    factor, lanes, addend = values
    if not isinstance(signature.args[0], Lanes):
        number = context.cast(builder, factor, signature.args[0], types.float32)
        factor = _pick(builder, builder.insert_element(lanes, number, _INDEX(0)), [0] * lanes.type.count)
    return builder.fadd(builder.fmul(factor, lanes, flags=_MAY_FUSE), addend, flags=_MAY_FUSE)


@_compiled_as(lambda factor, lanes, addend: lanes, _multiply_add)
def multiply_add(factor: Any, lanes: Any, addend: Any) -> Any:
    """`factor` is a number, or lanes too."""
    return np.float32(factor) * lanes + addend


def _where_active(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    units, lanes = values
    floor = ir.Constant(units.type, [-np.inf] + [0.0] * (units.type.count - 1))
    return builder.select(builder.fcmp_ordered(">", units, floor), lanes, ir.Constant(units.type, None))


@_compiled_as(lambda units, lanes: lanes, _where_active)
def where_active(units: Any, lanes: Any) -> Any:
    """Zeros in place of those whose unit isn't above 0. The first unit is always active."""
    return lanes * ((units > 0) | (np.arange(len(units)) == 0))


def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (lanes,) = values
    while (count := lanes.type.count) % 2 == 0:
        halves = (_pick(builder, lanes, list(range(first, first + count // 2))) for first in (0, count // 2))
        lanes = builder.fadd(*halves)
    result = builder.extract_element(lanes, _INDEX(0))
    for index in range(1, count):
        result = builder.fadd(result, builder.extract_element(lanes, _INDEX(index)))
    return result


@_compiled_as(lambda lanes: types.float32, _total)
def total(lanes: Any) -> Any:
    return lanes.sum()
