"""What an episode did, as tables, and its measures."""

import numpy as np
import pandas as pd

from schedlab.envs.pods.state import NEVER, State
from schedlab.envs.pods.timeline import ASKED, level_at, nodes_in_use, stay_table
from schedlab.envs.pods.workload import Workload
from schedlab.envs.world import Objective

PENDING = Objective("mean_pending_s", "mean pending time (s)", sign=-1)


def timeline(state: State, workload: Workload) -> pd.DataFrame:
    """A row for each stay on a node, pod by pod."""
    stays = state.stays[: state.cluster.stays]
    stays = stays.take(np.argsort(stays["pod"], kind="stable"))
    end = np.where(stays["end"] == NEVER, stays["due"], stays["end"])
    return stay_table(state, workload, stays, stays["start"].copy(), end)


def schedule(stays: pd.DataFrame, workload: Workload) -> pd.DataFrame:
    """`start` is a pod's first, and `node` its last. The last two columns are as of its arrival."""
    pod, start, end = (stays[name].to_numpy() for name in ("pod", "start", "end"))
    first, last = np.flatnonzero(np.diff(pod, prepend=-1)), np.flatnonzero(np.diff(pod, append=-1))
    submit = stays.submit.to_numpy()[first]
    columns = {
        "job_id": workload.pods.job_id.array[stays.row.to_numpy()[first]],
        "submit": submit,
        "start": start[first],
        **{name: stays[name].array[last] for name in ("end", "node", "card", *ASKED)},
        "pending_s": end[last] - submit - np.add.reduceat(end - start, first),
        "evictions": last - first,
        "allocated_pct": level_at(submit, start, end, stays.demand_pct.to_numpy()),
        "nodes_in_use": nodes_in_use(submit, stays.node, start, end),
    }
    return pd.DataFrame(columns, copy=False)


def measure(jobs: pd.DataFrame, workload: Workload) -> dict[str, float]:
    """The objective is a pod's mean time in the queue, after evictions too.

    - `mean_pending_s`, `p99_pending_s` and `max_wait_s` are of that time.
    - `utilisation` is the main resource's share that is allocated, and `nodes_in_use` counts the nodes with a
      pod. Both are taken as pods arrive.
    - `evicted_pct` is the share of the pods that were evicted at least once.
    - `lower_bound_s` is a mean that no schedule can beat, as what exceeds all nodes together must wait.
    """
    return {
        PENDING.measure: float(jobs.pending_s.mean()),
        "p99_pending_s": float(np.percentile(jobs.pending_s, 99)),
        "max_wait_s": float(jobs.pending_s.max()),
        "utilisation": float(jobs.allocated_pct.mean() / 100),
        "nodes_in_use": float(jobs.nodes_in_use.mean()),
        "evicted_pct": float(100 * (jobs.evictions > 0).mean()),
        "lower_bound_s": _lower_bound(jobs, workload),
    }


def _lower_bound(jobs: pd.DataFrame, workload: Workload) -> float:
    """No pod ends sooner than if it never waited, and what those ask beyond all nodes must be pending.

    The fewest pods that make up this excess are the largest.
    """
    demands = workload.demands_of(jobs).to_numpy()
    submit, due = jobs.submit.to_numpy(), (jobs.end - jobs.pending_s).to_numpy()
    times, places = np.unique(np.concatenate([submit, due]), return_inverse=True)

    def level(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(places, np.concatenate([amounts, -amounts])).cumsum()[:-1]

    excess, pending = level(demands) - workload.supplies.sum(), np.zeros(len(times) - 1)
    for size in np.sort(pd.unique(demands))[::-1]:
        if not (excess > 0).any():
            break
        held = np.ceil(excess / size).clip(0, level(1.0 * (demands == size)))
        excess, pending = excess - held * size, pending + held
    return float(pending @ np.diff(times) / len(jobs))
