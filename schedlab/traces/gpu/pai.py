"""Alibaba's PAI trace of 2020. Its tasks give GPUs and times, and its jobs give submissions and users."""

from pathlib import Path

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.gpu.lines import all_cells, cells_of, read_table, without_title
from schedlab.traces.gpu.rows import NO_END, NO_GPUS, NO_INSTANCES, Rows, filled, job_table
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import SEPARATORS, Header, find_header, first_lines, read_columns

FORMAT = "alibaba-pai"
JOB_FILE, TASK_FILE = "pai_job_table.csv", "pai_task_table.csv"
JOB_COLUMNS = ["job_name", "inst_id", "user", "status", "start_time", "end_time"]
TASK_COLUMNS = ["job_name", "task_name", "inst_num", "status", "start_time", "end_time"]
TASK_COLUMNS += ["plan_cpu", "plan_mem", "plan_gpu", "gpu_type"]
_OF_JOBS = ("job_name", "user", "start_time")
_OF_TASKS = ("job_name", "task_name", "inst_num", "start_time", "end_time", "plan_gpu")
_STATUS = 3
_STATUSES = ("terminated", "failed", "running", "waiting")
_NO_JOB_FILE = f"no {JOB_FILE} beside the tasks, so the first launch stands in for the submission"


def recognises(head: str) -> bool:
    return _layout(head) is not None


def parse(text: str, source: str) -> Rows:
    """A job is one gang of all its tasks' GPUs, from the first launch of one to the last end."""
    if _holds_jobs(text):
        raise SchedlabError(
            f"{source} is PAI's table of jobs, which gives no GPUs. "
            f"Give {TASK_FILE}, with this one beside it as {JOB_FILE}."
        )
    tasks = _tasks(_columns(text, _OF_TASKS, source))
    is_repeated = tasks.duplicated()
    gangs = _gangs(tasks[~is_repeated])
    beside = sorted(Path(source).parent.glob(f"{JOB_FILE}*"))
    listed = _submissions(beside[0]) if beside else gangs.launch.rename("submit").reset_index()
    jobs = listed.drop_duplicates("job_id")
    with_tasks, gangs = len(gangs), gangs.reindex(jobs.job_id).set_axis(jobs.index)
    return Rows(
        job_table(**jobs, workers=gangs.gpus, work=gangs.end - gangs.start),
        FORMAT,
        dropped={
            "a repeated row": int(is_repeated.sum()) + len(listed) - len(jobs),
            f"not in {JOB_FILE}": with_tasks - int(gangs.gpus.count()),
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


def _tasks(columns: dict[str, Column]) -> pd.DataFrame:
    """The trace leaves `plan_gpu` empty for a task without GPUs."""
    instances, each = (columns[name].numbers().clip(lower=0) for name in ("inst_num", "plan_gpu"))
    return pd.DataFrame(
        {
            "job_id": filled(columns["job_name"]),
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
    return totals.assign(
        gpus=(totals.percent / 100).round(6),
        launch=by_job.launch.min(),
        start=by_job.start.min(),
        end=by_job.end.max(),
    )


def _submissions(path: Path) -> pd.DataFrame:
    if not _holds_jobs(text := read_table(path)):
        raise SchedlabError(f"{path} is not PAI's table of jobs: expected {', '.join(JOB_COLUMNS)}.")
    columns = _columns(text, _OF_JOBS, str(path))
    return pd.DataFrame(
        {
            "job_id": filled(columns["job_name"]),
            "submit": _instants(columns["start_time"]),
            "tenant": columns["user"].text(),
        }
    )


def _holds_jobs(text: str) -> bool:
    layout = _layout(text)
    return layout is not None and "inst_id" in layout[1].names and "plan_gpu" not in layout[1].names


def _instants(column: Column) -> pd.Series:
    """The trace writes 0 for a time that it doesn't know."""
    seconds = column.instants()
    return seconds.where(seconds > 0)


def _columns(text: str, wanted: tuple[str, ...], source: str) -> dict[str, Column]:
    layout = _layout(text)
    assert layout is not None
    title_lines, header = layout
    header.require(wanted, source)
    return read_columns(without_title(text, title_lines), header, wanted, source)


def _layout(text: str) -> tuple[int, Header] | None:
    """The tables are published without a header. Gives the lines of a title then, and the columns."""
    header = find_header(text, {name: name for name in (*JOB_COLUMNS, *TASK_COLUMNS)})
    if header and ({"job_name", "plan_gpu"} <= set(header.names) or set(JOB_COLUMNS) <= set(header.names)):
        return 0, header
    lines = first_lines(text)
    for separator in SEPARATORS:
        # The first line with so many cells decides, so that another table's header isn't taken for a title.
        first = next((at for at, line in enumerate(lines) if len(cells_of(line, separator)) > _STATUS), None)
        if first is None or (cells := cells_of(lines[first], separator))[_STATUS].lower() not in _STATUSES:
            continue
        for names in (TASK_COLUMNS, JOB_COLUMNS):
            if len(cells) <= len(names) <= len(all_cells(lines[first], separator)):
                return first, Header(0, separator, names)
    return None
