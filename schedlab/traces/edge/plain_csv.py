"""Our plain CSV of requests, and any other table of them.

A service's `memory_mb` and `image_mb` may stand on any of its rows, and rows that disagree are an error.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.traces.cleaning import Rows
from schedlab.traces.edge.model import USER_GROUP, RequestLog
from schedlab.traces.edge.rows import DEFAULTS_MB, OF_SERVICE, bounded
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import USUAL_SUBMIT, Field, Layout, time_field
from schedlab.traces.io.slips import REPEATED, respelled
from schedlab.traces.io.source import PARTLY, Source
from schedlab.traces.io.table import Table
from schedlab.traces.io.units import MEGABYTES

REQUIRED = ("submit", "service", "work", "deadline")
ABOUT = f"CSV with the columns {', '.join(REQUIRED)}"
SIZES = {
    "size_mb": "what forwarding the request sends",
    "memory_mb": "what a replica of the service holds",
    "image_mb": "what starting a replica pulls",
}
LAYOUT = Layout(
    {
        "job_id": Field("job_id id jobid request_id", holds="any text; the row's number without it"),
        "submit": time_field(
            "submit submit_time arrival arrival_time timestamp", USUAL_SUBMIT, holds="when it arrived"
        ),
        "access_point": Field(
            "access_point access_point_id ap eap", holds="where it arrived; one for all without it"
        ),
        USER_GROUP: Field(USER_GROUP, holds="without `access_point`, groups that the world deals out"),
        "service": Field("service service_id service_name", holds="any text"),
        "work": time_field("work cpu_seconds", holds="its time on one core"),
        "deadline": time_field("deadline", holds="the time allowed after `submit`, and not a moment"),
        **{
            name: Field(name, units=MEGABYTES, holds=f"{holds}; {DEFAULTS_MB[name]:,g} without it")
            for name, holds in SIZES.items()
        },
    },
    REQUIRED,
    title="edge trace",
)
LAYOUTS = (LAYOUT,)
_ENOUGH_TO_TELL = 20
_NAMED = ("access_point", "service")


def sniff(head: str) -> float:
    found = LAYOUT.found(head)
    if LAYOUT.is_titled(head) or not LAYOUT.missing(found):
        return True
    return PARTLY * (len(found & {*_NAMED, "work", "deadline"}) >= 2)


def parse(source: Source) -> Rows:
    table = Table(source, LAYOUT)
    columns = {
        name: each for name, each in table.read().items() if name in REQUIRED or (each.cells != "").any()
    }
    for name, column in () if table.is_ours else columns.items():
        # Seconds and a request's megabytes are often given to the thousandth.
        if (column.unit or 1) < 1 or (name in OF_SERVICE and column.unit == 1):
            replace(column, unit=None).require_ungrouped()
    submit = columns["submit"].instants()
    ids = columns["job_id"].text() if "job_id" in columns else np.arange(1, len(submit) + 1).astype(str)
    rows = pd.DataFrame(
        {
            "job_id": ids,
            "submit": submit,
            **{name: columns[name].filled() for name in _NAMED if name in columns},
            "work": bounded(columns["work"], columns["work"].durations(), "s"),
            "deadline": bounded(columns["deadline"], columns["deadline"].durations(), "s after submit"),
        }
    )
    if USER_GROUP in columns and "access_point" not in columns:
        rows[USER_GROUP] = columns[USER_GROUP].text()
    for name in filter(columns.__contains__, SIZES):
        rows[name] = _megabytes(name, columns[name], rows.service)
    if not table.is_ours:
        _require_time_allowed(columns["deadline"], rows)
    return Rows(rows, "edge-csv", table.dropped, {REPEATED: table.repeated(columns, submit)})


def render(log: RequestLog) -> bytes:
    """Every row has its service's sizes, so that any part of the file is a trace too."""
    jobs = log.jobs.drop(columns="access_point") if USER_GROUP in log.jobs else log.jobs
    names = dict.fromkeys(jobs.select_dtypes("category"), str)
    return LAYOUT.render(jobs.astype(names).join(log.services, on="service"))


def _require_time_allowed(column: Column, rows: pd.DataFrame) -> None:
    """Deadlines that keep just ahead of the arrivals are times on the log's clock."""
    ahead, span = rows.deadline - rows.submit, rows.submit.max() - rows.submit.min()
    if len(rows) >= _ENOUGH_TO_TELL and (ahead > 0).mean() > 0.95 and ahead.median() < span / 4:
        problem = "is a time on the clock, as the other deadlines are. Give the time allowed after submit"
        raise column.fault(rows.deadline.idxmax(), problem)


def _megabytes(name: str, column: Column, service: pd.Series) -> pd.Series:
    values = bounded(column, column.numbers(), "MB")
    if name == "memory_mb":
        column.refuse(values <= 0, "is not above 0. Leave it empty if it is unknown")
    column.refuse(values < 0, "is below 0. Leave it empty if it is unknown")
    if name in OF_SERVICE:
        first = values.groupby(respelled(service)).transform("first")
        if (differing := values.notna() & (values != first)).any():
            earlier = f"{first[differing.idxmax()]:.15g}"
            column.refuse(
                differing, f"differs from the {earlier} on an earlier row of its service. Give one value"
            )
    return values
