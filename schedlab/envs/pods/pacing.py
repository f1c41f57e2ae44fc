"""The load of pods that come and go, and stretching their arrivals to meet one."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from schedlab.envs.pods.workload import Workload
from schedlab.errors import SchedlabError
from schedlab.traces.splits import Splits

LIGHT_LOAD = 0.5
# The range in which a stretch is sought, as logarithms.
FASTEST, SLOWEST = -20, 10


def paced(workload: Workload, splits: Splits, load: float | None) -> Workload:
    """At that load, or else at its own, with notes if that is light or another resource runs out first."""
    load_at = _load(workload.pods, workload.demands, workload.supplies, splits)
    if load:
        submit, stretch = workload.pods.submit, _stretch(load_at, load, workload.source)
        submit = submit[0] + np.floor(stretch * (submit - submit[0])).astype(np.int64)
        workload = workload._replace(pods=workload.pods.assign(submit=submit))
    elif (load := load_at(0)) < LIGHT_LOAD:
        note = f"the pods offer these nodes a load of only {load:.2f}. Use fewer nodes, or set --load."
        workload.caveats.append(note)
    main = "GPUs" if workload.by_gpu else "CPUs"
    for name, column in (("CPUs", "cpu_milli"), ("memory", "memory_mib")):
        other = _load(workload.pods, workload.pods[column], workload.nodes[column], splits)(0)
        if name != main and other > max(1, load):
            workload.caveats.append(
                f"the load of {load:.2f} is that of the {main}, but the pods ask for {other:.1f} times "
                f"the nodes' {name}. Give the nodes more, or lower --load."
            )
    return workload._replace(load=load)


def _load(pods: pd.DataFrame, asked: pd.Series, had: pd.Series, splits: Splits) -> Callable[[float], float]:
    """What live pods would ask for if none waited, as the average pod finds it, over what there is.

    It is taken in the training split's windows, which begin empty and so lack the pods that live longest.
    """
    episodes = splits.windows("train").episodes if splits.can_split else splits.full_replay("all")
    submit, runtime, amounts = (each.to_numpy(float) for each in (pods.submit, pods.runtime, asked))

    @cache
    def at(log_stretch: float) -> float:
        means = []
        for episode in episodes:
            rows = slice(episode.first, episode.first + episode.length)
            arrivals = math.exp(log_stretch) * (submit[rows] - submit[episode.first])
            seen_by = np.searchsorted(arrivals, arrivals + runtime[rows]) - np.arange(episode.length)
            means.append(np.mean(amounts[rows] * seen_by))
        return float(np.mean(means) / had.sum())

    return at


def _stretch(load_at: Callable[[float], float], load: float, source: str) -> float:
    if not load_at(SLOWEST) < load < load_at(FASTEST):
        raise SchedlabError(
            f"however fast or slowly they arrive, the pods of {source} offer these nodes a load of "
            f"{load_at(SLOWEST):.2f} to {load_at(FASTEST):.2f}, not {load:g}. "
            "Change --load or the number of nodes."
        )
    logarithm = brentq(lambda each: load_at(each) - load, FASTEST, SLOWEST, xtol=1e-6)
    return float(f"{math.exp(logarithm):.4g}")  # Rounded, so that platforms agree.
