"""Our plain CSV of deep-learning jobs, and any other table of them.

That covers the logs of Microsoft's ITP, the extract of Philly that comes with Pollux, and Tiresias's traces,
whose models and iterations aren't used. Speeds are not in the file, so a converted trace needs `--speeds`
again.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.model import NO_MODEL, GpuLog
from schedlab.traces.gpu.rows import NO_END, asks_for_gpus, job_table, weights
from schedlab.traces.io import clocks, layout
from schedlab.traces.io.layout import OWN, OWN_WITH_UNIT, Field, Layout, plain_fields, time_field
from schedlab.traces.io.slips import REPEATED, STRAY_RUN, stray_runs
from schedlab.traces.io.source import PARTLY, POSSIBLY, Source
from schedlab.traces.io.table import Columns, Table

REQUIRED = ("submit", "gpus", "duration")
ABOUT = f"CSV with the columns {', '.join(REQUIRED)}"
LAYOUT = Layout(
    {
        "job_id": Field("job_id id jobid job", holds="any text; the row's number without it"),
        "submit": time_field(
            "submit submit_time arrival arrival_time timestamp", layout.USUAL_SUBMIT, holds="when it arrived"
        ),
        "tenant": Field("tenant", "cluster", "user", holds="any text"),
        "gpus": Field(
            "gpus num_gpus num_gpu gpu_num gpu_count workers",
            "n_gpus n_gpu gpu_request requested_gpus gpus_requested",
            "gpu",
            holds="a rigid job's gang, or the workers that an elastic one asks for",
        ),
        "duration": time_field("duration runtime run_time", layout.USUAL_RUNTIME, holds="how long it ran"),
        **plain_fields(
            model="a built-in model, or one of `--speeds`",
            work="an amount in the model's unit, which counts instead of `duration`",
            elastic="`yes` or `no`; if empty, a job with work and no `gpus` is elastic",
            weight="a number above 0; 1 if empty",
        ),
        "start": time_field("start", *layout.USUAL_START, holds="when it started"),
        "end": time_field("end", *layout.USUAL_END, holds="when it ended"),
    },
    REQUIRED,
    instead=[("submit", "model", "work"), ("submit", "gpus", "start", "end")],
    title="gpu trace",
)
LAYOUTS = (LAYOUT,)
_TELLTALES = {"philly": {"gpu_time", "cluster"}, "tiresias": {"iterations", "model_name"}}
_YES, _NO = ("yes", "y", "true", "1", "1.0"), ("no", "n", "false", "0", "0.0")


def sniff(head: str) -> float:
    found = LAYOUT.found(head)
    if LAYOUT.is_titled(head):
        return True
    if LAYOUT.missing(found):
        return PARTLY * ("gpus" in LAYOUT.found(head, worst=OWN) or {"model", "work"} <= found)
    return "work" in found or asks_for_gpus(head, LAYOUT, "gpus") or POSSIBLY


def parse(source: Source) -> Rows:
    table = Table(source, LAYOUT)
    columns = table.read(without=_unneeded(table))
    for name in () if table.is_ours else columns.keys() & {*REQUIRED, "work"}:
        columns[name].require_ungrouped(is_count=name == "gpus")
    submit = columns["submit"].instants()
    duration = unknown = pd.Series(np.nan, index=submit.index)
    faults, changes = {REPEATED: table.repeated(columns, submit)}, {}
    if "duration" in columns:
        times = {"submit": submit, "runtime": (duration := columns["duration"].durations())}
        with suppress(SchedlabError):  # Beside a duration, these only serve to check it.
            times |= {name: columns[name].instants() for name in ("start", "end") if name in columns}
        table.require_seconds(times, runtime=["duration"])
    elif "end" in columns:
        times = {"submit": submit} | {name: columns[name].instants() for name in ("start", "end")}
        if all(columns[name].is_local_time() for name in times):
            changes[clocks.MOVED] = clocks.correct(times)[0]
        submit, start, end = (each.where(each >= 0) for each in times.values())
        faults |= {NO_END: start.notna() & end.isna(), STRAY_RUN: stray_runs(submit, start, end)}
        duration = end - start
    gpus, work = (columns[name].numbers() if name in columns else unknown for name in ("gpus", "work"))
    named = columns["model"].text() if "model" in columns else pd.Series(NO_MODEL, index=submit.index)
    if "work" in columns:
        columns["work"].refuse(
            work.notna() & (named == NO_MODEL), "has no model. Name one, or give a duration instead"
        )
    jobs = job_table(
        submit=submit,
        workers=gpus,
        model=named.where(work.notna(), NO_MODEL),
        work=work.fillna(duration),
        elastic=_elastic(columns, work, gpus, duration),
        weight=weights(columns["weight"]) if "weight" in columns else 1.0,
        **{name: columns[name].text() for name in ("job_id", "tenant") if name in columns},
    )
    changes["a model but no work, so the duration counts"] = (
        (named != NO_MODEL) & work.isna() & (duration > 0)
    )
    format = next((name for name, names in _TELLTALES.items() if names <= set(table.header.names)), "gpu-csv")
    return Rows(jobs, format, table.dropped, faults, changes)


def render(log: GpuLog) -> bytes:
    jobs = log.jobs
    timed = jobs.model == NO_MODEL
    table = jobs.assign(
        gpus=jobs.workers.where(jobs.workers > 0),
        duration=jobs.work.where(timed),
        work=jobs.work.where(~timed),
        elastic=np.where(jobs.elastic, "yes", "no") if jobs.elastic.any() else "",
        weight=jobs.weight if (jobs.weight != 1).any() else "",
    )
    return LAYOUT.render(table, optional=table.columns.intersection(LAYOUT.fields))


def _unneeded(table: Table) -> list[str]:
    # Beside work, a column like `elapsed` records what one scheduler made of it.
    if "work" in table and ("duration" not in table or table.rank("duration") > OWN_WITH_UNIT):
        return ["duration", "start", "end"]
    return [] if "start" in table and "end" in table else ["start", "end"]


def _elastic(columns: Columns, work: pd.Series, gpus: pd.Series, duration: pd.Series) -> pd.Series:
    """Where the file doesn't say, a job with work is elastic if it gives no GPUs."""
    unsized = work.notna() & gpus.isna()
    if (column := columns.get("elastic")) is None:
        return unsized
    words = column.cells.str.lower()
    column.refuse(column.known() & ~words.isin(_YES + _NO), "is neither yes nor no")
    is_timed = words.isin(_YES) & work.isna() & duration.notna()
    column.refuse(is_timed, "needs a model and its work, since a duration holds for one size")
    return words.isin(_YES).where(column.known(), unsized)
