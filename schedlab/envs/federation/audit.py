"""Checks a finished schedule against the log and the clusters' file, sharing no code with the rules."""

import numpy as np
import pandas as pd

from schedlab.envs.federation.cluster import Federation
from schedlab.traces.federation import RESOURCES


def audit(schedule: pd.DataFrame, logged: pd.DataFrame, federation: Federation, load: float) -> list[str]:
    if not np.array_equal(schedule.job_id.array, logged.job_id.array):
        return ["the schedule doesn't hold each of the log's jobs once"]
    start, end, submit = schedule.start.to_numpy(), schedule.end.to_numpy(), logged.submit.to_numpy()
    cluster, needs = schedule.cluster.array.codes, np.array([logged[name].to_numpy() for name in RESOURCES])
    arrival = submit[0] + np.floor((submit - submit[0]) / load)
    runtime = -(-1000 * logged.runtime.to_numpy() // federation.speeds[cluster])
    faults = {
        "a job's submit time differs from the log's": (schedule.submit.to_numpy() != arrival).any(),
        "a job starts before it arrives": (start < arrival).any(),
        "a job doesn't run for its run time at its cluster's speed": (end - start != runtime).any(),
    }
    for index, (name, capacity) in enumerate(zip(federation.names, federation.capacities, strict=True)):
        own = np.flatnonzero(cluster == index)
        order = np.argsort(np.concatenate([end[own], start[own]]), kind="stable")
        peaks = np.hstack([-needs[:, own], needs[:, own]]).take(order, 1).cumsum(1).max(1, initial=0)
        for resource, peak, amount in zip(RESOURCES, peaks, capacity, strict=True):
            faults[f"{name} has {peak} of {amount} {resource} in use at once"] = peak > amount
        in_order = federation.clusters[index].scheduler == "fcfs"
        faults[f"a job overtakes another in {name}"] = in_order and (np.diff(start[own]) < 0).any()
    return [fault for fault, found in faults.items() if found]
