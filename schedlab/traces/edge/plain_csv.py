"""Our plain CSV of requests, which docs/traces.md describes."""

import numpy as np
import pandas as pd

from schedlab.files import as_csv
from schedlab.traces import usual_names
from schedlab.traces.edge import model
from schedlab.traces.edge.rows import OF_SERVICE, bounded, require_few_names
from schedlab.traces.gpu.columns import as_written, candidates, copies_in, read_fields, sources_in, with_units
from schedlab.traces.gpu.rows import filled, respelled
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import OwnFormat, find_header
from schedlab.traces.slips import REPEATED

FORMAT, VERSION = "edge-csv", 1
COLUMNS = (*model.COLUMNS, *OF_SERVICE)
REQUIRED = ("submit", "service", "work", "deadline")
_OTHER_SPELLINGS = {
    "job_id": ("id", "jobid", "request_id"),
    "submit": ("submit_time", "arrival", "arrival_time", "timestamp"),
    "access_point": ("accesspoint", "access_point_id", "ap", "eap"),
    "service": ("service_id", "service_name"),
    "work": ("cpu_seconds",),
}
_USUAL = {
    "submit": [with_units("submit", *_OTHER_SPELLINGS["submit"]), usual_names.NAMES["submit"]],
    "work": [with_units("work")],
    "deadline": [with_units("deadline")],
}
SPELLINGS = as_written(_USUAL) | {
    each: name for name in COLUMNS for each in (name, *_OTHER_SPELLINGS.get(name, ()))
}

_OWN = OwnFormat("edge", VERSION, SPELLINGS, REQUIRED)
_ENOUGH_TO_TELL = 20
_NAMED = {"access_point", "service"}
_TELLTALES = {*_NAMED, "work", "deadline"}


def recognises(head: str) -> bool:
    header = find_header(head, SPELLINGS)
    told = [name for name in _TELLTALES if header and candidates(header, name, _USUAL)]
    return _OWN.is_named_in(head) or len(told) >= 2


def parse(text: str, source: str) -> pd.DataFrame:
    header, is_ours = _OWN.header(text, source), _OWN.is_named_in(text)
    sources = sources_in(header, COLUMNS, _USUAL, source)
    header._replace(names=list(sources)).require(REQUIRED, source)
    columns = read_fields(text, header, sources, source)
    for name, column in () if is_ours else columns.items():
        # Seconds and a request's megabytes are often given to the thousandth.
        if name in OF_SERVICE or (column.unit or 1) < 1:
            column.require_ungrouped()
    columns = {name: each for name, each in columns.items() if name in REQUIRED or (each.cells != "").any()}
    names = {name: filled(each) for name, each in columns.items() if name in _NAMED}
    for name, each in names.items():
        require_few_names(each, name, source)
    numbers = np.arange(1, len(names["service"]) + 1).astype(str)
    rows = pd.DataFrame(
        {
            "job_id": columns["job_id"].text() if "job_id" in columns else numbers,
            "submit": columns["submit"].instants(),
            **names,
            "work": bounded(columns["work"], columns["work"].durations(), "s"),
            "deadline": bounded(columns["deadline"], columns["deadline"].durations(), "s after submit"),
        }
    )
    for name in ("size_mb", *OF_SERVICE):
        if name in columns:
            rows[name] = _megabytes(columns[name])
            if name in OF_SERVICE:
                _require_one_value(columns[name], rows[name], rows.service)
    if not is_ours:
        _require_time_allowed(columns["deadline"], rows)
    is_as_written = is_ours and rows.submit.is_monotonic_increasing
    return rows.assign(**{REPEATED: copies_in(columns, "job_id", "submit", is_as_written=is_as_written)})


def render(log: model.RequestLog) -> bytes:
    """Every row has its service's figures, so that any part of the file is a trace too."""
    table = log.jobs.astype({"access_point": str, "service": str}).join(log.services, on="service")
    written = {name: numbers.map("{:.15g}".format) for name, numbers in table.select_dtypes("number").items()}
    return f"# schedlab edge trace v{VERSION}\n".encode() + as_csv(table.assign(**written)[list(COLUMNS)])


def _require_time_allowed(column: Column, rows: pd.DataFrame) -> None:
    """Deadlines that keep just ahead of the arrivals are times on the log's clock."""
    ahead, span = rows.deadline - rows.submit, rows.submit.max() - rows.submit.min()
    if len(rows) >= _ENOUGH_TO_TELL and (ahead > 0).mean() > 0.95 and ahead.median() < span / 4:
        problem = "is a time on the clock, as the other deadlines are. Give the time allowed after submit"
        raise column.fault(rows.deadline.idxmax(), problem)


def _megabytes(column: Column) -> pd.Series:
    values = column.numbers()
    if column.name == "memory_mb" and (faulty := values <= 0).any():
        raise column.fault(faulty.idxmax(), "is not above 0. Leave it empty if it is unknown")
    if (faulty := values < 0).any():
        raise column.fault(faulty.idxmax(), "is below 0. Leave it empty if it is unknown")
    return bounded(column, values, "MB")


def _require_one_value(column: Column, values: pd.Series, service: pd.Series) -> None:
    first = values.groupby(respelled(service)).transform("first")
    if (differing := values.notna() & (values != first)).any():
        line = differing.idxmax()
        raise column.fault(
            line, f"differs from the {first[line]:.15g} on an earlier row of its service. Give one value"
        )
