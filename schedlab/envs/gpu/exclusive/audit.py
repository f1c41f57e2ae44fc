"""An independent check of a finished gpu schedule, against the log and the cluster."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.workload import Profile
from schedlab.envs.overuse import is_overused
from schedlab.traces.splits import DRAWN

TICK_MS = 1
READ = ("job", "entry", "submit", "start", "end", "type", "spread", "servers", "workers")


def audit(
    timeline: pd.DataFrame, logged: pd.DataFrame, profiles: list[Profile], cluster: Cluster, episode: Record
) -> list[str]:
    """In plain arrays: on a window's rows, pandas costs more than the sums."""
    order = np.lexsort((timeline.start, timeline.job))
    job, entry, submit, start, end, *shape = (timeline[name].to_numpy()[order] for name in READ)
    is_first = np.diff(job, prepend=-1) != 0
    if job[is_first].tolist() != list(range(episode.length)):
        return ["a job never ran"]
    speeds, gpus, cpus = _as_profiled(profiles, logged.profile.to_numpy()[entry], np.array(shape))
    working = np.maximum(end - start - ~is_first * round(1000 * cluster.restart_seconds), 0)
    done, slack = np.bincount(job, working * speeds), np.bincount(job, 2 * TICK_MS * speeds)
    work, arrivals = 1000 * logged.work.to_numpy()[entry[is_first]], logged.submit.to_numpy()
    lateness = abs(submit * episode.load - 1000 * (arrivals[entry] - arrivals[episode.first]))
    is_as_logged = (lateness <= TICK_MS * (1 + episode.load)) & (entry == episode.first + job)

    limits = {"more CPUs": cluster.cpus}
    limits |= {f"more GPUs of the type '{name}'": sum(cluster.node_sizes(name)) for name in cluster.types}
    amounts = np.column_stack([cpus, *(gpus * (shape[0] == each) for each in range(len(cluster.types)))])
    over = is_overused(0 * job, start, end, amounts, np.broadcast_to(list(limits.values()), amounts.shape))
    faults = {
        "a job started before it arrived": start < submit,
        "a job ran twice at once": ~is_first[1:] & (start[1:] < end[:-1]),
        "a job had a size that it can't run at": speeds <= 0,
        "a job didn't do exactly its work": abs(done - work) > slack + 1e-9 * work,
        "the jobs aren't those of the episode": (episode.first != DRAWN) & ~is_as_logged,
        **{f"{what} were used than there are": found for what, found in zip(limits, over, strict=True)},
    }
    return [fault for fault, found in faults.items() if found.any()]


def _as_profiled(profiles: list[Profile], numbers: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Each stint's speed, GPUs and CPUs. `shapes` has rows of types, placements, servers and workers."""
    found = np.zeros((3, len(numbers)))
    for number in np.unique(numbers):
        profile, (rows,) = profiles[number], np.nonzero(numbers == number)
        *_, servers, workers = shape = tuple(shapes[:, rows])
        cpus = workers * profile.worker_cpus + servers * profile.server_cpus
        found[:, rows] = profile.speeds[shape], workers * profile.gpus, cpus
    return found
