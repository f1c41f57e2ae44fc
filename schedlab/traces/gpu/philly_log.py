"""`cluster_job_log`, the whole log of Microsoft's Philly cluster: JSON, with each attempt to run a job.

A job's gang is that of its first attempt, and it lasts as long as its attempts together. Its tenant is its
`vc`. Times are taken for UTC. The reader follows the publisher's description, and has not been run on the
published file.
"""

import re

import msgspec
import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.rows import NO_END, job_table
from schedlab.traces.io.decoding import decode
from schedlab.traces.io.slips import REPEATED, STRAY_RUN, stray_runs
from schedlab.traces.io.source import Source, read_text, require_few

FORMAT, ABOUT = "philly-json", "Philly's log"
MAX_OBJECTS = 5_000_000
_UNKNOWN = ("", "None")
_LEFT_OUT = "an attempt without times or GPUs was left out"
_RESIZED = "attempts of several sizes, so the first one's counts"


class _Server(msgspec.Struct, gc=False):
    gpus: list[str]


class _Attempt(msgspec.Struct, gc=False):
    start_time: str | None = None
    end_time: str | None = None
    detail: list[_Server] = []


class _Job(msgspec.Struct, gc=False):
    jobid: str
    submitted_time: str | None
    attempts: list[_Attempt]
    vc: str | None = None


def sniff(head: str) -> bool:
    """A job's attempts may fill the head, so no one key is sure to be in it."""
    keys = set(re.findall(r'"(jobid|vc|attempts|submitted_time|detail|gpus)"\s*:', head))
    return head.lstrip().startswith(("[", "{")) and len(keys) >= 3


def parse(given: Source) -> Rows:
    """A job lasts as long as its attempts together. Between them it held no GPUs."""
    text, source = read_text(given.path), given.name
    require_few(text.count("{"), MAX_OBJECTS, "JSON objects", source)
    jobs = decode(text, list[_Job], source, "Philly's cluster_job_log, which is a list of jobs")
    names = pd.Series([job.jobid for job in jobs], dtype=str)
    attempts = _attempts(jobs, names, source)
    is_whole = (attempts.end >= attempts.start) & (attempts.gpus > 0)
    whole = attempts[is_whole].groupby("job")
    last = attempts.drop_duplicates("job", keep="last").set_index("job")
    table = job_table(
        job_id=names,
        submit=_instants(jobs, "submitted_time", names, source),
        tenant=[job.vc or "" for job in jobs],
        workers=whole.gpus.first().reindex(names.index),
        work=(whole.end.sum() - whole.start.sum()).reindex(names.index),
    )

    def among(numbers: pd.Series | pd.Index) -> pd.Series:
        return pd.Series(names.index.isin(numbers))

    is_stray = stray_runs(
        table.submit.iloc[attempts.job].set_axis(attempts.index), attempts.start, attempts.end
    )
    return Rows(
        table,
        FORMAT,
        faults={
            REPEATED: table.duplicated(),
            NO_END: among(last.index[last.end.isna()]) & among(attempts.job[attempts.start.notna()]),
            STRAY_RUN: among(attempts.job[is_stray & is_whole]),
        },
        changes={
            _LEFT_OUT: among(attempts.job[~is_whole]),
            _RESIZED: (whole.gpus.nunique() > 1).reindex(names.index, fill_value=False),
        },
    )


def _attempts(jobs: list[_Job], names: pd.Series, source: str) -> pd.DataFrame:
    attempts = [attempt for job in jobs for attempt in job.attempts]
    owners = np.repeat(np.arange(len(jobs)), np.array([len(job.attempts) for job in jobs], int))
    start, end = (_instants(attempts, key, names.iloc[owners], source) for key in ("start_time", "end_time"))
    gpus = np.array([sum(len(server.gpus) for server in attempt.detail) for attempt in attempts], int)
    return pd.DataFrame({"job": owners, "gpus": gpus, "start": start, "end": end})


def _instants(records: list[_Job] | list[_Attempt], field: str, names: pd.Series, source: str) -> pd.Series:
    times = pd.Series([getattr(record, field) for record in records], dtype=str)
    times = times.mask(times.isin(_UNKNOWN))
    dates = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if (unreadable := dates.isna() & times.notna()).any():
        first = unreadable.idxmax()
        raise SchedlabError(
            f"{source}, field {field}, job {names.iloc[first][:60]!r}: {times[first][:40]!r} is not a date "
            "like 2017-10-07 01:12:09."
        )
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
