"""SenseTime's Helios logs, and Shanghai AI Lab's Acme logs, which have the same layout.

Give a cluster's `cluster_log.csv`, or `trace_seren.csv` or `trace_kalos.csv`. An Acme job lasts from its
start to its end, since Kalos's `duration` includes the wait. The reader follows the publisher's description,
and has not been run on the published files.
"""

from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.rows import NO_END, NO_GPUS, asks_for_gpus, job_table
from schedlab.traces.io.layout import Field, Layout, pairs_in, plain_fields, time_field
from schedlab.traces.io.slips import REPEATED, STRAY_RUN, stray_runs
from schedlab.traces.io.source import POSSIBLY, Source
from schedlab.traces.io.table import Table

ABOUT = "the logs of Helios and Acme"
REQUIRED = ("gpu_num", "submit_time", "start_time", "end_time")
LAYOUT = Layout(
    {**plain_fields(*REQUIRED, "job_id"), "duration": time_field("duration"), "tenant": Field("vc", "user")},
    REQUIRED,
)
_OTHER_DURATION = "the duration isn't the time from start to end, which counts instead"


def sniff(head: str) -> float:
    """With one column absent it is still this table, so that the message can name that column."""
    names = header.names if (header := LAYOUT.header(head)) else []
    if not {"node_num", "cpu_num"} <= set(names) or len(LAYOUT.missing(names)) > 1:
        return False
    # Helios's logs hold long stretches of jobs without GPUs, but its virtual clusters tell them.
    return "vc" in names or asks_for_gpus(head, LAYOUT, "gpu_num") or POSSIBLY


def takes_columns(source: Source) -> bool:
    return all(field in ("job_id", "duration", "tenant") for field, _ in pairs_in(source.columns))


def parse(source: Source) -> Rows:
    table = Table(source, LAYOUT)
    columns, is_helios = table.read(), "vc" in table.header.names
    gpus = columns["gpu_num"].counts()
    submit, start, end = (columns[name].instants() for name in REQUIRED[1:])
    stated = columns["duration"].durations() if "duration" in columns else end - start
    duration = end - start
    # Kalos's durations include the wait. Helios's hold even once a spreadsheet has cut the dates' seconds.
    if "duration" in columns and (is_helios or "duration" in table.named):
        columns["duration"].require_ungrouped()
        table.require_seconds(
            {"submit": submit, "runtime": stated, "start": start, "end": end}, runtime=["duration"]
        )
        duration = stated.fillna(duration)
    names = {name: columns[name].text() for name in ("job_id", "tenant") if name in columns}
    jobs = job_table(submit=submit, workers=gpus, work=duration.where(start.notna()), **names)
    faults = {
        REPEATED: table.repeated(columns, submit),
        NO_GPUS: ~(gpus > 0),
        NO_END: start.notna() & end.isna(),
        STRAY_RUN: stray_runs(submit, start, end) & (duration == end - start),
    }
    changes = {_OTHER_DURATION: (duration - stated).abs() >= 1}
    return Rows(jobs, "helios" if is_helios else "acme", table.dropped, faults, changes)
