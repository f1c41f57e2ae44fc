"""Checks a finished schedule against the log itself, sharing no code with the rules."""

import numpy as np
import pandas as pd


def audit(schedule: pd.DataFrame, logged: pd.DataFrame, processors: int, load: float) -> list[str]:
    if not np.array_equal(schedule.job_id, logged.job_id):
        return ["the schedule doesn't hold each of the log's jobs once"]
    start, end = schedule.start.to_numpy(), schedule.end.to_numpy()
    submit, widths = logged.submit.to_numpy(), logged.processors.to_numpy()
    arrival = submit[0] + np.floor((submit - submit[0]) / load)
    times, changes = np.concatenate([end, start]), np.concatenate([-widths, widths])
    in_use = np.cumsum(changes[np.argsort(times, kind="stable")])
    faults = {
        "a job's submit time differs from the log's": (schedule.submit.to_numpy() != arrival).any(),
        "a job starts before it arrives": (start < arrival).any(),
        "a job doesn't run for its run time": (end - start != logged.runtime.to_numpy()).any(),
        f"{in_use.max()} of {processors} processors are in use at once": in_use.max() > processors,
    }
    return [fault for fault, found in faults.items() if found]
