"""Our plain CSV of rigid jobs, which docs/traces.md describes, and any table whose columns the user names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import as_csv
from schedlab.traces import clocks, units, usual_names
from schedlab.traces.batch import sacct_layout
from schedlab.traces.entries import FURTHER, Entries, Reading
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import TOTALS, Header, find_header, read_columns, without_totals
from schedlab.traces.jobs import COLUMNS, JobLog
from schedlab.traces.renaming import REQUIRED, header_with, unread
from schedlab.traces.slips import REPEATED, STRAY_RUN, repeated, stray_runs

VERSION = 1
SPELLINGS = {name: name for name in COLUMNS} | {
    "id": "job_id",
    "jobid": "job_id",
    "submit_time": "submit",
    "run_time": "runtime",
    "procs": "processors",
    "requested_time": "estimate",
    "time_limit": "estimate",
    "timelimit": "estimate",
    "user_id": "user",
}
# What `--columns` may call a field. A header doesn't get these, as they would then tell its format.
FIELD_SPELLINGS = SPELLINGS | {"cpus": "processors", "cores": "processors"}
# Other worlds' tables have these too, so they tell nothing about the format.
_ALL_SPELLINGS = {name: name for names in usual_names.NAMES.values() for name in names} | SPELLINGS
# By field: what is in the name of a column that may hold it, and how to have that read.
_HINTS = {
    "memory_gb": ("mem", "If it holds each job's memory, add --columns memory_gb=NAME:UNIT."),
    "gpus": ("gpu|gres", "If it holds each job's number of GPUs, add --columns gpus=NAME."),
}
_READERS: dict[str, Callable[[Column], pd.Series]] = {
    "job_id": Column.text,
    **dict.fromkeys(clocks.TIMES, Column.instants),
    "runtime": Column.durations,
    "estimate": lambda column: column.once_each(lambda distinct: distinct.limits().durations()),
    **dict.fromkeys(("processors", "gpus"), Column.numbers),
    "memory_gb": units.gigabytes,
    **dict.fromkeys(("user", "partition", "cluster"), Column.names),
}


def recognises(head: str) -> bool:
    return find_header(head, SPELLINGS) is not None or has_usual_names(head)


def is_complete(head: str) -> bool:
    """A table of rigid jobs, ours or Slurm's. Other worlds' tables share some of the columns, but not all."""
    header = find_header(head, SPELLINGS)
    return (header is not None and set(REQUIRED) <= set(header.names)) or sacct_layout.is_complete(head)


def has_usual_names(head: str) -> bool:
    """Whether it can be read as rigid jobs, though it may be another world's too."""
    header = find_header(head, _ALL_SPELLINGS)
    return header is not None and usual_names.are_complete(header.names)


def parse(head: str, pieces: Iterable[str], source: str, reading: Reading) -> Entries:
    header = header_with(reading.columns, head, _ALL_SPELLINGS, source)
    is_ours, stated = _read_title(header.title(head), source)
    sources = _sources(header, reading, source, is_ours=is_ours)
    sizes = {field: reading.units.get(field) or units.in_name(field, name) for field, name in sources.items()}
    sizes |= {"memory_gb": sizes["memory_gb"] or 1} if "memory_gb" in sources.keys() & reading.columns else {}
    dropped = Counter[str]()
    rows, is_local = _read_rows(_above_totals(pieces, dropped), header, sources, sizes, source)
    # We write jobs by arrival, and without the columns that told the tasks of an array apart.
    is_as_written = is_ours and rows["submit"].is_monotonic_increasing
    copies = np.False_ if is_as_written else repeated(pd.DataFrame(rows, copy=False), "job_id", source)
    needs_peak = "start" in rows and not reading.processors
    running = clocks.surely_running(rows, is_local=is_local) if needs_peak else None
    moved, notes = clocks.correct(rows) if is_local else (np.False_, [])
    faults = {REPEATED: copies}
    if "runtime" not in rows:
        faults[STRAY_RUN] = stray_runs(rows["submit"], rows["start"], rows["end"]).to_numpy()
        rows["runtime"] = rows["end"] - rows["start"].where(rows["start"] >= 0)
    if "estimate" not in reading.columns and not is_ours:
        notes += usual_names.settle_estimates(rows, sources.get("estimate"))
    if not is_ours:
        unitless = {field: name for field, name in sources.items() if field in rows and not sizes[field]}
        units.require_seconds(rows, unitless, source)
    for field, (clue, hint) in _HINTS.items():
        if reading.further and field not in rows | dict(reading.columns):
            notes += [
                f"the column '{name}' isn't read. {hint}" for name in header.names if re.search(clue, name)
            ]
    # Format 1 knew no units, and no other names than ours.
    usual = {name for field, name in sources.items() if name != field and field not in reading.columns}
    is_read_anew = bool(usual or set(sizes.values()) - {None, 1} or moved.any() or copies.any())
    return Entries(rows, "csv", stated, dropped, faults, {clocks.MOVED: moved}, notes, running, is_read_anew)


