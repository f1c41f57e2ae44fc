"""What Slurm's `sacct --parsable2` prints, with its header.

Job steps, and jobs that are still pending or running or that never ran, are dropped. A failed, cancelled or
preempted job that ran stays. Each task of an array, each component of a heterogeneous job and each run of a
requeued job is a job. A resized job plays for its whole time at its greatest size. A share of a GPU counts as
one GPU, and other generic resources are left out. `UNLIMITED` and `Partition_Limit` give no estimate.

On nodes a job arrives at `Eligible`. In a pool it arrives at `Submit`, unless you give `--columns
submit=Eligible`. sacct quotes nothing, so a row with a bar in a job's name is read only where one reading
fits, and a line break in `SubmitLine` is an error.
"""

import re

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.batch import sacct_cells
from schedlab.traces.batch.entries import FURTHER, Entries, Reading, true_times
from schedlab.traces.batch.sacct_cells import COMMAND, LAYOUT, NEEDED, PENDING, RUNNING, mender
from schedlab.traces.cleaning import unusable
from schedlab.traces.io import clocks
from schedlab.traces.io.cells import Column
from schedlab.traces.io.header import first_lines
from schedlab.traces.io.slips import REPEATED, STRAY_RUN, shared_ids, stray_runs
from schedlab.traces.io.source import CERTAINLY, Source
from schedlab.traces.io.table import Columns, Table

ABOUT = "the output of `sacct -P`"
_UNREAD_LAYOUTS = (
    re.compile(r"^ *JobID(Raw)? .*\n-+( -+)+ *$", re.I | re.M),  # Without -P, which cuts long cells short.
    re.compile(r"\A\d(?=.*\|\d{4}-\d\d-\d\dT)(?=.*\|(COMPLETED|CANCELLED|FAILED|TIMEOUT))"),  # -n
    re.compile(r'\A\s*\{.*"(data_parser|accounting_storage)"', re.S),  # --json
)
_READERS = {
    "job_id": Column.text,
    **dict.fromkeys(clocks.TIMES, Column.instants),
    **dict.fromkeys(("runtime", "estimate"), lambda column: column.once_each(sacct_cells.seconds)),
    **dict.fromkeys(("user", "cluster", "partition"), Column.names),
    **dict.fromkeys(FURTHER, Column.numbers),
    "processors": sacct_cells.processors,
}

STEP = "job step"
PART, RESIZED = "a further part of a resized job", "resized, so played at its widest"
# Each cluster numbers its own jobs.
_JOB = ("cluster", "job_id")

Rows = dict[str, pd.Series]


def sniff(head: str) -> float:
    """Also where it was printed in a way that we don't read, so that the message can say so."""
    if (header := LAYOUT.header(head)) is None:
        return any(layout.search(head) for layout in _UNREAD_LAYOUTS)
    found, names = LAYOUT.found(head), set(header.names)
    is_telling = "job_id" in found and (found & {"runtime", "processors"} or "exitcode" in names)
    # Slurm has no column of that name, and other tables do.
    if not is_telling or names & {"runtime", "run_time"}:
        return False
    return True if LAYOUT.missing(found) else CERTAINLY


def takes_columns(source: Source) -> bool:
    return sniff(source.head) == CERTAINLY


def has_nodes(source: Source) -> bool:
    return LAYOUT.header(source.head) is not None and "tres" in Table(source, LAYOUT)


def parse(source: Source, reading: Reading) -> Entries:
    if LAYOUT.header(source.head) is None:
        raise SchedlabError(f"{source.name} is sacct's output, but not with -P and a header. Run\n{COMMAND}")
    table = Table(source, LAYOUT)
    columns, steps = _allocations(table, _needed_fields(table, reading))
    is_local = columns["submit"].is_local_time()
    faults = sacct_cells.unfinished(columns["state"]) if "state" in columns else {}
    is_resizing = sacct_cells.resizing(columns.pop("state")) if "state" in columns else None
    # Each column's text is let go of as soon as it is read.
    rows = {field: read(columns.pop(field)) for field, read in _READERS.items() if field in columns}
    further, changes = sacct_cells.further_resources(columns, rows["processors"])
    rows = further | rows
    if reading.on_nodes:
        rows |= sacct_cells.on_nodes(columns)
        if "tres" in columns:
            changes["no TRES, so it takes no memory or GPUs"] = columns["tres"].cells == ""
        rows["array"] = rows["job_id"].str.extract(r"^(\d+)_")[0].fillna("").astype("category")
    faults = faults or _without_an_end(rows)
    running, moved, notes = true_times(rows, reading, is_local=is_local)
    notes += [] if faults else ["the log has no State, End or Start, so running jobs count as finished."]
    strays: Rows = {}
    if "runtime" not in rows:
        rows["runtime"] = rows["end"] - rows["start"]
        strays[STRAY_RUN] = stray_runs(rows["submit"], rows["start"], rows["end"])
    rows.pop("end", None)

    is_unfinished = np.any(list(faults.values()), axis=0)
    extra, is_rerun = _repeats(rows, (rows["runtime"] > 0) & ~is_unfinished, is_resizing)
    if is_resizing is not None and is_resizing.any():
        parts, changes[RESIZED] = _join_resized(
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
        or {"alloctres", "reqcpus"} <= set(table.header.names)
    )
    faults |= extra | strays
    return Entries(
        rows, "sacct", None, {STEP: steps, **table.dropped}, faults, changes, notes, running, is_read_anew
    )


