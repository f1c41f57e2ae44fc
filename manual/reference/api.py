"""The names of `schedlab` and `schedlab.worlds`, and the Gymnasium environments."""

import ast
import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import schedlab
from manual.reference.declarations import help_of
from manual.reference.markdown import Blocks, code, definitions, sentence, table
from manual.reference.source import attribute_docs, call, definition, doc, named, own_bases, written
from schedlab import worlds
from schedlab.cli.parsing import flags_of
from schedlab.envs.registry import OWN_ENV_ID, RULE_SETS

# What the calls return, or are given.
RESULTS = (
    "train.training:Training",
    "eval.comparison:Comparison",
    "eval.replaying:Replay",
    "train.sweep.sweeping:Sweep",
    "train.sweep.sweeping:Winner",
    "eval.explain.explaining:Explanation",
    "deploy.portable:PortablePolicy",
    "envs.observing.decision:Decision",
)
WIDTH = 80


def page() -> Blocks:
    yield "# Python API"
    yield (
        "These names are the public API, with the Gymnasium ids and the flags. Other modules may change. "
        "A call's `options` are [its command's flags](commands.md), with `_` for `-`. A `PolicyLike` is "
        "what `compare` takes as a POLICY, or a scoring function, a run or a model of Stable-Baselines3."
    )
    public = {name: getattr(schedlab, name) for name in vars(schedlab)["_names"]}
    yield "## Functions"
    for name, thing in public.items():
        yield from () if inspect.isclass(thing) else _entry(f"schedlab.{name}", thing)
    yield "## What they return"
    for thing in map(named, RESULTS):
        yield from (f"### {thing.__name__}", written(thing), _members(thing))
    yield "## Classes"
    for name, thing in public.items():
        yield from _entry(f"schedlab.{name}", thing) if inspect.isclass(thing) else ()
    yield from _gymnasium()
    yield from ("## schedlab.worlds", doc(worlds))
    for name in worlds.__all__:
        yield from _entry(f"schedlab.worlds.{name}", getattr(worlds, name))


def _gymnasium() -> Blocks:
    environment = named("envs.gym_env:SchedulingEnv")
    yield "## Gymnasium"
    rows = [(code(each.env_id), sentence(each.summary)) for each in RULE_SETS.values()]
    yield table(("id", "schedules"), [*rows, (code(OWN_ENV_ID), "Any world, given as `world=`.")])
    yield doc(environment)
    options = flags_of(named("envs.padding:EnvOptions"))
    yield table(("`EnvOptions`", "meaning"), ((code(each.name), help_of(each)) for each in options))
    yield _members(environment)


def _entry(name: str, thing: Any) -> Blocks:
    short = name.rpartition(".")[2]
    yield f"### {short}"
    if isinstance(thing, int):
        yield from (f"```python\n{name} = {thing}\n```", attribute_docs(named("envs.kinds")).get(short, ""))
        return
    is_called = not inspect.isclass(thing) or "__init__" in vars(thing) or "_fields" in vars(thing)
    yield f"```python\n{_signature(name, thing) if is_called else f'class {name}'}\n```"
    yield written(thing)
    if inspect.isclass(thing):
        yield _members(thing)


def _signature(name: str, thing: Any) -> str:
    """With the types as the source names them, which is shorter than what they stand for."""
    node = definition(thing.__init__ if inspect.isclass(thing) and _has_init(thing) else thing)
    types = {
        each.arg: ast.unparse(each.annotation)
        for each in (ast.walk(node.args) if isinstance(node, ast.FunctionDef) else ())
        if isinstance(each, ast.arg) and each.annotation
    }
    parameters = [
        each.replace(annotation=_Text(types[key]) if key in types else each.empty, default=_default(each))
        for key, each in inspect.signature(thing).parameters.items()
    ]
    listed = [str(each) for each in parameters]
    kinds = [each.kind for each in parameters]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        listed.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    if positional := kinds.count(inspect.Parameter.POSITIONAL_ONLY):
        listed.insert(positional, "/")
    returns = getattr(node, "returns", None) if inspect.isfunction(thing) else None
    return _wrapped(name, listed, f" -> {ast.unparse(returns)}".replace("'", "") if returns else "")


class _Text(str):
    """Shown in a signature as it is."""

    def __repr__(self) -> str:
        return self.replace("'", '"')


def _default(parameter: inspect.Parameter) -> object:
    value = parameter.default
    is_plain = value == () or isinstance(value, str | int | float | None)
    return value if value is parameter.empty else _Text(repr(value) if is_plain else "...")


def _has_init(kind: type) -> bool:
    return any(getattr(each, "name", None) == "__init__" for each in definition(kind).body)


def _wrapped(name: str, parameters: list[str], returned: str) -> str:
    line = f"{name}({', '.join(parameters)}){returned}"
    lines = "".join(f"    {each},\n" for each in parameters)
    return line if len(line) <= WIDTH else f"{name}(\n{lines}){returned}"


def _members(kind: type) -> str:
    """Those without a docstring speak for themselves in the signature, or are no business of a user's."""
    declared = (each for base in own_bases(kind) for each in _declared(base))
    rows = {name: (shown, text) for name, shown, text in declared if text and not name.startswith("_")}
    return definitions(rows.values())


def _declared(kind: type) -> Iterator[tuple[str, str, str]]:
    """Each member's name, how it is written, and its docstring."""
    yield from ((name, name, text) for name, text in attribute_docs(kind).items())
    for method in definition(kind).body:
        if isinstance(method, ast.FunctionDef):
            name, member = method.name, vars(kind)[method.name]
            is_value = isinstance(member, property | cached_property)
            shown = name if is_value else call(name, getattr(kind, name), inspect.isfunction(member))
            yield name, shown, (ast.get_docstring(method) or "")
