"""What `schedlab trace inspect` finds in a trace of any family."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Facts = dict[str, Any]
"""As `--json` prints them. Each family has its own."""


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


def described(found: Facts, *counts: str, offered: str | None = None) -> Facts:
    """The lines for a person: those of the `counts` that were found, the span and the load."""
    loads = [None if found["load"] is None else f"{found['load']:.2f}", offered]
    load = ", or ".join(filter(None, loads)) or "unknown"
    return counted(found, *counts) | {"span": in_days(found["span_s"]), "offered load": load}


def counted(found: Facts, *counts: str) -> Facts:
    return {name.replace("_", " "): f"{found[name]:,}" for name in ("jobs", *counts) if name in found}


def in_days(span_s: float | None) -> str:
    return "none: a pool without arrival times" if span_s is None else f"{span_s / 86400:,.1f} days"
