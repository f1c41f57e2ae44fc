"""The rows of `sacct` that share a job's id: copies, further runs, and the parts of a resized job."""

import numpy as np
import pandas as pd

from schedlab.traces.batch.entries import FURTHER
from schedlab.traces.batch.sacct_cells import RUNNING
from schedlab.traces.io.slips import REPEATED, shared_ids

STEP = "job step"
PART, RESIZED = "a further part of a resized job", "resized, so played at its widest"
# Each cluster numbers its own jobs.
_JOB = ("cluster", "job_id")

Rows = dict[str, pd.Series]


def repeats(rows: Rows, ran: pd.Series, is_resizing: pd.Series | None) -> tuple[Rows, pd.Series]:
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
    is_step, is_copy, is_rerun = (
        found.reindex(ran.index, fill_value=False) for found in (is_step, is_copy, is_rerun)
    )
    return {STEP: is_step, REPEATED: is_copy}, is_rerun


def join_resized(
    rows: Rows, is_resizing: pd.Series, is_own: np.ndarray, is_unfinished: np.ndarray
) -> tuple[Rows, pd.Series]:
    """Slurm begins a new row whenever a job changes size. Each job's first row in `rows` becomes the whole.

    Gives the rows that are no jobs, by reason, and those first rows.
    """
    ids = rows["job_id"]
    picked = (ids.isin(ids[is_resizing]) & is_own).to_numpy()
    parts = _table(rows, (*_JOB, "submit", "runtime", "estimate", "processors", *FURTHER), picked)
    parts["goes_on"], parts["is_open"] = is_resizing[picked], (is_resizing | is_unfinished)[picked]
    parts = parts.assign(job=_numbered(parts)).sort_values(["job", "submit"], kind="stable")
    is_later = parts.goes_on.groupby(parts.job).shift(fill_value=False)
    runs = parts.groupby((~is_later).cumsum())
    is_first = parts.goes_on & ~is_later
    wholes = {"runtime": "sum", "estimate": "last"} | dict.fromkeys(("processors", *FURTHER), "max")
    for field in wholes.keys() & rows.keys():
        rows[field] = rows[field].copy()
        rows[field].update(runs[field].transform(wholes[field])[is_first])
    is_open = is_first & runs["is_open"].transform("last")
    is_later, is_open, is_first = (
        found.reindex(ids.index, fill_value=False) for found in (is_later, is_open, is_first)
    )
    return {PART: is_later, RUNNING: is_open}, is_first


def _table(rows: Rows, fields: tuple[str, ...], picked: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({field: rows[field][picked] for field in fields if field in rows})


def _numbered(table: pd.DataFrame) -> pd.Series:
    return table.groupby([field for field in _JOB if field in table], observed=True).ngroup()