def _needed_fields(table: Table, reading: Reading) -> list[str]:
    if missing := LAYOUT.missing(table.candidates):
        raise SchedlabError(
            f"{table.fault(f'no column {NEEDED.get(missing[0], missing[0])!r}')} Run\n{COMMAND}"
        )
    unneeded = ["requested_memory", "nodes"] * ("tres" in table or "requested_memory" not in table)
    unneeded += ["tres", "gres", "requested_memory", "nodes", *FURTHER] * (not reading.further)
    unneeded += ["eligible", "account", "qos", "node_list"]
    if reading.on_nodes:
        unneeded = ["requested_memory"] * ("tres" in table)
    return [field for field in table.candidates if field not in unneeded]


def _allocations(table: Table, fields: list[str]) -> tuple[Columns, int]:
    """Steps may be most of a log, so they are counted and left behind piece by piece."""
    header, source, frames, steps = table.header, table.source, [], 0
    is_quoted = header.separator != "|" or '"' in first_lines(source.head)[header.line - 1]
    mend = None if is_quoted else mender(header, set(map(table.name, fields)), source.name)
    for frame in table.frames(fields, is_quoted=is_quoted, mend=mend):
        is_step = frame[table.name("job_id")].str.contains(r"^\d[\d_+]*\.")
        frames.append(frame[~is_step] if is_step.any() else frame)
        steps += int(is_step.sum())
    if steps and not any(map(len, frames)):
        raise unusable(source.name, {STEP: steps})
    return table.joined(frames, fields), steps


def _without_an_end(rows: Rows) -> Rows:
    """Where no State tells which jobs are unfinished."""
    if "end" not in rows and "start" not in rows:
        return {}
    if "end" not in rows:
        # Elapsed counts up to the export, so all running jobs seem to end in that last second.
        ends = rows["start"] + rows["runtime"]
        is_last = ends == ends.max()
        return {RUNNING: is_last & (rows["start"][is_last].nunique() > 1)}
    has_begun = rows["start"].notna() if "start" in rows else rows["runtime"] > 0
    return {PENDING: rows["end"].isna() & ~has_begun, RUNNING: rows["end"].isna()}


def _repeats(rows: Rows, ran: pd.Series, is_resizing: pd.Series | None) -> tuple[Rows, pd.Series]:
    """The rows that repeat an id and are no jobs, by reason, and those that are further runs."""
    shares_id = shared_ids(rows["job_id"]) & (ran & (rows["job_id"] != "")).to_numpy()
    shared = _table(rows, (*_JOB, "submit", "start", "user"), shares_id)
    job = _numbered(shared)
    # A spreadsheet takes step 0 of job 12 for the number 12. Steps have no user.
    has_user = shared.get("user", pd.Series("", shared.index)) != ""
    is_step = ~has_user & has_user.groupby(job).transform("any")
    is_copy = shared.duplicated()
    is_last_part = True if is_resizing is None else ~is_resizing[shares_id]
    is_rerun = job[~is_step & ~is_copy & is_last_part].duplicated()
    return {STEP: _among(is_step, ran), REPEATED: _among(is_copy, ran)}, _among(is_rerun, ran)


def _join_resized(
    rows: Rows, is_resizing: pd.Series, is_own: np.ndarray, is_unfinished: np.ndarray
) -> tuple[Rows, pd.Series]:
    """Slurm begins a new row whenever a job changes size. Each job's first row in `rows` becomes the whole.

    Gives the rows that are no jobs, by reason, and those first rows.
    """
    ids = rows["job_id"]
    picked = (ids.isin(ids[is_resizing]) & is_own).to_numpy()
    parts = _table(rows, (*_JOB, "submit", "runtime", "estimate", "processors", "nodes", *FURTHER), picked)
    parts["goes_on"], parts["is_open"] = is_resizing[picked], (is_resizing | is_unfinished)[picked]
    parts = parts.assign(job=_numbered(parts)).sort_values(["job", "submit"], kind="stable")
    is_later = parts.goes_on.groupby(parts.job).shift(fill_value=False)
    runs = parts.groupby((~is_later).cumsum())
    is_first = parts.goes_on & ~is_later
    wholes = {"runtime": "sum", "estimate": "last"} | dict.fromkeys(("processors", "nodes", *FURTHER), "max")
    for field in wholes.keys() & rows.keys():
        rows[field] = rows[field].copy()
        rows[field].update(runs[field].transform(wholes[field])[is_first])
    is_open = is_first & runs["is_open"].transform("last")
    return {PART: _among(is_later, ids), RUNNING: _among(is_open, ids)}, _among(is_first, ids)


def _among(flags: pd.Series, all_rows: pd.Series) -> pd.Series:
    return flags.reindex(all_rows.index, fill_value=False)


def _table(rows: Rows, fields: tuple[str, ...], picked: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({field: rows[field][picked] for field in fields if field in rows})


def _numbered(table: pd.DataFrame) -> pd.Series:
    return table.groupby([field for field in _JOB if field in table], observed=True).ngroup()
