"""Alibaba's PAI trace of 2020. Its tasks give GPUs and times, and its jobs give submissions and users.

Give `pai_task_table.csv`, with `pai_job_table.csv` beside it. A job is one gang of all its tasks' GPUs,
rounded up to whole ones. Most jobs ask for part of a GPU, so the load is overstated. The reader follows the
publisher's description, and has not been run on the published files.
"""

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.rows import NO_END, NO_GPUS, NO_INSTANCES, job_table
from schedlab.traces.io.cells import Column
from schedlab.traces.io.header import Header, Row, find_header, find_rows, trimmed
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Columns, Table

FORMAT, ABOUT = "alibaba-pai", "Alibaba's PAI tables"
JOB_FILE, TASK_FILE = "pai_job_table.csv", "pai_task_table.csv"
JOB_COLUMNS = ["job_name", "inst_id", "user", "status", "start_time", "end_time"]
TASK_COLUMNS = ["job_name", "task_name", "inst_num", "status", "start_time", "end_time"]
TASK_COLUMNS += ["plan_cpu", "plan_mem", "plan_gpu", "gpu_type"]
_OF_JOBS = ("job_name", "user", "start_time")
_OF_TASKS = ("job_name", "task_name", "inst_num", "start_time", "end_time", "plan_gpu")
_STATUS = 3
_STATUSES = ("terminated", "failed", "running", "waiting")
_NO_JOB_FILE = f"no {JOB_FILE} beside the tasks, so the first launch stands in for the submission"


def sniff(head: str) -> bool:
    return _header(head) is not None


def parse(source: Source) -> Rows:
    """A job is one gang of all its tasks' GPUs, from the first launch of one to the last end."""
    if _holds_jobs(source):
        raise SchedlabError(
            f"{source.name} is PAI's table of jobs, which gives no GPUs. "
            f"Give {TASK_FILE}, with this one beside it as {JOB_FILE}."
        )
    table = _table(source, _OF_TASKS)
    tasks = _tasks(table.read())
    is_repeated = tasks.duplicated()
    gangs = _gangs(tasks[~is_repeated])
    beside = sorted(source.path.parent.glob(f"{JOB_FILE}*"))
    listed = _submissions(Source(beside[0])) if beside else gangs.launch.rename("submit").reset_index()
    jobs = listed.drop_duplicates("job_id")
    with_tasks, gangs = len(gangs), gangs.reindex(jobs.job_id).set_axis(jobs.index)
    return Rows(
        job_table(**jobs, workers=gangs.gpus, work=gangs.end - gangs.start),
        FORMAT,
        dropped={
            "a repeated row": int(is_repeated.sum()) + len(listed) - len(jobs),
            f"not in {JOB_FILE}": with_tasks - int(gangs.gpus.count()),
            **table.dropped,
        },
        faults={
            "no tasks": gangs.gpus.isna(),
            NO_INSTANCES: gangs.unsized > 0,
            NO_GPUS: gangs.gpus == 0,
            NO_END: gangs.unended > 0,
        },
        changes={
            _NO_JOB_FILE: pd.Series(not beside, jobs.index),
            "a task that never launched still counts for its GPUs": gangs.unlaunched > 0,
        },
    )


def _tasks(columns: Columns) -> pd.DataFrame:
    """The trace leaves `plan_gpu` empty for a task without GPUs."""
    instances, each = (columns[name].numbers().clip(lower=0) for name in ("inst_num", "plan_gpu"))
    return pd.DataFrame(
        {
            "job_id": columns["job_name"].filled(),
            "role": columns["task_name"].cells,
            "percent": (instances * each).fillna(0),
            "unsized": instances.isna() & (each > 0),
            "start": _instants(columns["start_time"]),
            "end": _instants(columns["end_time"]),
        }
    )


def _gangs(tasks: pd.DataFrame) -> pd.DataFrame:
    """By job. A parameter server without a GPU often outlives the workers, so its times don't count."""
    holds, launched = tasks.percent > 0, tasks.start.notna()
    by_job = tasks.assign(
        launch=tasks.start,
        start=tasks.start.where(holds),
        end=tasks.end.where(holds & launched),
        unended=holds & launched & tasks.end.isna(),
        unlaunched=holds & ~launched,
    ).groupby("job_id", sort=False)
    totals = by_job[["percent", "unsized", "unended", "unlaunched"]].sum()
    totals["gpus"] = (totals.percent / 100).round(6)
    return totals.join(by_job.agg({"launch": "min", "start": "min", "end": "max"}))


def _submissions(source: Source) -> pd.DataFrame:
    if not _holds_jobs(source):
        raise SchedlabError(f"{source.name} is not PAI's table of jobs: expected {', '.join(JOB_COLUMNS)}.")
    columns = _table(source, _OF_JOBS).read()
    return pd.DataFrame(
        {
            "job_id": columns["job_name"].filled(),
            "submit": _instants(columns["start_time"]),
            "tenant": columns["user"].text(),
        }
    )


def _holds_jobs(source: Source) -> bool:
    header = _header(source.head)
    return header is not None and "inst_id" in header.names and "plan_gpu" not in header.names


def _instants(column: Column) -> pd.Series:
    """The trace writes 0 for a time that it doesn't know."""
    seconds = column.instants()
    return seconds.where(seconds > 0)


def _table(source: Source, wanted: tuple[str, ...]) -> Table:
    return Table(source, Layout(plain_fields(*wanted), wanted), _header(source.head))


def _header(head: str) -> Header | None:
    """The tables are published without one."""
    header = find_header(head, {name: name for name in (*JOB_COLUMNS, *TASK_COLUMNS)})
    if header and ({"job_name", "plan_gpu"} <= set(header.names) or set(JOB_COLUMNS) <= set(header.names)):
        return header

    def is_row(names: list[str], row: Row) -> bool:
        return row[_STATUS].lower() in _STATUSES and len(trimmed(row)) <= len(names)

    return find_rows(head, (TASK_COLUMNS, JOB_COLUMNS), is_row)
