"""Users' estimates of their jobs' run times. An unknown one is 0."""

import hashlib
from collections.abc import Sequence

import pandas as pd

from schedlab.files import ROWS_AT_ONCE

MISSING = "no estimate"
# Jobs that are killed at their limit match it too, but users pick limits from a few round values.
FEWEST_JOBS, FEWEST_VALUES, MOST_EXACT = 200, 20, 0.95


def made_exact(jobs: pd.DataFrame) -> pd.DataFrame:
    return jobs.assign(estimate=jobs.runtime)


def are_run_times(jobs: pd.DataFrame) -> bool:
    """Whether whoever made the log filled them in after the fact."""
    is_exact, given = jobs.estimate == jobs.runtime, int((jobs.estimate > 0).sum())
    are_most = given >= FEWEST_JOBS and is_exact.sum() >= MOST_EXACT * given
    return bool(are_most and jobs.estimate[is_exact].nunique() > FEWEST_VALUES)


def caveats(jobs: pd.DataFrame, *, is_exact: bool) -> list[str]:
    oracles = "which no scheduler could know. So every policy is an oracle."
    if is_exact:
        return [f"with --estimates exact, the estimates are the true run times, {oracles}"]
    found = [f"the log's estimates are the true run times, {oracles}"] if are_run_times(jobs) else []
    if missing := int((jobs.estimate == 0).sum()):
        found.append(
            f"{missing:,} of {len(jobs):,} jobs have no estimate, so plans guess their run times from jobs "
            "that have ended."
        )
    return found


def digest(jobs: pd.DataFrame, columns: Sequence[str], prefix: str = "") -> str:
    """Stored checkpoints hold this digest, in which the run time takes the place of an unknown estimate."""
    found = hashlib.sha256(prefix.encode())
    for first in range(0, len(jobs), ROWS_AT_ONCE):
        rows = jobs[first : first + ROWS_AT_ONCE][list(columns)]
        rows["estimate"] = rows.estimate.where(rows.estimate > 0, rows.runtime)
        found.update(rows.to_numpy("<i8").tobytes())
    return found.hexdigest()[:16]
