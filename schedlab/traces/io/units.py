"""The units of a table's columns: given by the user, told by a column's name, or else doubted.

Times are seconds, unless you give a unit, as in `--columns runtime=Took:min`, or the column's name ends in
one, as `Run time (h)` does. Memory and CPU need a unit, and each unit of memory is 1,024 of the one before.

Jobs' durations without a unit are refused if they can't be seconds, and the error gives the flag to add. That
is so if they are tiny fractions, if many would last over a month or far beyond their estimates, or if they
disagree with the start and the end by another unit's factor.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.io.cells import Column

_SPELLED_SECONDS = {
    "s sec secs second seconds": 1.0,
    "us microseconds": 1e-6,
    "ms msec millis milliseconds": 1e-3,
    "min mins minute minutes": 60.0,
    "h hr hrs hour hours": 3600.0,
    "days day d": 86400.0,
}
SECONDS = {name: seconds for names, seconds in _SPELLED_SECONDS.items() for name in names.split()}
# As Slurm counts, where a gigabyte is 1,024 megabytes.
GIGABYTES = {"b": 2.0**-30, "bytes": 2.0**-30} | {
    f"{prefix}{ending}": 2.0 ** (10 * power)
    for power, prefix in enumerate("kmgt", -2)
    for ending in ("b", "ib")
}
MEGABYTES = {name: 1024 * size for name, size in GIGABYTES.items()}
# Some jobs overrun their limit in any log: in LANL's CM-5, 16% do so by far.
MOST_FAR_OVERRUNS, FAR_FACTOR, GRACE_S = 0.25, 1.5, 300
# In milliseconds, 43 minutes read as that long.
MONTH_S, MOST_MONTH_LONG = 30 * 86400, 0.25
# In a short table, a few odd jobs say nothing of the unit.
FEWEST_DOUBTED = 10

Names = Mapping[str, str]
"""By field, the name of its column."""


def listed(units: Mapping[str, float]) -> str:
    """One name for each, from the largest."""
    names = {size: name for name, size in reversed([*units.items()])}
    return ", ".join(names[size] for size in sorted(names, reverse=True))


def gigabytes(column: Column) -> pd.Series:
    """Each cell has the column's unit, or one of its own, as in `16G`."""
    own = column.cells.str.lower().str.extract(r"^(.*\d) ?([kmgt])(?:i?b?)$")
    sizes = own[1].add("b").map(GIGABYTES).astype(float).fillna(column.unit or np.nan)
    amounts = replace(column, cells=own[0].fillna(column.cells), unit=None).numbers()
    column.refuse(
        sizes.isna() & (amounts > 0), f"has no unit. Give it (B, KB, MB, GB or TB), as in {column.flag}:MB"
    )
    return amounts * sizes.fillna(1)


def require_seconds(
    rows: Mapping[str, pd.Series], unitless: Mapping[str, Names], source: str, *, are_jobs: bool = True
) -> None:
    """`rows` has `submit` and `runtime`, and maybe `estimate`, `start` and `end`.

    `unitless` has, for `runtime` and `estimate`, the columns that are taken for seconds for want of a unit.
    Unless they `are_jobs`, the rows may be services, which live for months.
    """
    span = rows["submit"].max() - rows["submit"].min()
    doubted = {role: names for role, names in unitless.items() if names}

    def doubt(roles: Iterable[str], why: str, likely: str) -> SchedlabError:
        columns = {field: name for role in roles for field, name in doubted[role].items()}
        pairs = ",".join(f"{field}={name}:{likely}" for field, name in columns.items())
        return SchedlabError(
            f"{source}: the times in {' and '.join(map(repr, columns.values()))} can't be seconds, since "
            f"{why}.\nGive their unit ({listed(SECONDS)}), as in --columns {pairs}."
        )

    if tiny := [role for role in doubted if _are_tiny(rows[role], span)]:
        median = rows[tiny[0]].median()
        raise doubt(tiny, f"half of the durations are under {median:.3g}", "days" if median < 1 else "h")
    runtime = rows["runtime"]
    if "runtime" in doubted and {"start", "end"} <= rows.keys():
        lasted = rows["end"] - rows["start"]
        ratio = (lasted / runtime)[(lasted > 0) & (runtime > 0)].median()
        for unit in ("us", "ms", "min", "h", "days"):
            if 0.5 < ratio / SECONDS[unit] < 2:
                raise doubt(["runtime"], f"jobs take {ratio:.3g} times as long from start to end", unit)
    elif "runtime" in doubted and are_jobs and _are_huge(runtime):
        huge = [role for role in doubted if _are_huge(rows[role])]
        raise doubt(huge, "over a quarter of the jobs would last more than 30 days", "ms")
    if "estimate" in doubted:
        estimate = rows["estimate"]
        given = int(((runtime > 0) & (estimate > 0)).sum())
        most = max(1, MOST_FAR_OVERRUNS * given, min(given / 2, FEWEST_DOUBTED))
        if (far := _far_overruns(runtime, estimate)) > most:
            fits = (unit for unit in ("min", "h") if _far_overruns(runtime, estimate * SECONDS[unit]) <= most)
            raise doubt(
                ["estimate"], f"{far:,} of {given:,} jobs ran far past their estimate", next(fits, "days")
            )


def _far_overruns(runtime: pd.Series, estimate: pd.Series) -> int:
    return int(((estimate > 0) & (runtime > FAR_FACTOR * estimate + GRACE_S)).sum())


def _are_tiny(durations: pd.Series, span: float) -> bool:
    known = durations.to_numpy()[durations > 0]
    if not (known % 1).any():
        return False
    return bool(np.median(known) < 1 or (known.max() < 1000 and known.sum() < span / 100))


def _are_huge(durations: pd.Series) -> bool:
    return bool((durations > MONTH_S).sum() > max(FEWEST_DOUBTED, MOST_MONTH_LONG * (durations > 0).sum()))
