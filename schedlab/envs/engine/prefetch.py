"""Asking for memory ahead of its use. A batch of large states doesn't fit the processor's nearer caches."""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from schedlab.envs.arrays import Table
from schedlab.envs.engine.compilers import Values
from schedlab.envs.engine.simd import compiled_as

_INT = ir.IntType(32)
_TO_READ, _KEPT_CLOSE, _AS_DATA = _INT(0), _INT(3), _INT(1)


def _prefetch(context: BaseContext, builder: IRBuilder, signature: Signature, values: Values) -> Value:
    if not builder.module.triple.startswith("nvptx"):
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        index, byte = (context.cast(builder, values[at], signature.args[at], types.intp) for at in (1, 2))
        address = builder.gep(builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t), [byte])
        takes = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, takes, "llvm.prefetch.p0")
        builder.call(function, [address, _TO_READ, _KEPT_CLOSE, _AS_DATA])
    return context.get_dummy_value()


@compiled_as(lambda table, index, byte: types.none, _prefetch)
def prefetch(table: Table, index: int, byte: int) -> None:
    """The cache line with that byte of `table[index]`. It is only a hint, so any index is safe."""
