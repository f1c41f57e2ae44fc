"""What the page concludes from the figures, and how it writes numbers."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

# How many times as long ten times the jobs may take: at a steady load, and all at once.
GROWTH_LIMIT, BURST_LIMIT = 12, 15
# For a second run, by command.
START_LIMITS_S = {"train": 5, "compare": 15, "replay": 30}
MISSING = "n/a"

# A value and the ends of its interval. All are None where an episode didn't finish.
Interval = Sequence[float | None]


class Spread(NamedTuple):
    median: float
    low: float
    high: float


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Spread:
    """Within each round, since the machine's speed differs between rounds."""
    ratios = [above / below for above, below in zip(numerators, denominators, strict=True)]
    return Spread(median(ratios), min(ratios), max(ratios))


def verdict(gain: Interval, unfinished: int = 0, is_tail_worse: bool = False) -> str:
    _, low, high = gain
    if unfinished:
        return f"loses: {unfinished} unfinished"
    if low is None or high is None:
        return MISSING
    if low > 0:
        return "trades" if is_tail_worse else "wins"
    return "loses" if high < 0 else "can't tell"


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return MISSING
    rounded = float(f"{value:.{digits}g}")
    decimals = digits - 1 - math.floor(math.log10(abs(rounded) or 1))
    return f"{rounded:,.{max(decimals, 0)}f}"


def marked(value: float, limit: float) -> str:
    return number(value) if value <= limit else f"**{number(value)}, over**"


def percent(gain: float | None, decimals: int = 1) -> str:
    """A small gain keeps its first digit, since a loss of 0.0% would read as a tie."""
    if gain is None:
        return MISSING
    size = number(abs(gain), 1) if 0 < abs(gain) < 0.1 else f"{abs(gain):,.{decimals}f}"
    return ("+" if gain > 0 else "\N{MINUS SIGN}" if gain < 0 else "") + size + "%"
