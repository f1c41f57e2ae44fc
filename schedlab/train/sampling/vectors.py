"""A network's layers on SIMD vectors, forward and backward. In plain Python, a vector is an array.

A layer lies in a flat array as its bias, its matrix with a row an input, and that matrix transposed.
"""

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from schedlab.agents.layers import LEAK
from schedlab.envs.arrays import Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.compilers import Values
from schedlab.envs.engine.jit import rule

Vector = np.ndarray
_FUSED = ("contract",)


def _rows(builder: IRBuilder, array: Value, at: Value, skipped: int, like: Value, count: int) -> list[Value]:
    """Pointers to so many vectors, which begin `skipped` floats past `array[at]`."""
    firsts = (builder.add(at, at.type(skipped + row * like.count)) for row in range(count))
    return [builder.bitcast(builder.gep(array, [first]), like.as_pointer()) for first in firsts]


def _scaled_onto(builder: IRBuilder, factors: Value, index: int, vector: Value, addend: Value) -> Value:
    factor = simd.pick(builder, factors, [index] * vector.type.count)
    return builder.fadd(builder.fmul(factor, vector, flags=_FUSED), addend, flags=_FUSED)


def _product(builder: IRBuilder, factors: Value, rows: list[Value], addend: Value) -> Value:
    for index, row in enumerate(rows):
        addend = _scaled_onto(builder, factors, index, builder.load(row, align=4), addend)
    return addend


def _affine(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    weights, at, inputs, addend = values
    data = context.make_array(signature.args[0])(context, builder, weights).data
    bias, *rows = _rows(builder, data, at, 0, addend.type, 1 + inputs.type.count)
    return builder.fadd(addend, _product(builder, inputs, rows, builder.load(bias, align=4)))


@simd.compiled_as(lambda weights, at, inputs, addend: addend, _affine)
def affine(weights: Table, at: int, inputs: Vector, addend: Vector) -> Vector:
    """The layer's outputs, plus `addend`."""
    bias, *rows = weights[at:][: (1 + len(inputs)) * len(addend)].reshape(-1, len(addend))
    return np.asarray(addend + bias + inputs @ np.array(rows))


def _affine_back(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    weights, gradient = (
        context.make_array(signature.args[n])(context, builder, values[n]).data for n in (0, 1)
    )
    at, inputs, slopes = values[2:]
    count, outputs = inputs.type.count, slopes.type.count
    bias, *rows = _rows(builder, gradient, at, 0, slopes.type, 1 + count)
    builder.store(builder.fadd(builder.load(bias, align=4), slopes), bias, align=4)
    for index, row in enumerate(rows):
        builder.store(_scaled_onto(builder, inputs, index, slopes, builder.load(row, align=4)), row, align=4)
    columns = _rows(builder, weights, at, (1 + count) * outputs, inputs.type, outputs)
    return _product(builder, slopes, columns, ir.Constant(inputs.type, None))


@simd.compiled_as(lambda weights, gradient, at, inputs, slopes: inputs, _affine_back)
def affine_back(weights: Table, gradient: Table, at: int, inputs: Vector, slopes: Vector) -> Vector:
    """From the slopes of the layer's outputs: add to its gradient, and return the slopes of its inputs."""
    end = at + (1 + len(inputs)) * len(slopes)
    gradient[at:end] += np.outer(np.append(1, inputs), slopes).ravel()
    return np.asarray(slopes @ weights[end:][: len(inputs) * len(slopes)].reshape(len(slopes), -1))


def _leaked(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    units, vector = values
    is_active = builder.fcmp_ordered(">", units, ir.Constant(units.type, None))
    leak = ir.Constant(units.type, [LEAK] * units.type.count)
    return builder.select(is_active, vector, builder.fmul(vector, leak))


@simd.compiled_as(lambda units, vector: vector, _leaked)
def leaked(units: Vector, vector: Vector) -> Vector:
    """Times the leaky ReLU's slope at `units`."""
    return np.where(units > 0, vector, LEAK * vector)


def _call(builder: IRBuilder, name: str, *vectors: Value) -> Value:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f32")
    return builder.call(function, vectors)


def _hypotenuse(builder: IRBuilder, vector: Value) -> Value:
    ones = ir.Constant(vector.type, [1.0] * vector.type.count)
    return _call(builder, "sqrt", builder.fadd(builder.fmul(vector, vector), ones))


def _asinh(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    (vector,) = values
    size = _call(builder, "log", builder.fadd(_call(builder, "fabs", vector), _hypotenuse(builder, vector)))
    return _call(builder, "copysign", size, vector)


@simd.compiled_as(lambda vector: vector, _asinh)
def asinh(vector: Vector) -> Vector:
    return np.asarray(np.arcsinh(vector))


def _asinh_back(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    return builder.fdiv(values[1], _hypotenuse(builder, values[0]))


@simd.compiled_as(lambda inputs, slopes: slopes, _asinh_back)
def asinh_back(inputs: Vector, slopes: Vector) -> Vector:
    return np.asarray(slopes / np.hypot(inputs, 1))


@rule
def leaky(units: Vector) -> Vector:
    return leaked(units, units)


@rule
def plus(one: Vector, other: Vector) -> Vector:
    return simd.multiply_add(1, one, other)


@rule
def add_to(array: Table, at: int, vector: Vector) -> None:
    simd.store(array, at, plus(simd.load(array, at, vector), vector))
