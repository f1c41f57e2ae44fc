"""Numba optimises each function together with all that it calls, and makes machine code of it.

For a rule both are wasted, since it only ever runs inlined in a kernel, where both are done again.
"""

from collections.abc import Callable

from llvmlite import binding, ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import PassManager
from numba.core.datamodel import DataModelManager, default_manager, models
from numba.core.typing import Signature

from schedlab.progress import doing

Values = list[ir.Value]
# It writes the LLVM code of an operation that Numba's Python lacks, given the values of its arguments.
Generate = Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]
# What such an intrinsic gives for its arguments' types.
Typed = tuple[Signature, Generate]
intrinsic: Callable[[Callable[..., Typed]], Callable[..., int]] = extending.intrinsic

_ENVIRONMENT = "_ZN08NumbaEnv"


class _RuleLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Each function is still simplified by itself. Without that, `pods` plays a fifth slower."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Only the variable is loaded in which Numba keeps the function's environment, as `print` needs."""
        names = (variable.name for variable in self._final_module.global_variables)
        own = next(name for name in names if name.startswith(_ENVIRONMENT))
        self.codegen._add_module(binding.parse_assembly(f'@"{own}" = common global ptr null'))
        self._finalize_specific()
        self._finalized = True


class _WholeTuple(models.TupleModel):  # type: ignore[misc]
    """As one argument. Numba would take a state apart into hundreds of numbers at every call."""

    def get_argument_type(self) -> ir.Type:
        return self.get_value_type()

    def as_argument(self, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        return value

    from_argument = as_argument


def _tuple_model(manager: DataModelManager, kind: types.NamedTuple) -> models.TupleModel:
    """Only for worlds' states, and only on the CPU."""
    is_state = manager is default_manager and {"turn", "legal"} <= set(kind.fields)
    return (_WholeTuple if is_state else models.TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _tuple_model)


class RuleCompiler(Compiler):  # type: ignore[misc]
    """It leaves a rule as LLVM code, for kernels to link."""

    def define_pipelines(self) -> list[PassManager]:
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        pipelines: list[PassManager] = super().define_pipelines()
        return pipelines


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's own, but it says what it is doing."""

    def compile_extra(self, function: Callable[..., object]) -> CompileResult:
        with doing(f"Compiling the {function.__name__} kernel, which later runs reuse"):
            return super().compile_extra(function)
