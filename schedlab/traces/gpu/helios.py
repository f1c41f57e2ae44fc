"""SenseTime's Helios logs, and Shanghai AI Lab's Acme logs, which have the same layout."""

from schedlab.traces.gpu.columns import copies_in, require_seconds
from schedlab.traces.gpu.rows import NO_END, NO_GPUS, Rows, job_table
from schedlab.traces.io.table import Header, find_header, read_columns
from schedlab.traces.slips import REPEATED, STRAY_RUN, stray_runs

REQUIRED = ("gpu_num", "submit_time", "start_time", "end_time")
_TELLTALES = ("node_num", "cpu_num")
_SPELLINGS = {name: name for name in (*REQUIRED, *_TELLTALES)}
_OTHER_DURATION = "the duration isn't the time from start to end, which counts instead"


def recognises(head: str) -> bool:
    return _header(head) is not None


def parse(text: str, source: str) -> Rows:
    header = _header(text)
    assert header is not None
    header.require(REQUIRED, source)
    is_helios = "vc" in header.names
    tenant = "vc" if is_helios else "user"
    columns = read_columns(text, header, (*REQUIRED, "job_id", "duration", tenant), source)
    columns["gpu_num"].require_ungrouped(is_count=True)
    gpus = columns["gpu_num"].numbers()
    submit, start, end = (columns[name].instants() for name in ("submit_time", "start_time", "end_time"))
    stated = columns["duration"].durations() if "duration" in columns else end - start
    # Kalos's durations include the wait. Helios's hold even once a spreadsheet has cut the dates' seconds.
    duration = stated.fillna(end - start) if is_helios else end - start
    if is_helios and "duration" in columns:
        columns["duration"].require_ungrouped()
        times = {"submit": submit, "runtime": stated, "start": start, "end": end}
        require_seconds(times, columns["duration"], "Give them in seconds, or remove the column.")
    names = {"job_id": "job_id", "tenant": tenant}
    table = job_table(
        submit=submit,
        workers=gpus,
        work=duration.where(start.notna()),
        **{name: columns[spelled].text() for name, spelled in names.items() if spelled in columns},
    )
    return Rows(
        table,
        "helios" if is_helios else "acme",
        faults={
            REPEATED: copies_in(columns, "job_id", "submit_time"),
            NO_GPUS: ~(gpus > 0),
            NO_END: start.notna() & end.isna(),
            STRAY_RUN: stray_runs(submit, start, end) & (duration == end - start),
        },
        changes={_OTHER_DURATION: (duration - stated).abs() >= 1},
    )


def _header(text: str) -> Header | None:
    """With one column absent it is still this table, so that the message can name that column."""
    header = find_header(text, _SPELLINGS)
    is_near = header and set(_TELLTALES) <= set(header.names) and len(set(REQUIRED) - set(header.names)) <= 1
    return header if is_near else None
