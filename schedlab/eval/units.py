"""Numbers as a reader wants them."""

import math
from decimal import Decimal

DURATIONS = (("d", 86400, 10), ("h", 3600, 1), ("min", 60, 1), ("s", 1, 1), ("ms", 0.001, 1))
LONGEST_NAME = 24


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    value += 0.0  # A negated score of 0 would be shown as -0.
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.3f}"


def duration(seconds: float) -> str:
    for unit, size, least in DURATIONS:
        if seconds >= least * size:
            return f"{seconds / size:.1f} {unit}"
    return "0.0 s" if seconds >= 0 else "-"


def durations(first: float, second: float) -> tuple[str, str]:
    """In one unit, unless they are far apart."""
    small, large = sorted((first, second))
    for unit, size, least in DURATIONS if large < 10 * small else ():
        if small >= least * size:
            return f"{first / size:.1f} {unit}", f"{second / size:.1f} {unit}"
    return duration(first), duration(second)


def in_plain_words(seconds: float) -> str:
    """For readers who think in hours, however long the wait."""
    if math.isinf(seconds):
        return "for ever"
    unit, size = next(
        (each for each in (("hours", 3600), ("minutes", 60)) if seconds >= each[1]), ("seconds", 1)
    )
    amount = seconds / size
    return (
        f"{amount:,.0f} {unit}"
        if amount >= 10 or not amount
        else f"{amount:.{1 if amount >= 1 else 3}f} {unit}"
    )


def percent(gain: float, sign: str = "+") -> str:
    """A small gain keeps its first digit, since "loses by 0.0%" would read as a tie."""
    if math.isnan(gain):
        return "-"
    if math.isinf(gain):
        return f"{gain:{sign}}%".replace("inf", "\N{INFINITY}")
    if 1e-9 < abs(gain) < 0.05:
        return f"{Decimal(f'{gain:.1g}'):{sign}f}%"
    return f"{gain:{sign}{'.1f' if abs(gain) < 100 else ',.0f'}}%"


def shortened(name: str) -> str:
    """A name from a log, which may be long or hold what a terminal would obey."""
    plain = "".join(letter if letter.isprintable() else "?" for letter in name[: LONGEST_NAME + 1])
    return plain if len(plain) <= LONGEST_NAME else f"{plain[: LONGEST_NAME - 1]}…"