def _read_title(title: str, source: str) -> tuple[bool, int | None]:
    """Whether it names our format, and the machine's size."""
    version = re.search(r"schedlab trace v(\d{1,9})", title, re.I)
    if version and int(version[1]) > VERSION:
        raise SchedlabError(
            f"{source} has trace format {version[1]}, newer than {VERSION}. Upgrade schedlab."
        )
    stated = re.search(r"processors\s*[=:]\s*(\d{1,20})", title, re.I)
    return version is not None, int(stated[1]) if stated else None


def _sources(header: Header, reading: Reading, source: str, *, is_ours: bool) -> dict[str, str]:
    """By field, the column that gives it."""
    unneeded = [*FURTHER] * (not reading.further) + ["cluster"] * is_ours + unread(reading.columns)
    sources = {field: field for field in _READERS if field in header.names} | dict(reading.columns)
    for field in sorted(_READERS, key=lambda field: field == "runtime"):
        has_ends = field == "runtime" and {"start", "end"} <= sources.keys()
        if field in sources or has_ends or field in unneeded:
            continue
        if name := usual_names.column_of(field, header, sources.values(), source):
            sources[field] = name
        elif field in REQUIRED:
            raise SchedlabError(
                f"{source}, line {header.line}: no column '{field}'. It needs {', '.join(REQUIRED)}. "
                f"If it goes by another name, give that in --columns {field}=NAME."
            )
    return {field: sources[field] for field in _READERS if field in sources and field not in unneeded}


def _read_rows(
    pieces: Iterable[str],
    header: Header,
    sources: Mapping[str, str],
    sizes: Mapping[str, float | None],
    source: str,
) -> tuple[dict[str, pd.Series], bool]:
    """By field, the values. And whether all times are dates without a zone."""
    by_name = read_columns(pieces, header, tuple(sources.values()), source)
    columns = {
        field: replace(
            by_name[name], unit=sizes[field], unit_advice=f", unless you add --columns {field}={name}:ms"
        )
        for field, name in sources.items()
    }
    by_name.clear()  # So that each column's text is let go of as soon as it is read.
    rows, is_local = {}, True
    for field in sources:
        column = columns.pop(field)
        # Beside a run time, these only serve to check it.
        is_spare = field in ("start", "end") and "runtime" in sources
        with suppress(*[SchedlabError] * is_spare):
            if field in (*REQUIRED, "estimate") and not column.unit:
                column.require_ungrouped(is_count=field == "processors")
            rows[field] = _READERS[field](column)
            is_local &= field not in clocks.TIMES or column.is_local_time()
    return rows, is_local


def _above_totals(pieces: Iterable[str], dropped: Counter[str]) -> Iterator[str]:
    for piece, following in pairwise(chain(pieces, [""])):
        if not following:
            piece, dropped[TOTALS] = without_totals(piece, lambda _: True)
        yield piece


def render(log: JobLog) -> bytes:
    jobs = log.jobs.astype({"estimate": "Int64"})
    jobs["estimate"] = jobs.estimate.mask(log.jobs.estimate == 0)
    for name in jobs.columns.intersection(FURTHER):
        # Without an exponent, and with every digit, so that it reads back the same.
        amounts = jobs[name].dropna().unique()
        jobs[name] = jobs[name].map({each: np.format_float_positional(each, trim="-") for each in amounts})
    title = f"# schedlab trace v{VERSION} processors={log.processors}\n"
    return title.encode() + as_csv(jobs)
