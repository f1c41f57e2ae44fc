"""On the CPU, a world's kernels call a policy through its address, so that all policies share them.

A policy is compiled by itself, with only the features that it reads. It gets the batch and its own arrays
through pointers, and so loads only the arrays that it uses.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Context, Signature

from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.compilers import Typed, Values, intrinsic
from schedlab.envs.engine.failures import short_compile_errors
from schedlab.envs.engine.jit import Data, compiled_for, rule
from schedlab.envs.engine.kernels import Choose, Chooser
from schedlab.envs.rules import View

# By a key that is quick to find. A batch's type takes a millisecond to work out, and long even to hash.
_TYPES: dict[bytes, types.Type] = {}


class _Linked(Chooser):
    source: tuple[Chooser, AnyState]
    """What its pointers point into, kept alive."""


def by_address(chooser: Chooser, view: View, batch: AnyState) -> Chooser:
    """One that chooses the same in that batch, and whose rule is the same for all policies."""
    if isinstance(chooser, _Linked):
        return chooser
    with short_compile_errors():
        keys = _type_key(batch), _type_key(chooser.data)
        copies = map(_in_memory, (batch, chooser.data), keys)
        linked = _Linked(_choose_by_address, (_address(chooser.choose, view, *keys), *copies))
    linked.source = chooser, batch
    return linked


@rule
def _choose_by_address(state: AnyState, env: int, policy: tuple[int, np.ndarray, np.ndarray]) -> int:
    address, batch, data = policy
    return int(_call(address, env, batch.ctypes.data, data.ctypes.data))


@cache
def _address(choose: Choose, view: View, batch_key: bytes, data_key: bytes) -> int:
    def policy(env: int, batch: object, data: object) -> int:
        unsigned = max(0, env)  # It spares every array the check for a negative index.
        return choose(view(_load(batch), unsigned), unsigned, _load(data))

    signature = types.int64(types.int64, types.CPointer(_TYPES[batch_key]), types.CPointer(_TYPES[data_key]))
    compiled = compiled_for(policy, signature, no_cpython_wrapper=True)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _type_key(value: Data) -> bytes:
    key: bytes = compute_fingerprint(value)
    if key not in _TYPES:
        _TYPES[key] = numba.typeof(value)
    return key


def _in_memory(value: object, key: bytes) -> np.ndarray:
    """As compiled code holds it. Its arrays aren't copied, so it must outlive the result."""
    size, write = _writer(key)
    memory = np.empty(size, np.uint8)
    write(value, memory.ctypes.data)
    return memory


@cache
def _writer(key: bytes) -> tuple[int, Callable[[object, int], None]]:
    def lay_out(value: object, address: int) -> None:
        _store(value, address)

    value_type, context = _TYPES[key], cpu_target.target_context
    size = context.get_abi_sizeof(context.get_value_type(value_type))
    return size, compiled_for(lay_out, types.none(value_type, types.uintp)).entry_point


@intrinsic
def _store(typing: Context, value: types.Type, address: types.Type) -> Typed:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Values) -> ir.Value:
        builder.store(given[0], builder.inttoptr(given[1], given[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, address), generate


@intrinsic
def _load(typing: Context, pointer: types.CPointer) -> Typed:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Values) -> ir.Value:
        return builder.load(builder.bitcast(given[0], context.get_value_type(pointer.dtype).as_pointer()))

    return pointer.dtype(pointer), generate


@intrinsic
def _call(
    typing: Context, address: types.Type, env: types.Type, batch: types.Type, data: types.Type
) -> Typed:
    """By Numba's own convention, so that what the policy raises is raised here."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Values) -> ir.Value:
        convention, takes = context.call_conv, (types.int64, types.voidptr, types.voidptr)
        function = builder.inttoptr(given[0], convention.get_function_type(types.int64, takes).as_pointer())
        arguments = [given[1], *(builder.inttoptr(each, cgutils.voidptr_t) for each in given[2:])]
        status, index = convention.call_function(builder, function, types.int64, takes, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return index

    return types.int64(types.int64, types.int64, types.uintp, types.uintp), generate
