"""What Slurm's `sacct --parsable2` prints, which docs/own-log.md describes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces import clocks
from schedlab.traces.batch import sacct_cells
from schedlab.traces.batch.sacct_layout import COMMAND, SPELLINGS, lacking, mender, sources_in
from schedlab.traces.batch.sacct_runs import RESIZED, STEP, Rows, join_resized, repeats
from schedlab.traces.entries import FURTHER, Entries, Reading
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import Header, find_header, first_lines, joined, read_frames
from schedlab.traces.renaming import header_with, unread
from schedlab.traces.slips import STRAY_RUN, stray_runs

_READERS = {
    "job_id": Column.text,
    **dict.fromkeys(clocks.TIMES, Column.instants),
    **dict.fromkeys(("runtime", "estimate"), sacct_cells.seconds),
    **dict.fromkeys(("user", "cluster", "partition"), Column.names),
    **dict.fromkeys(FURTHER, Column.numbers),
    "processors": sacct_cells.processors,
}


def parse(head: str, pieces: Iterable[str], source: str, reading: Reading) -> Entries:
    if find_header(head, SPELLINGS) is None:
        raise SchedlabError(f"{source} is sacct's output, but not with -P and a header. Run\n{COMMAND}")
    header = header_with(reading.columns, head, SPELLINGS, source)
    sources = _sources(header, reading, source)
    is_quoted = header.separator != "|" or '"' in first_lines(head)[header.line - 1]
    columns, steps = _allocations(pieces, header, sources, source, is_quoted=is_quoted)
    columns |= {
        field: replace(columns[field], unit=unit) for field, unit in reading.units.items() if field in columns
    }

    is_local = columns["submit"].is_local_time()
    faults = sacct_cells.unfinished(columns["state"]) if "state" in columns else {}
    is_resizing = sacct_cells.resizing(columns.pop("state")) if "state" in columns else None
    # Each column's text is let go of as soon as it is read.
    rows = {field: read(columns.pop(field)) for field, read in _READERS.items() if field in columns}
    further, changes = sacct_cells.further_resources(columns, rows["processors"])
    rows = further | rows
    faults = faults or _without_an_end(rows)
    needs_peak = "start" in rows and not reading.processors
    running = clocks.surely_running(rows, is_local=is_local) if needs_peak else None
    moved, notes = clocks.correct(rows) if is_local else (np.False_, [])
    notes += [] if faults else ["the log has no State, End or Start, so running jobs count as finished."]
    strays: Rows = {}
    if "runtime" not in rows:
        rows["runtime"] = rows["end"] - rows["start"]
        strays[STRAY_RUN] = stray_runs(rows["submit"], rows["start"], rows["end"])
    rows.pop("end", None)

    is_unfinished = np.any(list(faults.values()), axis=0)
    extra, is_rerun = repeats(rows, (rows["runtime"] > 0) & ~is_unfinished, is_resizing)
    if is_resizing is not None and is_resizing.any():
        parts, changes[RESIZED] = join_resized(
            rows, is_resizing, ~np.any(list(extra.values()), axis=0), is_unfinished
        )
        extra |= {reason: found | faults.get(reason, False) for reason, found in parts.items()}
    changes |= {
        "part of a heterogeneous job, so scheduled alone": rows["job_id"].str.fullmatch(r"\d+\+\d+"),
        "a further run of a requeued job": is_rerun,
        clocks.MOVED: moved,
    }
    # Format 1 made up missing limits, and read other columns for a job's size.
    is_read_anew = (
        ("estimate" in rows and rows["estimate"].hasnans)
        or bool(further or moved.any() or RESIZED in changes)
        or {"alloctres", "reqcpus"} <= set(header.names)
    )
    faults |= extra | strays
    return Entries(rows, "sacct", None, {STEP: steps}, faults, changes, notes, running, is_read_anew)


def _sources(header: Header, reading: Reading, source: str) -> dict[str, str]:
    """By field, the column that gives it."""
    sources = sources_in(header) | dict(reading.columns)
    sources = {field: name for field, name in sources.items() if field not in unread(sources)}
    if absent := lacking(sources):
        raise SchedlabError(f"{source}, line {header.line}: no column '{absent}'. Run\n{COMMAND}")
    unneeded = ["requested_memory", "nodes"] * ("tres" in sources or "requested_memory" not in sources)
    unneeded += ["tres", "gres", "requested_memory", "nodes", *FURTHER] * (not reading.further)
    return {field: name for field, name in sources.items() if field not in unneeded}


def _allocations(
    pieces: Iterable[str], header: Header, sources: Mapping[str, str], source: str, *, is_quoted: bool
) -> tuple[dict[str, Column], int]:
    """Steps may be most of a log, so they are counted and left behind piece by piece."""
    wanted, frames, steps = tuple(sources.values()), [], 0
    mend = None if is_quoted else mender(header, wanted, source)
    for frame in read_frames(pieces, header, wanted, source, is_quoted=is_quoted, mend=mend):
        is_step = frame[sources["job_id"]].str.contains(r"^\d[\d_+]*\.")
        frames.append(frame[~is_step] if is_step.any() else frame)
        steps += int(is_step.sum())
    if steps and not any(map(len, frames)):
        raise SchedlabError(f"{source} has no usable job: {steps:,} ({STEP}).")
    columns = joined(frames, header, source)
    return {field: columns[name] for field, name in sources.items()}, steps


def _without_an_end(rows: Rows) -> Rows:
    """Where no State tells which jobs are unfinished."""
    if "end" not in rows and "start" not in rows:
        return {}
    if "end" not in rows:
        # Elapsed counts up to the export, so all running jobs seem to end in that last second.
        ends = rows["start"] + rows["runtime"]
        is_last = ends == ends.max()
        return {sacct_cells.RUNNING: is_last & (rows["start"][is_last].nunique() > 1)}
    has_begun = rows["start"].notna() if "start" in rows else rows["runtime"] > 0
    return {sacct_cells.PENDING: rows["end"].isna() & ~has_begun, sacct_cells.RUNNING: rows["end"].isna()}
