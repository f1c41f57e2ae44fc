"""What a pod asks for or a node has, in every format: the bounds, GPU models and Kubernetes' quantities."""

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

from schedlab.errors import SchedlabError
from schedlab.traces.io.slips import folded
from schedlab.traces.pods.model import MAX_GPUS, MILLI

MIB_PER_GIB = 1024
MAX_PODS = 2_000_000
MAX_CORES, MAX_MEMORY_MIB = 10**6, 2**26
# By field of `Request` or `Machine`. A priority is an int32 in Kubernetes.
LIMITS = {
    "cpu_milli": MAX_CORES * MILLI,
    "memory_mib": MAX_MEMORY_MIB,
    "gpus": MAX_GPUS,
    "gpu_milli": MILLI,
    "priority": 2**31 - 1,
    "max_pods": 10**6,
}
Quantity = str | int | float

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_SCALES = {suffix: Fraction(10) ** power for suffix, power in _DECIMAL.items()} | {
    suffix: Fraction(2**power) for suffix, power in _BINARY.items()
}
# Exact arithmetic takes as long as the number has digits, so the exponent has two at most.
_QUANTITY = re.compile(rf"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d\d?)|({'|'.join(_SCALES)}))", re.ASCII)
_MAX_LENGTH = 64


def model_name(spelling: str) -> str:
    """The same in pods and in nodes, whatever the letter case."""
    return folded(spelling).upper()


def model_choice(spellings: Iterable[str]) -> str:
    """As `Request.models` holds it."""
    return "|".join(sorted(set(map(model_name, spellings)) - {""}))


def parse_quantity(quantity: Quantity) -> Fraction:
    """Its exact value in the resource's own unit: cores, bytes or devices."""
    text = str(quantity).strip()
    value = _value(text) if len(text) <= _MAX_LENGTH else None
    if value is None:
        raise SchedlabError(f"{text[:40]!r} is not a quantity like 2, 500m or 1.5Gi.")
    if value < 0:
        raise SchedlabError(f"{text!r} is below 0.")
    return value


@lru_cache(maxsize=4096)
def _value(text: str) -> Fraction | None:
    if (found := _QUANTITY.fullmatch(text)) is None:
        return None
    number, exponent, suffix = found.groups()
    return Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SCALES[suffix])
