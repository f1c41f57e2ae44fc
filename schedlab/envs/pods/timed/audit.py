"""What is impossible where pods come and go."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.pods.audit import INCOMPLETE, capacity_faults, found, nodes_of


def audit(
    stays: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame, episode: Record, guard_hours: float
) -> list[str]:
    rows, submit, start, end = (stays[name].to_numpy() for name in ("row", "submit", "start", "end"))
    hosts, is_first = stays.node.array.codes.astype(np.int64), np.diff(rows, prepend=-1) != 0
    listed = np.arange(episode.first, episode.first + episode.length)
    if (hosts < 0).any() or not np.array_equal(rows[is_first], listed):
        return [INCOMPLETE]
    logged, priority = pods.submit.to_numpy()[rows], pods.priority.to_numpy()[rows]
    arrival = logged[0] + np.floor((logged - logged[0]) / episode.load)
    ran = np.add.reduceat(end - start, np.flatnonzero(is_first))
    evicted = np.flatnonzero(~is_first) - 1
    # A time and a node, as one number.
    began, ended = start * len(nodes) + hosts, (end * len(nodes) + hosts)[evicted]
    queued = start - np.where(is_first, submit, np.roll(end, 1))
    is_overdue = pd.Series(queued).groupby(rows).cumsum() >= (3600 * guard_hours or np.inf)
    rivals = (
        pd.Series(np.where(is_overdue, np.inf, priority))
        .groupby(began, sort=False)
        .max()
        .reindex(ended)
        .to_numpy()
    )
    faults = {
        "a pod's submit time differs from the list's": submit != arrival,
        "a pod starts before it arrives": start < submit,
        "a pod is on two nodes at once": start[evicted + 1] < end[evicted],
        "a pod doesn't run for its lifetime": ran != pods.runtime.to_numpy()[listed],
        "a pod is evicted, but not for one that is overdue or of higher priority": ~(
            rivals > priority[evicted]
        ),
    }
    return found({**faults, **capacity_faults(stays, pods, nodes_of(stays, nodes))})
