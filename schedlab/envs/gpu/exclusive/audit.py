"""An independent check of a finished gpu schedule, against the log and the cluster."""

from typing import Any

import numpy as np
import pandas as pd

from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.workload import Profile
from schedlab.traces.splits import DRAWN

TICK_MS = 1


def audit(
    timeline: pd.DataFrame, logged: pd.DataFrame, profiles: list[Profile], cluster: Cluster, episode: Any
) -> list[str]:
    stints = timeline.sort_values(["job", "start"], ignore_index=True)
    jobs = logged.iloc[stints.entry].reset_index(drop=True)
    is_first = stints.job.diff() != 0
    if stints.job[is_first].tolist() != list(range(episode.length)):
        return ["a job never ran"]
    speeds, gpus, cpus = np.zeros((3, len(stints)))
    for number, rows in jobs.groupby("profile").indices.items():
        profile, own = profiles[number], stints.iloc[rows]
        speeds[rows] = profile.speeds[own.type, own.spread, own.servers, own.workers]
        gpus[rows] = own.workers * profile.gpus
        cpus[rows] = own.workers * profile.worker_cpus + own.servers * profile.server_cpus

    working = (stints.end - stints.start - ~is_first * round(1000 * cluster.restart_seconds)).clip(lower=0)
    sums = pd.DataFrame({"done": working * speeds, "slack": 2 * TICK_MS * speeds}).groupby(stints.job).sum()
    work = 1000 * jobs.work[is_first].to_numpy()
    faults = {
        "a job started before it arrived": (stints.start < stints.submit).any(),
        "a job ran twice at once": (~is_first & (stints.start < stints.end.shift())).any(),
        "a job had a size that it can't run at": (speeds <= 0).any(),
        "a job didn't do exactly its work": (abs(sums.done - work) > sums.slack + 1e-9 * work).any(),
        "more CPUs were used than there are": _peak(stints, cpus) > cluster.cpus,
        "the jobs aren't those of the episode": episode.first != DRAWN
        and not _match(stints, jobs, episode, logged.submit.iloc[episode.first]),
    }
    for place, name in enumerate(cluster.types):
        used = _peak(stints, gpus * (stints.type == place).to_numpy())
        faults[f"more GPUs of the type '{name}' were used than there are"] = used > sum(
            cluster.node_sizes(name)
        )
    return [fault for fault, found in faults.items() if found]


def _match(stints: pd.DataFrame, jobs: pd.DataFrame, episode: Any, origin: float) -> bool:
    is_on_time = abs(stints.submit * episode.load - 1000 * (jobs.submit - origin)) <= TICK_MS * (
        1 + episode.load
    )
    return bool((is_on_time & (stints.entry == episode.first + stints.job)).all())


def _peak(stints: pd.DataFrame, amounts: np.ndarray) -> float:
    times, changes = np.concatenate([stints.start, stints.end]), np.concatenate([amounts, -amounts])
    return float(changes[np.lexsort((changes, times))].cumsum().max())
