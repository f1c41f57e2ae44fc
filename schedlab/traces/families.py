"""The families of trace formats, each named after the world that plays it. Listing them loads no reader."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from schedlab.errors import unknown_name

# What a trace of each is called. The first family is the default.
FAMILIES = {
    "batch": "a job log",
    "dag": "a dag trace",
    "gpu": "a gpu trace",
    "edge": "an edge trace",
    "pods": "a list of pods or of nodes",
}
DEFAULT = next(iter(FAMILIES))

Facts = dict[str, Any]
"""What `schedlab trace inspect` finds, as `--json` prints it. Each family has its own."""


class Outline(NamedTuple):
    """Arrivals, durations and sizes, which is all that the picture needs."""

    noun: str
    """What a row is, in the plural."""
    spreads: dict[str, Iterable[float]]
    """By label, a value for each row. A label that ends in ' (s)' is a duration's."""
    submit: Iterable[float] | None = None
    """In seconds. A pool has none."""
    work: Iterable[float] | None = None
    """In seconds of one `resource`."""
    resource: str = ""
    capacity: float | None = None


def options_of(family: str) -> ModuleType:
    """With `InspectOptions`, `ConvertOptions` and `GenerateOptions`."""
    return _module(family, "options")


def commands_of(family: str) -> ModuleType:
    """With `describe`, `render`, and those that take options last: `read`, `facts`, `outline`, `generate`."""
    return _module(family, "commands")


def described(found: Facts, *counts: str, offered: str | None = None) -> Facts:
    """The lines for a person: those of the `counts` that were found, the span and the load."""
    loads = [None if found["load"] is None else f"{found['load']:.2f}", offered]
    load = ", or ".join(filter(None, loads)) or "unknown"
    return counted(found, *counts) | {"span": in_days(found["span_s"]), "offered load": load}


def counted(found: Facts, *counts: str) -> Facts:
    return {name.replace("_", " "): f"{found[name]:,}" for name in ("jobs", *counts) if name in found}


def in_days(span_s: float | None) -> str:
    return "none: a pool without arrival times" if span_s is None else f"{span_s / 86400:,.1f} days"


def _module(family: str, name: str) -> ModuleType:
    if family not in FAMILIES:
        raise unknown_name("world", family, sorted(FAMILIES))
    return import_module(f"{__package__}.{family}.{name}")
