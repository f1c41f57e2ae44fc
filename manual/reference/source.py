"""Docstrings, including those that follow an assignment, which only the source holds."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any


def named(name: str) -> Any:
    """A `module` or a `module:NAME` under schedlab."""
    return resolve_name(f"schedlab.{name}" if ":" in name else f"schedlab.{name}:")


def doc(thing: object) -> str:
    """Its own, where it is text that gives a name under schedlab, or else the thing itself."""
    thing = named(thing) if isinstance(thing, str) else thing
    return inspect.cleandoc(thing.__doc__ or "")


def written(thing: Any) -> str:
    """A named tuple or a dataclass makes up a docstring where it has none."""
    is_made_up = inspect.isclass(thing) and doc(thing).startswith(f"{thing.__name__}(")
    return "" if is_made_up else doc(thing)


def details(thing: object) -> str:
    """What follows the summary, for a docstring whose first line speaks to those who read the code."""
    return doc(thing).partition("\n\n")[2]


def definition(thing: Any) -> ast.Module | ast.ClassDef | ast.FunctionDef:
    node: Any = _parsed(inspect.getmodule(thing))
    for name in getattr(thing, "__qualname__", "").split(".") if not inspect.ismodule(thing) else ():
        # The last of a name, as any before it are its overloads.
        node = [each for each in node.body if getattr(each, "name", None) == name][-1]
    return node  # type: ignore[no-any-return]


def own_bases(kind: type) -> list[type]:
    """It and those of its bases that schedlab's source defines, the most general first."""
    return [each for each in reversed(kind.__mro__) if _is_written(each)]


def attribute_docs(thing: Any) -> dict[str, str]:
    """Of a module, or of a class and its bases."""
    found = {}
    for owner in own_bases(thing) if inspect.isclass(thing) else [thing]:
        for statement, after in pairwise(definition(owner).body):
            match statement, after:
                case (
                    ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]),
                    ast.Expr(value=ast.Constant(value=str(text))),
                ):
                    found[name] = inspect.cleandoc(text)
    return found


def call(name: str, function: Callable[..., object], without: int = 0) -> str:
    """Its signature without types, and without so many of its first parameters."""
    parameters = list(inspect.signature(function).parameters.values())[without:]
    return name + str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


@cache
def _parsed(module: Any) -> ast.Module:
    return ast.parse(inspect.getsource(module))


def _is_written(kind: type) -> bool:
    if not kind.__module__.startswith("schedlab."):
        return False
    return any(getattr(each, "name", None) == kind.__name__ for each in _parsed(inspect.getmodule(kind)).body)
