"""A digest of everything that Numba would freeze into a function's machine code.

Numba's cache notices an edit only to the file of the outermost function. Naming each kernel after
this digest makes an edit to any function or constant that it reaches compile anew.
"""

import hashlib
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARIES = ("builtins", "math", "numba", "numpy")


def fingerprint(code: object) -> str:
    """Of a function, or of a tuple of them."""
    digest = hashlib.sha256()
    for part in _parts(code, (), {}):
        digest.update(part.encode() + b"\0")
    return digest.hexdigest()[:16]


def _parts(value: object, names: tuple[str, ...], seen: dict[object, int]) -> Iterator[str]:
    """`names` are those that the calling code mentions, any of which may be an attribute of `value`."""
    if hasattr(value, "py_func"):
        yield repr(sorted(getattr(value, "targetoptions", {}).items()))
        value = value.py_func
    elif not isinstance(value, FunctionType):
        value = getattr(value, "__wrapped__", value)  # An intrinsic's definition.
    if isinstance(value, FunctionType | ModuleType | type):
        key = (value, () if isinstance(value, FunctionType) else names)
        if key in seen:
            yield f"again {seen[key]}"
            return
        seen[key] = len(seen)
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if (home or "").partition(".")[0] in _LIBRARIES:
            yield f"{home}.{value.__name__}"
        elif isinstance(value, FunctionType):
            yield from _function_parts(value, seen)
        else:
            yield repr([getattr(value, name, None) for name in ("_fields", "_field_defaults")])
            yield from _members(vars(value), names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{getattr(value, '_fields', '')} {len(value)}"
        for item in value:
            yield from _parts(item, names, seen)
    else:
        yield repr(value).partition(" at 0x")[0]


def _function_parts(function: FunctionType, seen: dict[object, int]) -> Iterator[str]:
    blocks = list(_code_blocks(function.__code__))
    names = tuple(name for code in blocks for name in code.co_names)
    for code in blocks:
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        yield f"{code.co_code.hex()} {code.co_names} {code.co_varnames} {constants}"
    yield repr(getattr(function, "compile_options", None))
    captured = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield from _parts((captured, function.__defaults__), names, seen)
    yield from _members(function.__globals__, names, seen)


def _members(
    namespace: Mapping[str, object], names: tuple[str, ...], seen: dict[object, int]
) -> Iterator[str]:
    for name in dict.fromkeys(names):
        if name in namespace:
            yield from _parts(namespace[name], names, seen)


def _code_blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_blocks(constant)
