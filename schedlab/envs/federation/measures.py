"""How good a federation's schedule is. A job's completion time (JCT) runs from its arrival to its end."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from schedlab.traces.federation import RESOURCES


def measure(schedule: pd.DataFrame, capacities: np.ndarray) -> dict[str, float]:
    """The objective is the mean job completion time (JCT), from a job's arrival to its end.

    - `mean_jct_s` and `p99_jct_s` are of that time, and `mean_wait_s` and `max_wait_s` of that until the
      start.
    - `makespan_s` runs from the first arrival to the last end.
    - `utilisation` is each resource's share in use over all clusters, averaged over the resources.
    - `imbalance_between` is the mean difference in utilisation between two clusters, and `imbalance_within`
      that between two resources of one. Both are averaged over time, so 0 means always even.
    - `lower_bound_s`, which the world adds, is a mean JCT that no schedule can beat.
    """
    submit, start, end = (schedule[name].to_numpy(float) for name in ("submit", "start", "end"))
    times, shares = usage(schedule, capacities)
    weights = np.diff(times) / np.ptp(times)
    utilisations = [each.mean(0) for each in shares]
    work = np.array([(end - start) @ schedule[name].to_numpy(float) for name in RESOURCES])
    supply = capacities.sum(0)
    return {
        "mean_jct_s": float((end - submit).mean()),
        "mean_wait_s": float((start - submit).mean()),
        "p99_jct_s": float(np.percentile(end - submit, 99)),
        "max_wait_s": float((start - submit).max()),
        "makespan_s": float(np.ptp(times)),
        "utilisation": float((work[supply > 0] / supply[supply > 0]).mean() / np.ptp(times)),
        "imbalance_between": _mean_gap(utilisations, weights),
        "imbalance_within": float(np.mean([_mean_gap(list(each), weights) for each in shares])),
    }


def usage(schedule: pd.DataFrame, capacities: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The times of all events, and for each cluster the shares in use as [its resources, times between]."""
    submit, start, end = (schedule[name].to_numpy() for name in ("submit", "start", "end"))
    times, places = np.unique(np.concatenate([start, end, [submit.min()]]), return_inverse=True)
    clusters = schedule.cluster.array.codes
    needs = np.array([schedule[name].to_numpy(float) for name in RESOURCES])
    shares = []
    for cluster, capacity in enumerate(capacities):
        own = np.flatnonzero(clusters == cluster)
        events = places[np.concatenate([own, len(clusters) + own])]
        changes = [
            np.bincount(events, np.append(need, -need), len(times)) for need in needs[capacity > 0][:, own]
        ]
        shares.append(np.cumsum(changes, 1)[:, :-1] / capacity[capacity > 0, None])
    return times, shares


def _mean_gap(series: Sequence[np.ndarray], weights: np.ndarray) -> float:
    gaps = [np.abs(one - other) @ weights for one, other in combinations(series, 2)]
    return float(np.mean(gaps)) if gaps else 0.0
