"""Our plain CSV of deep-learning jobs. The Philly extract and Tiresias's traces are spellings of it."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import as_csv
from schedlab.traces import clocks, usual_names
from schedlab.traces.gpu.columns import (
    as_written,
    candidates,
    copies_in,
    read_fields,
    require_seconds,
    sources_in,
    with_units,
)
from schedlab.traces.gpu.model import NO_MODEL, GpuLog
from schedlab.traces.gpu.rows import NO_END, Rows, job_table, weights
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import Header, OwnFormat, find_header
from schedlab.traces.slips import REPEATED, STRAY_RUN, stray_runs

VERSION = 1
COLUMNS = ("job_id", "submit", "tenant", "gpus", "duration", "model", "work", "elastic", "weight")
REQUIRED = ("submit", "gpus", "duration")
REQUIRED_WITH_WORK = ("submit", "model", "work")
_OTHER_SPELLINGS = {
    "job_id": ("id", "jobid", "job"),
    "submit": ("submit_time", "arrival", "arrival_time", "timestamp"),
    "gpus": ("num_gpus", "num_gpu", "gpu_num", "gpu_count", "workers"),
    "duration": ("runtime", "run_time"),
}
_USUAL = {
    "submit": [
        with_units("submit", *_OTHER_SPELLINGS["submit"]),
        [*usual_names.NAMES["submit"], "submitted_time"],
    ],
    "gpus": [
        usual_names.spellings(
            *_OTHER_SPELLINGS["gpus"], "n_gpus", "n_gpu", "gpu_request", "requested_gpus", "gpus_requested"
        ),
        ["gpu"],
    ],
    "duration": [with_units("duration", *_OTHER_SPELLINGS["duration"]), usual_names.NAMES["runtime"]],
    "start": [usual_names.NAMES["start"]],
    "end": [usual_names.NAMES["end"]],
    "tenant": [["cluster"], ["user"]],
}
_OWN_SPELLINGS = {each: name for name in COLUMNS for each in (name, *_OTHER_SPELLINGS.get(name, ()))}
SPELLINGS = as_written({field: _USUAL[field] for field in REQUIRED}) | _OWN_SPELLINGS

_OWN = OwnFormat("gpu", VERSION, SPELLINGS, REQUIRED)
_TELLTALES = {"philly": {"gpu_time", "cluster"}, "tiresias": {"iterations", "model_name"}}
_UNIT_IN_NAME = "Put their unit (days, h, min, s or ms) in the column's name, as in duration_h."
_YES, _NO = ("yes", "y", "true", "1", "1.0"), ("no", "n", "false", "0", "0.0")


def recognises(head: str) -> bool:
    if _OWN.is_named_in(head):
        return True
    if (header := find_header(head, SPELLINGS)) is None:
        return False
    given = {field for field in (*COLUMNS, "start", "end") if candidates(header, field, _USUAL)}
    is_timed = "submit" in given and ("duration" in given or {"start", "end"} <= given)
    return "gpus" in header.names or {"model", "work"} <= given or ("gpus" in given and is_timed)


def gpu_columns(header: Header) -> list[str]:
    return candidates(header, "gpus", _USUAL)


def parse(text: str, source: str) -> Rows:
    header, is_ours = _OWN.header(text, source), _OWN.is_named_in(text)
    columns = read_fields(text, header, _sources(header, source), source)
    for name in () if is_ours else columns.keys() & {*REQUIRED, "work"}:
        if not columns[name].unit:
            columns[name].require_ungrouped(is_count=name == "gpus")
    submit = columns["submit"].instants()
    unknown = pd.Series(np.nan, index=submit.index)
    copies = copies_in(columns, "job_id", "submit", is_as_written=is_ours and submit.is_monotonic_increasing)
    faults, changes = {REPEATED: pd.Series(copies, submit.index)}, dict[str, pd.Series]()
    gpus = columns["gpus"].numbers() if "gpus" in columns else unknown
    if "duration" in columns:
        duration = columns["duration"].durations()
        if not (is_ours or columns["duration"].unit):
            _require_seconds(columns, submit, duration)
    elif "end" in columns:
        submit, duration = _from_start_to_end(columns, submit, faults, changes)
    else:
        duration = unknown
    work = columns["work"].numbers() if "work" in columns else unknown
    named = columns["model"].text() if "model" in columns else pd.Series(NO_MODEL, index=submit.index)
    if (nameless := work.notna() & (named == NO_MODEL)).any():
        raise columns["work"].fault(nameless.idxmax(), "has no model. Name one, or give a duration instead")
    table = job_table(
        submit=submit,
        workers=gpus,
        model=named.where(work.notna(), NO_MODEL),
        work=work.fillna(duration),
        elastic=_elastic(columns, work, gpus, duration),
        weight=weights(columns["weight"]) if "weight" in columns else 1.0,
        **{name: columns[name].text() for name in ("job_id", "tenant") if name in columns},
    )
    unused = (named != NO_MODEL) & work.isna() & (duration > 0)
    format = next((name for name, names in _TELLTALES.items() if names <= set(header.names)), "gpu-csv")
    return Rows(
        table,
        format,
        faults=faults,
        changes=changes | {"a model but no work, so the duration counts": unused},
    )


def render(log: GpuLog) -> bytes:
    jobs = log.jobs
    timed = jobs.model == NO_MODEL
    table = jobs.assign(
        submit=_written(jobs.submit),
        gpus=_written(jobs.workers).where(jobs.workers > 0, ""),
        duration=_written(jobs.work).where(timed, ""),
        work=_written(jobs.work).where(~timed, ""),
        elastic=np.where(jobs.elastic, "yes", "no") if jobs.elastic.any() else "",
        weight=_written(jobs.weight) if (jobs.weight != 1).any() else "",
    )
    used = [name for name in COLUMNS if (table[name] != "").any()]
    return f"# schedlab gpu trace v{VERSION}\n".encode() + as_csv(table[used])


def _sources(header: Header, source: str) -> dict[str, str]:
    # Beside work, a column like `elapsed` records what one scheduler made of it.
    usual = _USUAL | {"duration": _USUAL["duration"][:1]} if "work" in header.names else _USUAL
    sources = sources_in(header, COLUMNS, usual, source)
    ends = {field: names[0] for field in ("start", "end") if (names := candidates(header, field, _USUAL))}
    by_work = "work" in sources and "duration" not in sources
    given = [*sources, *["duration"] * (len(ends) == 2)]
    header._replace(names=given).require(
        REQUIRED_WITH_WORK if by_work or "gpus" not in given else REQUIRED, source
    )
    return sources | ends if len(ends) == 2 and not by_work else sources


def _require_seconds(columns: Mapping[str, Column], submit: pd.Series, duration: pd.Series) -> None:
    times = {"submit": submit, "runtime": duration}
    with suppress(SchedlabError):  # Beside a duration, these only serve to check it.
        times |= {name: columns[name].instants() for name in ("start", "end") if name in columns}
    require_seconds(times, columns["duration"], _UNIT_IN_NAME)


def _from_start_to_end(
    columns: Mapping[str, Column],
    submit: pd.Series,
    faults: dict[str, pd.Series],
    changes: dict[str, pd.Series],
) -> tuple[pd.Series, pd.Series]:
    """The submit times and the durations. Adds to `faults` and `changes`."""
    times = {"submit": submit} | {name: columns[name].instants() for name in ("start", "end")}
    if all(columns[name].is_local_time() for name in times):
        changes[clocks.MOVED] = pd.Series(clocks.correct(times)[0], submit.index)
    submit, start, end = (each.where(each >= 0) for each in times.values())
    faults |= {NO_END: start.notna() & end.isna(), STRAY_RUN: stray_runs(submit, start, end)}
    return submit, end - start


def _elastic(
    columns: Mapping[str, Column], work: pd.Series, gpus: pd.Series, duration: pd.Series
) -> pd.Series:
    """Where the file doesn't say, a job with work is elastic if it gives no GPUs."""
    unsized = work.notna() & gpus.isna()
    if "elastic" not in columns:
        return unsized
    column = columns["elastic"]
    words = column.cells.str.lower()
    if (unreadable := column.known() & ~words.isin(_YES + _NO)).any():
        raise column.fault(unreadable.idxmax(), "is neither yes nor no")
    if (timed := words.isin(_YES) & work.isna() & duration.notna()).any():
        raise column.fault(timed.idxmax(), "needs a model and its work, since a duration holds for one size")
    return words.isin(_YES).where(column.known(), unsized)


def _written(numbers: pd.Series) -> pd.Series:
    return numbers.map("{:.15g}".format)
