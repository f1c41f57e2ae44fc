"""Names that have moved."""

from pathlib import Path

from schedlab.files import PathLike, write_new
from schedlab.traces.batch.job_logs import read_jobs as read_jobs
from schedlab.traces.batch.model import JobLog
from schedlab.traces.batch.plain_csv import render
from schedlab.traces.commands import convert_trace as convert_trace
from schedlab.traces.commands import generate_trace as generate_trace
from schedlab.traces.commands import inspect_trace as inspect_trace
from schedlab.traces.registry import world_of as world_of


def write_jobs(log: JobLog, out: PathLike) -> Path:
    write_new(Path(out), render(log))
    return Path(out)
