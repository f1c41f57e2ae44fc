"""What an episode did, as tables in which time counts pods, and its measures."""

import numpy as np
import pandas as pd

from schedlab.envs.pods.state import NONE, STAY, State
from schedlab.envs.pods.timeline import ASKED, stay_table
from schedlab.envs.pods.workload import Workload
from schedlab.envs.world import Objective


def timeline(state: State, workload: Workload) -> pd.DataFrame:
    """A row for each pod. One that was dropped has no `node` or `start`."""
    placed, stays = state.stays[: state.cluster.stays], np.zeros(state.cluster.length, STAY)
    stays["pod"], stays["node"], stays["gpu"] = np.arange(len(stays)), NONE, NONE
    stays[placed["pod"]] = placed
    has_dropped = len(placed) < len(stays)
    start = np.where(stays["node"] < 0, np.nan, stays["start"]) if has_dropped else stays["start"]
    return stay_table(state, workload, stays, start, np.nan)


def schedule(stays: pd.DataFrame, workload: Workload) -> pd.DataFrame:
    """The percentages are as of each pod's turn, with it."""
    names, copies = workload.pods.job_id.array[stays.row.to_numpy()], stays.groupby("row").cumcount()
    suffixes = pd.array(["", *(f"#{number}" for number in range(2, copies.max() + 2))], "str")
    return stays.assign(
        job_id=names + suffixes[copies.to_numpy()],
        start=stays.start.astype("Int64"),
        arrived_pct=stays.demand_pct.cumsum(),
        allocated_pct=stays.demand_pct.where(stays.node.notna(), 0).cumsum(),
    )[["job_id", "submit", "start", "end", "node", "card", *ASKED, "arrived_pct", "allocated_pct"]]


def allocation(workload: Workload) -> Objective:
    resource = workload.resource
    return Objective(f"{resource.lower()}_allocated_pct", f"{resource} allocation (%)", sign=1, most=100)


def measure(jobs: pd.DataFrame, workload: Workload) -> dict[str, float]:
    """The objective is the share of the main resource that is allocated at the end.

    - `gpu_allocated_pct` is that, or `cpu_allocated_pct` where no pod asks for a GPU.
    - `allocated_at_100_pct` is the same when demand reaches 100%.
    - `dropped_pct` is the share of the pods that fitted nowhere.
    - `nodes_in_use` counts the nodes that have a pod at the end.
    - `upper_bound` is what no policy can exceed: 100, or the demand if that is less.
    """
    return {
        allocation(workload).measure: float(jobs.allocated_pct.iloc[-1]),
        "allocated_at_100_pct": float(jobs.allocated_pct[jobs.arrived_pct <= 100].max()),
        "dropped_pct": float(100 * jobs.node.isna().mean()),
        "nodes_in_use": float(jobs.node.nunique()),
        "upper_bound": float(min(100, jobs.arrived_pct.iloc[-1])),
    }
