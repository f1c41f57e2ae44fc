"""A log of requests, each for a service and with a deadline.

A request is dropped if it has no submit time, no work, or no time until its deadline. Numbers are rounded to
thousandths. Names that differ only in letter case, spacing or encoding count as one.
"""

import numpy as np
import pandas as pd

from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.cleaning import Rows
from schedlab.traces.edge.model import COLUMNS, MAX_ACCESS_POINTS, MAX_SERVICES, USER_GROUP, RequestLog
from schedlab.traces.io.cells import Column
from schedlab.traces.io.slips import REPEATED, STRAY, folded, respelled, stray
from schedlab.traces.io.source import require_few

MAX_AMOUNT = 10**7
DEFAULTS_MB = {"size_mb": 1.0, "memory_mb": 1000.0, "image_mb": 100.0}
SOLE_ACCESS_POINT = "ap-1"
OF_SERVICE = ["memory_mb", "image_mb"]
_MOST_NAMES = {"access_point": MAX_ACCESS_POINTS, "service": MAX_SERVICES}
_DECIMALS = 3
# Checkpoints of format 1 were trained on other requests where a log has any of these.
READ_ANEW = {REPEATED, STRAY}


def read_requests(path: PathLike, columns: str | None = None) -> RequestLog:
    return clean(registry.read(path, "edge", columns), str(path))


def bounded(column: Column, amounts: pd.Series, unit: str) -> pd.Series:
    column.refuse(amounts > MAX_AMOUNT, f"is past the limit of {MAX_AMOUNT:,} {unit}")
    return amounts


def clean(found: Rows, source: str) -> RequestLog:
    """The table has `COLUMNS` and `OF_SERVICE`, unless they have a default."""
    is_placed = "access_point" in found.table
    rows = found.table if is_placed else found.table.assign(access_point=SOLE_ACCESS_POINT)
    groups = [USER_GROUP] * (USER_GROUP in rows and not is_placed)
    rows = rows.reindex(columns=[*COLUMNS, *groups, *OF_SERVICE])
    for name, most in _MOST_NAMES.items():
        require_few(len(set(map(folded, rows[name].unique()))), most, f"{name.replace('_', ' ')}s", source)
    names = {name: respelled(rows[name]) for name in (*_MOST_NAMES, *groups)}
    is_respelled = (rows[list(names)] != pd.DataFrame(names)).any(axis=1)
    rows = rows.assign(**names)
    rows[OF_SERVICE] = rows.groupby("service")[OF_SERVICE].transform("first")
    faults = {
        STRAY: stray(rows.submit.where(rows.submit >= 0)),
        "no submit time": ~(rows.submit >= 0),
        "no time until the deadline": ~(rows.deadline > 0),
        "no work": ~(rows.work > 0),
    }
    changes = {f"no {name}, so {mb:g} MB": rows[name].isna() for name, mb in DEFAULTS_MB.items()} | {
        f"no access_point, so {SOLE_ACCESS_POINT}": np.asarray(not (is_placed or groups)),
        "name spelled as on an earlier row": is_respelled,
        "work or a deadline under 1 ms, so 1 ms": (rows[["work", "deadline"]] < 10.0**-_DECIMALS).any(axis=1),
    }
    kept, dropped, adjusted = found.sound(faults, changes, source)
    # The digest goes by thousandths, so nothing finer may matter.
    rows = rows[kept].fillna(DEFAULTS_MB).round(_DECIMALS)
    rows = rows.sort_values("submit", kind="stable", ignore_index=True)
    positive = ["work", "deadline", "memory_mb"]
    rows[positive] = np.maximum(rows[positive], 10.0**-_DECIMALS)
    services = rows.groupby("service", sort=False)[OF_SERVICE].first().rename_axis(None)
    jobs = rows.assign(**{name: pd.Categorical(rows[name], rows[name].unique()) for name in names})
    return RequestLog(jobs[[*COLUMNS, *groups]], services, found.format, dropped, adjusted)
