"""How plain functions become machine code."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import CompileResult
from numba.core.typing import Signature
from numba.extending import register_jitable

from schedlab.envs.engine.compilers import KernelCompiler, RuleCompiler
from schedlab.envs.engine.fingerprint import fingerprint

F = TypeVar("F", bound=Callable[..., object])

# What compiled code works on: numbers, arrays, records and tuples of them. Each kernel has its own.
Data = Any
# A rule that a factory makes, whose arguments its docstring gives.
Rule = Callable[..., Data]
# What one environment does in a kernel: `body(env, batch, arguments)`.
Body = Callable[[int, Data, Data], None]
# `kernel(first, last, batch, arguments)` runs a body for a range of environments.
Kernel = Callable[[int, int, Data, Data], None]

# Without reference counting (`_nrt`) a step is five times as fast, and a rule that allocates won't compile.
KERNEL_OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
RULE_OPTIONS = {"pipeline_class": RuleCompiler, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
NO_CACHE = "Compiled code can't be saved, so each start compiles anew. Name a folder in NUMBA_CACHE_DIR."


def rule(function: F) -> F:
    """Let compiled code call a function, on the CPU and under CUDA. It stays callable from Python.

    Calls are inlined, so a feature that a heuristic doesn't read is never computed.
    """
    return _register(function, forceinline=True)


def vectorised_rule(function: F) -> F:
    """A rule whose floating-point sums may be reordered, which SIMD instructions need."""
    return _register(function, forceinline=True, fastmath=True)


def checked_rule(function: F) -> F:
    """A rule in which an index past an array's end is an error, where others would write anywhere."""
    return _register(function, forceinline=True, boundscheck=True)


def view_rule(function: F) -> F:
    """A rule that returns a tuple of records. Numba can't return one, so it pastes the code in."""
    return _register(function, inline="always")


def _register(function: F, **options: bool | str) -> F:
    if not hasattr(function, "compile_options"):
        function.compile_options = options  # type: ignore[attr-defined]
        if function.__closure__ or function.__code__.co_filename == "<string>":
            # One factory's products share a name, so their symbols could clash when loaded from the cache.
            function.__qualname__ = f"{function.__name__}_{fingerprint(function)}"
        register_jitable(**RULE_OPTIONS, **options)(function)
    return function


@cache
def cpu_kernel(body: Body) -> Kernel:
    # Called instead, the body and all that it reaches would be optimised twice.
    pasted = numba.njit(inline="always")(body)

    def kernel(first: int, last: int, batch: Data, arguments: Data) -> None:
        # An index that can't be negative spares every array the check for one.
        for env in range(max(0, first), last):
            pasted(env, batch, arguments)

    kernel.__name__ = body.__name__
    return compile_cached(kernel)


def compile_cached(kernel: F, suffix: str = "", **options: bool) -> F:
    """Compiled on first use, cached on disk, and run without the GIL."""
    kernel.__qualname__ = f"{kernel.__name__}_{fingerprint(kernel)}{suffix}"
    compiled: Data = numba.njit(pipeline_class=KernelCompiler, **KERNEL_OPTIONS, **options)(kernel)
    cache_if_possible(compiled)
    # Numba's key has a pickle of the closure, which differs between processes. The name covers that.
    compiled._cache._index_key = lambda signature, codegen: (signature, codegen.magic_tuple())
    return cast(F, compiled)


def compiled_for(function: Callable[..., object], signature: Signature, **options: bool) -> CompileResult:
    """Compiled now. A file for each signature, as Numba can mix up those that are saved at once."""
    compiled: Data = compile_cached(function, f"_{zlib.crc32(str(signature).encode()):08x}", **options)
    compiled.compile(signature)
    return compiled.overloads[signature.args]


def cache_if_possible(compiled: Data) -> None:
    """A cache with no folder, or on a full disk, costs time and stops nothing."""
    try:
        compiled.enable_caching()
    except RuntimeError:
        warnings.warn(NO_CACHE, stacklevel=1)
        return
    load, save = compiled._cache.load_overload, compiled._cache.save_overload

    def load_or_forget(*overload: object) -> object:
        """What was saved names modules and classes, which may have moved. A user's do at every edit."""
        try:
            return load(*overload)
        except (ImportError, AttributeError):
            compiled._cache.flush()
            return None

    def save_or_warn(*overload: object) -> None:
        try:
            save(*overload)
        except OSError:
            warnings.warn(NO_CACHE, stacklevel=1)

    compiled._cache.load_overload, compiled._cache.save_overload = load_or_forget, save_or_warn


def defined(name: str, parameters: str, lines: Iterable[str], **known: Data) -> Rule:
    """The lines hold no text of a user's but checked names. `known` has the globals that they use."""
    namespace = {"__name__": __name__, **known}
    exec("\n    ".join([f"def {name}({parameters}):", *lines, "return"]), namespace)
    function: Rule = namespace[name]
    return function


def written_out(name: str, parameters: str, lines: Iterable[str], **known: Data) -> Rule:
    """A rule from a list of lines, since Numba can't loop over functions, or over a record's fields."""
    return rule(defined(name, parameters, lines, **known))
