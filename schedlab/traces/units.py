"""The units of a table's columns: given by the user, told by a column's name, or else doubted."""

from collections.abc import Mapping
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
    "d day days": 86400.0,
}
SECONDS = {name: seconds for names, seconds in _SPELLED_SECONDS.items() for name in names.split()}
# As Slurm counts, where a gigabyte is 1,024 megabytes.
GIGABYTES = {"b": 2.0**-30, "bytes": 2.0**-30} | {
    f"{prefix}{ending}": 2.0 ** (10 * power)
    for power, prefix in enumerate("kmgt", -2)
    for ending in ("b", "ib")
}
DURATIONS = ("runtime", "estimate")
BY_FIELD = dict.fromkeys((*DURATIONS, "submit", "start", "end"), SECONDS) | {"memory_gb": GIGABYTES}
# Some jobs overrun their limit in any log: in LANL's CM-5, 16% do so by far.
MOST_FAR_OVERRUNS, FAR_FACTOR, GRACE_S = 0.25, 1.5, 300
# In milliseconds, 43 minutes read as that long.
MONTH_S, MOST_MONTH_LONG = 30 * 86400, 0.25
# In a short table, a few odd jobs say nothing of the unit.
FEWEST_DOUBTED = 10


def in_name(field: str, column: str) -> float | None:
    """As in `Run time (h)` or `mem_mb`."""
    return BY_FIELD.get(field, {}).get(column.rpartition("_")[2])


def gigabytes(column: Column) -> pd.Series:
    """Each cell has the column's unit, or one of its own, as in `16G`."""
    own = column.cells.str.lower().str.extract(r"^(.*\d) ?([kmgt])(?:i?b?)$")
    sizes = own[1].add("b").map(GIGABYTES).astype(float).fillna(column.unit or np.nan)
    amounts = replace(column, cells=own[0].fillna(column.cells), unit=None).numbers()
    if (unitless := sizes.isna() & (amounts > 0)).any():
        advice = f"Give it (B, KB, MB, GB or TB), as in --columns memory_gb={column.name}:MB"
        raise column.fault(unitless.idxmax(), f"has no unit. {advice}")
    return amounts * sizes.fillna(1)


def require_seconds(
    rows: Mapping[str, pd.Series], unitless: Mapping[str, str], source: str, *, are_jobs: bool = True
) -> None:
    """`unitless` has, by field, the columns that are taken for seconds only for want of a unit.

    Unless they `are_jobs`, they may be services, which live for months.
    """
    span = rows["submit"].max() - rows["submit"].min()
    doubted = {field: unitless[field] for field in DURATIONS if field in unitless}
    if tiny := {field: name for field, name in doubted.items() if _are_tiny(rows[field], span)}:
        median = rows[next(iter(tiny))].median()
        raise _doubt(source, tiny, f"half of them are under {median:.3g}", "days" if median < 1 else "h")
    if "runtime" in doubted and {"start", "end"} <= rows.keys():
        _require_span(rows["runtime"], rows["end"] - rows["start"], doubted["runtime"], source)
    elif "runtime" in doubted and are_jobs and _are_huge(rows["runtime"]):
        huge = {field: name for field, name in doubted.items() if _are_huge(rows[field])}
        raise _doubt(source, huge, "over a quarter of the jobs would last more than 30 days", "ms")
    if "estimate" in doubted:
        runtime, estimate = rows["runtime"], rows["estimate"]
        given = int(((runtime > 0) & (estimate > 0)).sum())
        most = max(1, MOST_FAR_OVERRUNS * given, min(given / 2, FEWEST_DOUBTED))
        if (far := _far_overruns(runtime, estimate)) > most:
            fits = (unit for unit in ("min", "h") if _far_overruns(runtime, estimate * SECONDS[unit]) <= most)
            why = f"{far:,} of {given:,} jobs ran far past their estimate"
            raise _doubt(source, {"estimate": doubted["estimate"]}, why, next(fits, "days"))


def _far_overruns(runtime: pd.Series, estimate: pd.Series) -> int:
    return int(((estimate > 0) & (runtime > FAR_FACTOR * estimate + GRACE_S)).sum())


def _require_span(runtime: pd.Series, span: pd.Series, name: str, source: str) -> None:
    """`span` is from the start to the end of the same jobs."""
    ratio = (span / runtime)[(span > 0) & (runtime > 0)].median()
    for unit in ("us", "ms", "min", "h", "days"):
        if 0.5 < ratio / SECONDS[unit] < 2:
            why = f"jobs take {ratio:.3g} times as long from start to end"
            raise _doubt(source, {"runtime": name}, why, unit)


def _are_tiny(durations: pd.Series, span: float) -> bool:
    known = durations.to_numpy()[durations > 0]
    if not (known % 1).any():
        return False
    return bool(np.median(known) < 1 or (known.max() < 1000 and known.sum() < span / 100))


def _are_huge(durations: pd.Series) -> bool:
    return bool((durations > MONTH_S).sum() > max(FEWEST_DOUBTED, MOST_MONTH_LONG * (durations > 0).sum()))


def _doubt(source: str, columns: Mapping[str, str], why: str, likely: str) -> SchedlabError:
    pairs = ",".join(f"{field}={name}:{likely}" for field, name in columns.items())
    return SchedlabError(
        f"{source}: the durations in {' and '.join(map(repr, columns.values()))} can't be seconds, since "
        f"{why}.\nGive their unit (days, h, min, s or ms), as in --columns {pairs}."
    )
