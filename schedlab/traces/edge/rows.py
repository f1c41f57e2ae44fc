"""What a reader finds in a file of requests, and the cleaning that both formats share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.edge.model import COLUMNS, MAX_ACCESS_POINTS, MAX_SERVICES, RequestLog
from schedlab.traces.gpu.rows import folded, respelled
from schedlab.traces.io.cells import Column
from schedlab.traces.jobs import drop_faulty, nonzero
from schedlab.traces.slips import REPEATED, STRAY, stray

MAX_LINES = 2_000_000
MAX_AMOUNT = 10**7
DEFAULTS_MB = {"size_mb": 1.0, "memory_mb": 1000.0, "image_mb": 100.0}
SOLE_ACCESS_POINT = "ap-1"
OF_SERVICE = ["memory_mb", "image_mb"]
_MOST_NAMES = {"access_point": MAX_ACCESS_POINTS, "service": MAX_SERVICES}
_DECIMALS = 3
# Checkpoints of format 1 were trained on other requests where a log has any of these.
READ_ANEW = {REPEATED, STRAY}


def require_few_lines(lines: int, source: str) -> None:
    if lines > MAX_LINES:
        raise SchedlabError(f"{source} has more than the limit of {MAX_LINES:,} lines. Use a part of it.")


def require_few_names(names: pd.Series, column: str, source: str) -> None:
    if (count := len(set(map(folded, names.unique())))) > _MOST_NAMES[column]:
        raise SchedlabError(
            f"{source} has {count:,} {column.replace('_', ' ')}s, past the limit of {_MOST_NAMES[column]:,}. "
            "Use a part of it."
        )


def bounded(column: Column, amounts: pd.Series, unit: str) -> pd.Series:
    if (huge := amounts > MAX_AMOUNT).any():
        raise column.fault(huge.idxmax(), f"is past the limit of {MAX_AMOUNT:,} {unit}")
    return amounts


def clean(rows: pd.DataFrame, format: str, source: str, dropped: Mapping[str, int]) -> RequestLog:
    """`rows` has `COLUMNS` and `OF_SERVICE`, unless they have a default, and NaN for an unknown number.

    A reader marks the rows that are `REPEATED`, and maybe those that are `STRAY`, in columns of these names.
    """
    faults = {
        REPEATED: rows[REPEATED],
        STRAY: rows[STRAY] if STRAY in rows else stray(rows.submit.where(rows.submit >= 0)),
        "no submit time": ~(rows.submit >= 0),
        "no time until the deadline": ~(rows.deadline > 0),
        "no work": ~(rows.work > 0),
    }
    is_placed = "access_point" in rows
    rows = rows.assign(access_point=rows.get("access_point", SOLE_ACCESS_POINT))
    rows = rows.reindex(columns=[*COLUMNS, *OF_SERVICE])
    names = {name: respelled(rows[name]) for name in _MOST_NAMES}
    changed = (rows[list(names)] != pd.DataFrame(names)).any(axis=1)
    rows = rows.assign(**names)
    rows[OF_SERVICE] = rows.groupby("service")[OF_SERVICE].transform("first")
    rows, dropped = drop_faulty(rows, faults, source, dropped)
    adjusted = {f"no {name}, so {mb:g} MB": int(rows[name].isna().sum()) for name, mb in DEFAULTS_MB.items()}
    adjusted[f"no access_point, so {SOLE_ACCESS_POINT}"] = 0 if is_placed else len(rows)
    adjusted["name spelled as on an earlier row"] = int(changed[rows.index].sum())
    is_tiny = (rows[["work", "deadline"]] < 10.0**-_DECIMALS).any(axis=1)
    adjusted["work or a deadline under 1 ms, so 1 ms"] = int(is_tiny.sum())
    # The digest goes by thousandths, so nothing finer may matter.
    rows = rows.fillna(DEFAULTS_MB).round(_DECIMALS).sort_values("submit", kind="stable", ignore_index=True)
    positive = ["work", "deadline", "memory_mb"]
    rows[positive] = np.maximum(rows[positive], 10.0**-_DECIMALS)
    services = rows.groupby("service", sort=False)[OF_SERVICE].first().rename_axis(None)
    jobs = rows.assign(**{name: _categories(rows[name]) for name in names})
    return RequestLog(jobs[list(COLUMNS)], services, format, dropped, nonzero(adjusted))


def _categories(names: pd.Series) -> pd.Categorical:
    return pd.Categorical(names, categories=names.unique())
