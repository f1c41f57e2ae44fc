"""Reading a host's records, which are dicts or objects with attributes, and may hold more than is needed.

A field that is `None` counts as left out. A key that looks like a misspelling of a missing field is refused.
A bad record or an impossible event raises a `SchedlabError` that names it, and isn't counted.
"""

import difflib
import reprlib
from collections.abc import Container, Hashable, Iterable, Mapping
from functools import cache, lru_cache
from operator import attrgetter
from types import BuiltinMethodType
from typing import Annotated, TypeVar

import msgspec
import numpy as np

from schedlab.envs.observing.decision import HostValue
from schedlab.errors import SchedlabError

# The upper limits keep out infinity and NaN, and what would overflow a world's integers.
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]
AtLeastOne = Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]

R = TypeVar("R", bound=msgspec.Struct)
T = TypeVar("T")


def read(kind: type[R], record: object) -> R:
    """A field that is `None` counts as missing. Errors call the record by `kind`'s name, in lower case."""
    given = record if isinstance(record, Mapping) else _attributes(kind, record)
    which = f"{kind.__name__.lower()} {_shown(given.get('id', record))}"
    values = {}
    for field in _fields(kind):
        if (value := given.get(field.name)) is not None:
            values[field.name] = checked(value, field.type, f"{which}: {field.name}")
        elif field.required:
            needed = ", ".join(each.name for each in _fields(kind) if each.required)
            raise SchedlabError(f"{which} has no '{field.name}'. It needs: {needed}.")
    if slip := _misspelling(kind, tuple(given)):
        raise SchedlabError(f"{which} has '{slip[0]}', which isn't read. Did you mean '{slip[1]}'?")
    return kind(**values)


def read_all(kind: type[R], records: object, *, may_be_empty: bool = False) -> list[R]:
    plural = kind.__name__.lower().removesuffix("s") + "s"
    if isinstance(records, Mapping | str) or not isinstance(records, Iterable):
        raise SchedlabError(f"{plural} must be a list of records, not {reprlib.repr(records)}.")
    found = [read(kind, record) for record in records]
    if not (found or may_be_empty):
        raise SchedlabError(f"the list of {plural} is empty. Give at least one.")
    return found


def read_by_id(kind: type[R], records: object, *, may_be_empty: bool = False) -> dict[HostValue, R]:
    by_id: dict[Hashable, R] = {}
    for found in read_all(kind, records, may_be_empty=may_be_empty):
        refuse_repeat(by_id, key := attrgetter("id")(found), kind.__name__.lower())
        by_id[key] = found
    return by_id


def checked(value: object, annotation: object, name: str) -> HostValue:
    """One value, such as a time. NumPy's numbers count as Python's, and 4.0 as 4."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    try:
        return msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`", "").replace(" | null", "").lower()
        raise SchedlabError(f"{name} can't be {reprlib.repr(value)}: {reason}.") from None


def known(by_id: Mapping[HostValue, T], key: Hashable, noun: str) -> T:
    if not (isinstance(key, Hashable) and key in by_id):
        raise SchedlabError(f"the observer knows no {noun} {_shown(key)}.")
    return by_id[key]


def refuse_repeat(by_id: Container[Hashable], key: Hashable, noun: str) -> None:
    if key in by_id:
        raise SchedlabError(f"there is another {noun} with the id {_shown(key)}. Give each its own.")


class Clock:
    """The host's seconds as a world's ticks, which count from the first time given."""

    def __init__(self, ticks_a_second: int) -> None:
        self._ticks_a_second, self._latest = ticks_a_second, 0
        self._origin: int | None = None

    def ticks(self, seconds: float) -> int:
        ticks: int = round(checked(seconds, Amount, "now") * self._ticks_a_second)
        if self._origin is None:
            self._origin = ticks
        return ticks - self._origin

    def advance(self, now: float) -> int:
        if (ticks := self.ticks(now)) < self._latest:
            raise SchedlabError(f"now can't be {now}: the observer has already been given a later time.")
        self._latest = ticks
        return ticks


@cache
def _fields(kind: type[msgspec.Struct]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(kind)


def _attributes(kind: type[msgspec.Struct], record: object) -> dict[str, object]:
    found = {name: getattr(record, name) for name in kind.__struct_fields__ if hasattr(record, name)}
    # Every named tuple has a `count`.
    return {name: value for name, value in found.items() if not isinstance(value, BuiltinMethodType)}


def _shown(key: object) -> str:
    return reprlib.repr(key.item() if isinstance(key, np.number) else key)


@lru_cache(256)
def _misspelling(kind: type[msgspec.Struct], keys: tuple[Hashable, ...]) -> tuple[Hashable, str] | None:
    """Otherwise `gpu` would be passed over, and `gpus` would take its default."""
    absent = [name for name in kind.__struct_fields__ if name not in keys]
    for key in keys:
        if key not in kind.__struct_fields__ and (
            meant := difflib.get_close_matches(str(key).lower(), absent, n=1, cutoff=0.85)
        ):
            return key, meant[0]
    return None
