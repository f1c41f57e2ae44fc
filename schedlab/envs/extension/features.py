"""A user's features. They are worked out from the world's own, so none can read the future."""

import inspect
import keyword
import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from schedlab import plugins
from schedlab.code_digest import EVERYTHING
from schedlab.envs.engine.jit import Rule, rule, written_out
from schedlab.envs.kinds import STOP, Feature, Kind, declared_features
from schedlab.errors import SchedlabError, unknown_name

# By `over`: what it begins as, and how a further `value` joins the `total`.
REDUCTIONS = {
    "sum": ("0.0", "total + value"),
    "mean": ("0.0", "total + value"),
    "min": ("math.inf", "min(total, value)"),
    "max": ("-math.inf", "max(total, value)"),
}
LARGEST = 1e30


@dataclass(frozen=True)
class OwnFeature:
    name: str
    declared: Feature
    function: Callable[..., float]
    of: str | None
    over: str | None

    @cached_property
    def digest(self) -> str:
        """Of the code that it depends on. One that a factory made may depend on all of its file."""
        is_named = self.function.__globals__.get(self.name) is self
        return plugins.digest(f"{self.function.__code__.co_filename}:{self.name if is_named else EVERYTHING}")

    def belongs_to(self, kinds: Sequence[Kind]) -> str:
        """The name of its record, as the docs' tables have it."""
        known = {_name_of(record) for kind in kinds for record in (kind.candidate, kind.context)}
        if (name := (self.of or _name_of(kinds[0].candidate)).lower()) not in known:
            raise unknown_name(f"`of` in the feature {self.name}:", name, sorted(known))
        return name


def feature(
    unit: str,
    scale: float | None = 1,
    *,
    of: str | None = None,
    over: Literal["sum", "mean", "min", "max"] | None = None,
) -> Callable[[Callable[..., float]], OwnFeature]:
    """Make a feature of `function(candidate, context)`, whose docstring is its meaning.

    Networks read it on a logarithmic scale, on which `scale` is 1. `of` names its record, which by default
    is the first decision's candidate. One of a context is `function(context)`. With `over`, a last argument
    is each of the decision's candidates in turn, and the results are combined.
    """
    if not isinstance(unit, str):
        raise SchedlabError('give a feature its unit and scale, as in @feature("s", 60).')
    if not (scale is None or (isinstance(scale, int | float) and 1 / LARGEST < scale < LARGEST)):
        raise SchedlabError(f"a feature's scale must be a number above 0, or None, not {scale!r}.")
    if over not in (None, *REDUCTIONS):
        raise unknown_name("`over` of a feature:", str(over), REDUCTIONS)

    def declare(function: Callable[..., float]) -> OwnFeature:
        function = getattr(function, "py_func", function)
        name = function.__name__
        if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_") or name == "stop":
            raise SchedlabError(f"a feature can't be called {name}. Give its function a plain name.")
        meaning = " ".join((inspect.getdoc(function) or "").split())
        return OwnFeature(name, Feature(unit, scale, meaning), rule(function), of, over)

    return declare


class StoredFeatures(msgspec.Struct):
    """A `Shown` as a checkpoint keeps it, which names no file."""

    added: dict[str, str] = {}
    """Each one's digest, by name."""
    hidden: list[str] = []


class Shown(NamedTuple):
    """How the features that a policy sees differ from the world's own."""

    added: tuple[OwnFeature, ...] = ()
    hidden: frozenset[str] = frozenset()
    """From networks. Heuristics still read them."""

    def in_kinds(self, kinds: Sequence[Kind]) -> tuple[Kind, ...]:
        """Whatever these kinds were shown with before."""
        return _kinds(tuple(kind.as_built for kind in kinds), self)

    def stored(self) -> StoredFeatures:
        return StoredFeatures({each.name: each.digest for each in self.added}, sorted(self.hidden))

    def as_trained(self, stored: StoredFeatures, policy: object) -> "Shown":
        """Those of its features that a policy was trained with."""
        known = {each.name: each for each in self.added}
        for name, digest in stored.added.items():
            if name not in known:
                raise SchedlabError(
                    f"{policy} was trained with your feature {name!r:.60}, and never runs code by itself. "
                    "Give an Extension that has it, with --extend FILE.py:NAME (in Python, extend=...)."
                )
            if known[name].digest != digest:
                raise SchedlabError(
                    f"{policy} was trained with other code for the feature {name} than --extend now has. "
                    "Name a copy of the file as it was, or train it again."
                )
        return Shown(tuple(known[name] for name in stored.added), frozenset(stored.hidden))


