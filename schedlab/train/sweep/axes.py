"""What `--vary` says: for each option, the values to try or a range to search."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from schedlab import settings
from schedlab.errors import SchedlabError
from schedlab.eval.board import brief
from schedlab.settings import Value, Values, flag

# As a value, it leaves the option out.
DEFAULT = "default"
# These make no other experiment.
NOT_VARIED = ("seed", "seeds", "out", "resume", "config", "threads", "device", "vary", "trials")
_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d{1,3})?"
_RANGE = re.compile(rf"({_NUMBER}) ?\.\. ?({_NUMBER})(:log)?", re.IGNORECASE)


class Range(NamedTuple):
    low: float
    high: float
    is_log: bool

    def __str__(self) -> str:
        return f"{self.low}..{self.high}{':log' * self.is_log}"


Axis = list[Value] | Range
Axes = dict[str, Axis]


def axes_of(vary: object) -> Axes:
    """From one or more `OPTION=VALUES`, or a table of each option's list or text."""
    axes: Axes = {}
    for key, values in vary.items() if isinstance(vary, Mapping) else _pairs(vary):
        name = str(key).strip().lstrip("-").lower().replace("-", "_")
        if name in NOT_VARIED:
            mend = "Give --seeds N." if name.startswith("seed") else "Give it once, for all settings."
            raise SchedlabError(f"--vary can't change {flag(name)}. {mend}")
        if name in axes:
            raise SchedlabError(f"--vary names {name} twice. List all its values at once.")
        axes[name] = _axis(name, values)
    if not axes:
        raise SchedlabError("a sweep needs something to vary, as in --vary learning-rate=0.01,0.04.")
    return axes


def ends_of(axis: Axis) -> list[Value]:
    """Its values, or a range's ends."""
    return [axis.low, axis.high] if isinstance(axis, Range) else axis


def as_table(axes: Axes) -> Values:
    """What `axes_of` reads again."""
    return {name: str(axis) if isinstance(axis, Range) else axis for name, axis in axes.items()}


def as_text(name: str, axis: Axis) -> str:
    """As the flag takes it."""
    if isinstance(axis, Range):
        return f"{name}={axis}"
    return f"{name}={(';' if any(',' in str(each) for each in axis) else ',').join(map(str, axis))}"


def label(varied: Values) -> str:
    return " ".join(f"{name}={brief(name, value)}" for name, value in varied.items())


def code_in(axes: Axes) -> list[str]:
    """The axes that name Python code, as the flag takes them."""
    return [as_text(name, axis) for name, axis in axes.items() if settings.code_in({name: ends_of(axis)})]


def _pairs(vary: object) -> Iterable[tuple[str, str]]:
    for text in vary if isinstance(vary, list | tuple) else [vary] if vary else []:
        name, _, values = str(text).partition("=")
        yield name, values


def _axis(name: str, values: object) -> Axis:
    if isinstance(values, str):
        if found := _RANGE.fullmatch(values.strip()):
            return _range(name, Range(_number(found[1]), _number(found[2]), bool(found[3])))
        values = [each.strip() for each in values.split(";" if ";" in values else ",") if each.strip()]
    if isinstance(values, Mapping) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise SchedlabError(f"--vary needs values for {name}, as in {name}=A,B,C or {name}=LOW..HIGH.")
    return [DEFAULT if each is None else each for each in listed]


def _range(name: str, span: Range) -> Range:
    if not span.low < span.high:
        raise SchedlabError(f"the range {name}={span} is empty. Put its lower end first.")
    if span.is_log and span.low <= 0:
        raise SchedlabError(f"the range {name}={span} is logarithmic, so it must begin above 0.")
    return span


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 20 else float(text)
