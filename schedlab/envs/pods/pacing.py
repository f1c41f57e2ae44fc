"""The timed scenario's load, and stretching arrivals to meet one."""

import math

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from schedlab.envs.pods.workload import Workload
from schedlab.errors import SchedlabError
from schedlab.traces.splits import Splits

LIGHT_LOAD = 0.5
# The range in which a stretch is sought, as logarithms.
FASTEST, SLOWEST = -20, 10


def window_load(workload: Workload, parts: Splits, stretch: float = 1.0) -> float:
    """What live pods would ask for if none waited, as the average pod finds it, over what there is.

    It is taken in the training part's windows, which begin empty and so lack the pods that live longest.
    """
    return _asked(workload.pods, workload.demands, parts, stretch) / float(workload.supplies.sum())


def _asked(pods: pd.DataFrame, amounts: pd.Series, parts: Splits, stretch: float = 1.0) -> float:
    episodes = parts.windows("train").episodes if parts.can_split else parts.full_replay("all")
    submit, runtime, demands = (each.to_numpy(float) for each in (pods.submit, pods.runtime, amounts))
    asked = []
    for episode in episodes:
        rows = slice(episode.first, episode.first + episode.length)
        arrivals = stretch * (submit[rows] - submit[episode.first])
        seen_by = np.searchsorted(arrivals, arrivals + runtime[rows]) - np.arange(episode.length)
        asked.append(demands[rows] @ seen_by / episode.length)
    return float(np.mean(asked))


def paced(workload: Workload, parts: Splits, load: float) -> Workload:
    def load_at(logarithm: float) -> float:
        return window_load(workload, parts, math.exp(logarithm))

    if not load_at(SLOWEST) < load < load_at(FASTEST):
        raise SchedlabError(
            f"however fast or slowly they arrive, the pods of {workload.source} offer these nodes a load of "
            f"{load_at(SLOWEST):.2f} to {load_at(FASTEST):.2f}, not {load:g}. "
            "Change --load or the number of nodes."
        )
    # Rounded, so that platforms agree.
    stretch = float(f"{math.exp(brentq(lambda each: load_at(each) - load, FASTEST, SLOWEST, xtol=1e-6)):.4g}")
    submit = workload.pods.submit
    submit = submit[0] + np.floor(stretch * (submit - submit[0])).astype(np.int64)
    return workload._replace(pods=workload.pods.assign(submit=submit))


def notes_on_load(load: float) -> list[str]:
    note = f"the pods offer these nodes a load of only {load:.2f}. Use fewer nodes, or set --load."
    return [note] if load < LIGHT_LOAD else []


def notes_on_overload(workload: Workload, parts: Splits, load: float) -> list[str]:
    """The `load` is that of the main resource, and another may run out first."""
    notes, main = [], "GPUs" if workload.by_gpu else "CPUs"
    for name, column in (("CPUs", "cpu_milli"), ("memory", "memory_mib")):
        other = _asked(workload.pods, workload.pods[column], parts) / workload.nodes[column].sum()
        if name != main and other > max(1, load):
            notes.append(
                f"the load of {load:.2f} is that of the {main}, but the pods ask for {other:.1f} times "
                f"the nodes' {name}. Give the nodes more, or lower --load."
            )
    return notes
