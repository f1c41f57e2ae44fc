"""What an episode did, as tables in seconds, and its measures."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from schedlab.envs.pods.composed.composition import Composition
from schedlab.envs.pods.composed.mechanism import Measure
from schedlab.envs.pods.composed.state import SECOND, State
from schedlab.envs.pods.timeline import ASKED
from schedlab.envs.pods.workload import Workload


def timeline(state: State, workload: Workload, composition: Composition) -> pd.DataFrame:
    """A row for each stay: bound at `start`, and running from `ready`. `gpu_mask` has a bit a GPU."""
    cluster = state.cluster
    stays = state.stays[: cluster.stays]
    stays = stays[np.argsort(stays["pod"], kind="stable")]
    pods = state.pods[stays["pod"]]
    rows = cluster.first + stays["pod"].astype(np.int64)
    # A pod that does without its GPU holds none.
    demands = workload.demands.to_numpy()[rows] * ((stays["gpu_mask"] > 0) | (not workload.by_gpu))
    times = {"submit": pods["submit"], **{name: stays[name] for name in ("start", "ready", "end")}}
    columns = {
        "pod": stays["pod"],
        "row": rows,
        **{name: (cluster.origin + values) / SECOND for name, values in times.items()},
        "node": pd.Categorical.from_codes(stays["node"], workload.nodes.name),
        "gpu_mask": stays["gpu_mask"],
        "demand_pct": 100 * demands / workload.supplies.sum(),
        **{measure.column: pods[measure.column] for measure in composition.own_measures},
    }
    return pd.DataFrame(columns)


def schedule(stays: pd.DataFrame, workload: Workload, composition: Composition) -> pd.DataFrame:
    """`start` is when a pod first ran, and `node` its last."""
    last = stays.drop_duplicates("pod", keep="last").reset_index(drop=True)
    listed = workload.pods.iloc[last.row].reset_index(drop=True)
    start = stays.ready.where(stays.ready < stays.end).groupby(stays.pod).first().to_numpy()
    bound = (stays.end - stays.start).groupby(stays.pod).sum().to_numpy()
    columns = {
        "job_id": listed.job_id,
        "submit": last.submit,
        "start": start,
        **last[["end", "node"]],
        **listed[[*ASKED, "app", "is_service"]],
        "pending_s": (last.end - last.submit - bound).round(3).abs(),
        "startup_s": (start - last.submit).round(3),
        "jct_s": (last.end - last.submit).round(3),
        "evictions": stays.groupby("pod").size().to_numpy() - 1,
        **last[[measure.column for measure in composition.own_measures]],
    }
    return pd.DataFrame(columns)


def measure(jobs: pd.DataFrame, measures: Iterable[Measure]) -> dict[str, float]:
    """The cluster file names the objective. Each mechanism adds its own measures to these.

    - `mean_pending_s`, `mean_startup_s` and `mean_jct_s` are a pod's time in a queue, and from its arrival to
      its first running and to its end. A mechanism's mean over a pod's life leaves out waiting, as cost and
      energy do, so read them beside these.
    - `max_wait_s` is the longest pending or start-up time. It can't be the objective.
    - `evicted_pct` is the share of the pods that lost a place, to a move or a failure too. Nor can this.
    - `lower_bound` or `lower_bound_s` bounds an objective of latency, cost or completion time. It takes each
      pod as if it were alone, so no schedule need reach it.
    """
    sizes = {name: each[-1] for name, each in _sizes(jobs).items()}
    values = {each.name: float(each.scale * jobs[each.column].sum() / sizes[each.over]) for each in measures}
    return values | {
        "max_wait_s": float(max(jobs.pending_s.max(), jobs.startup_s.max())),
        "evicted_pct": float(100 * (jobs.evictions > 0).mean()),
    }


def so_far(jobs: pd.DataFrame, measure: Measure) -> np.ndarray:
    """Of the pods up to each."""
    return np.asarray(measure.scale * jobs[measure.column].cumsum() / _sizes(jobs)[measure.over])


def _sizes(jobs: pd.DataFrame) -> dict[str, np.ndarray]:
    submit = jobs.submit.to_numpy()
    return {
        "pods": np.arange(len(jobs)) + 1,
        "services": jobs.is_service.to_numpy().cumsum().clip(min=1),
        "span_s": (submit - submit[0]).clip(min=1 / SECOND),
    }
