"""SIMD vectors: a few floats that compiled code keeps in registers. In plain Python, an array.

Numba vectorises only loops, and one over a network's 16 units spends more on set-up than on arithmetic.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

from schedlab.envs.arrays import Table
from schedlab.envs.engine.compilers import Generate, Values
from schedlab.envs.engine.fingerprint import fingerprint
from schedlab.envs.engine.jit import Data, F

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_MAY_FUSE = ("contract",)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Vector({count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: object, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.count))


def compiled_as(typer: Callable[..., types.Type | None], generate: Generate) -> Callable[[F], F]:
    """`typer` gives the result's type from the arguments', and `generate` writes the LLVM code."""

    def register(function: F) -> F:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)
        vars(function)["compile_options"] = fingerprint(generate)
        return function

    return register


def _address(
    context: BaseContext, builder: IRBuilder, signature: Signature, values: Values, kind: Vector
) -> Value:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(kind).as_pointer())


def pick(builder: IRBuilder, vector: Value, indices: list[int]) -> Value:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(indices)), indices))


def _is_floats(array: types.Array) -> bool:
    return bool(array.dtype == types.float32 and array.ndim == 1 and array.layout == "C")


def _load(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    return builder.load(_address(context, builder, signature, values, signature.return_type), align=4)


@compiled_as(lambda array, at, like: like if _is_floats(array) else None, _load)
def load(array: Table, at: int, like: Table) -> Table:
    """As many as `like` has, from `array[at]` on."""
    return array[at : at + len(like)].copy()


def _store(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    builder.store(values[2], _address(context, builder, signature, values, signature.args[2]), align=4)
    return context.get_dummy_value()


@compiled_as(lambda array, at, vector: types.none if _is_floats(array) else None, _store)
def store(array: Table, at: int, vector: Table) -> None:
    array[at : at + len(vector)] = vector


def _zeros(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    return ir.Constant(context.get_value_type(signature.return_type), None)


@compiled_as(lambda count: Vector(count.literal_value) if hasattr(count, "literal_value") else None, _zeros)
def zeros(count: int) -> Table:
    """`count` must be a constant."""
    return np.zeros(count, np.float32)


def _multiply_add(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    factor, vector, addend = values
    if not isinstance(signature.args[0], Vector):
        number = context.cast(builder, factor, signature.args[0], types.float32)
        factor = pick(builder, builder.insert_element(vector, number, _INDEX(0)), [0] * vector.type.count)
    return builder.fadd(builder.fmul(factor, vector, flags=_MAY_FUSE), addend, flags=_MAY_FUSE)


@compiled_as(lambda factor, vector, addend: vector, _multiply_add)
def multiply_add(factor: Data, vector: Table, addend: Table) -> Table:
    """`factor` is a number, or a vector too."""
    return np.asarray(np.float32(factor) * vector + addend)


def _where_active(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    units, vector = values
    floor = ir.Constant(units.type, [-np.inf] + [0.0] * (units.type.count - 1))
    return builder.select(builder.fcmp_ordered(">", units, floor), vector, ir.Constant(units.type, None))


@compiled_as(lambda units, vector: vector, _where_active)
def where_active(units: Table, vector: Table) -> Table:
    """Zeros in place of those whose unit isn't above 0. The first unit is always active."""
    return np.asarray(vector * ((units > 0) | (np.arange(len(units)) == 0)))


def _total(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    (vector,) = values
    while (count := vector.type.count) % 2 == 0:
        halves = (pick(builder, vector, list(range(first, first + count // 2))) for first in (0, count // 2))
        vector = builder.fadd(*halves)
    result = builder.extract_element(vector, _INDEX(0))
    for index in range(1, count):
        result = builder.fadd(result, builder.extract_element(vector, _INDEX(index)))
    return result


@compiled_as(lambda vector: types.float32, _total)
def total(vector: Table) -> np.float32:
    return np.float32(vector.sum())