@cache
def _kinds(kinds: tuple[Kind, ...], shown: Shown) -> tuple[Kind, ...]:
    known = {name for kind in kinds for name in kind.candidate_inputs | kind.context_inputs} - {"stop"}
    for name in sorted(shown.hidden - known - {each.name for each in shown.added}):
        raise unknown_name("feature in `without`:", name, sorted(known))
    homes = {each: each.belongs_to(kinds) for each in shown.added}

    def of(record: type) -> list[OwnFeature]:
        return [each for each in shown.added if homes[each] == _name_of(record)]

    return tuple(_kind(kind, of(kind.candidate), of(kind.context), shown.hidden) for kind in kinds)


def _kind(
    kind: Kind, of_candidate: list[OwnFeature], of_context: list[OwnFeature], hidden: frozenset[str]
) -> Kind:
    changes: dict[str, object] = {}
    if of_candidate or not hidden.isdisjoint(kind.candidate._fields):
        record = _record(kind.candidate, of_candidate, hidden)
        lines = ["own = describe(state, candidate)", "context = survey(state)"]
        describe = _rule(kind, record, of_candidate, "state, candidate", lines, ("own", "context"))
        changes |= {"candidate": record, "describe": describe}
    if of_context or not hidden.isdisjoint(kind.context._fields):
        record = _record(kind.context, of_context, hidden)
        survey = _rule(kind, record, of_context, "state", ["own = survey(state)"], ("own",))
        changes |= {"context": record, "survey": survey}
    return replace(kind, extends=kind, **changes) if changes else kind  # type: ignore[arg-type]


def _record(built: type, added: Sequence[OwnFeature], hidden: frozenset[str]) -> type:
    features = declared_features(built)
    for each in added:
        if each.name in features:
            raise SchedlabError(f"a {_name_of(built)} already has a feature {each.name}. Rename yours.")
        features[each.name] = each.declared
    features |= {name: features[name]._replace(scale=None) for name in hidden.intersection(features)}
    names = sorted(features, key=lambda name: features[name].scale is None)
    record = namedtuple(built.__name__, names)  # type: ignore[misc]
    record.__annotations__ = {name: Annotated[float, features[name]] for name in names}
    return record


def _rule(
    kind: Kind,
    record: type,
    added: Sequence[OwnFeature],
    parameters: str,
    first_lines: list[str],
    given: tuple[str, ...],
) -> Rule:
    """The `first_lines` find what the functions are `given`, of which `own` holds the world's features."""
    values = {name: f"own.{name}" for name in declared_features(record)}
    known = {"describe": kind.describe, "survey": kind.survey, "Record": record}
    for index, each in enumerate(added):
        _require_arguments(each, kind, len(given))
        known[f"feature_{index}"] = _checked(each, kind.describe, given)
        values[each.name] = f"feature_{index}(state, {', '.join(given)})"
    return written_out(
        "extended", parameters, [*first_lines, f"return Record({', '.join(values.values())})"], **known
    )


def _checked(own: OwnFeature, describe: Rule, given: tuple[str, ...]) -> Rule:
    """A NaN would make a network take the first candidate, and nobody would know."""
    arguments = ", ".join(given)
    lines = [f"total = np.float64(function({arguments}))"]
    if own.over:
        first, joined = REDUCTIONS[own.over]
        lines = [
            f"total, count = {first}, 0",
            "for other in state.legal[: state.turn.choices]:",
            f"    if other != {STOP}:",
            f"        value = np.float64(function({arguments}, describe(state, other)))",
            f"        total, count = {joined} if value == value else value, count + 1",
            f"total = total{' / count' if own.over == 'mean' else ''} if count else 0.0",
        ]
    lines += [f"if not abs(total) < {LARGEST}:", "    raise SchedlabError(message)", "return total"]
    message = f"your feature {own.name} gave NaN or infinity, as dividing by 0 or the logarithm of 0 does."
    known = {"function": own.function, "describe": describe, "np": np, "math": math}
    return written_out(
        "own", f"state, {arguments}", lines, SchedlabError=SchedlabError, message=message, **known
    )


def _require_arguments(own: OwnFeature, kind: Kind, count: int) -> None:
    names = [_name_of(kind.candidate), _name_of(kind.context)][-count:] + ["other"] * bool(own.over)
    try:
        inspect.signature(own.function).bind(*names)
    except TypeError:
        raise SchedlabError(f"your feature must be written as {own.name}({', '.join(names)}).") from None


def _name_of(record: type) -> str:
    return record.__name__.lower()
