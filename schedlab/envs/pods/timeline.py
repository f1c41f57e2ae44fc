"""Tables of pods' stays on nodes, and what they add up to at given times."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from schedlab.envs.pods.state import NONE, State
from schedlab.envs.pods.workload import Workload

ASKED = ["cpu_milli", "memory_mib", "gpus", "gpu_milli"]


def stay_table(
    state: State, workload: Workload, stays: np.ndarray, start: ArrayLike, end: ArrayLike
) -> pd.DataFrame:
    """Of `fill` or `timed`. The categories of `node` are the episode's nodes, and `card` is a shared GPU."""
    pods, gpus = stays["pod"].astype(np.int64), stays["gpu"].astype(np.int64)
    rows, machines = state.pods["row"][pods].astype(np.int64), state.nodes["machine"][: state.cluster.nodes]
    columns = {
        "pod": pods,
        "row": rows,
        "submit": state.pods["submit"][pods],
        "node": pd.Categorical.from_codes(stays["node"], workload.nodes.name.array[machines]),
        "card": pd.arrays.IntegerArray(gpus, gpus == NONE),
        "start": start,
        "end": end,
        **{name: workload.pods[name].to_numpy()[rows] for name in ASKED},
        "demand_pct": 100 * state.table["demand"][rows] / state.cluster.supply,
    }
    return pd.DataFrame(columns, copy=False)


def level_at(times: ArrayLike, start: ArrayLike, end: ArrayLike, amounts: ArrayLike = 1) -> np.ndarray:
    """The sum of the amounts that are held at each of the times."""
    events, held = np.concatenate([start, end]), np.broadcast_to(amounts, np.shape(start))
    order = np.argsort(events, kind="stable")
    levels = np.concatenate([[0], np.concatenate([held, -held])[order].cumsum()])
    return np.asarray(levels[np.searchsorted(events[order], times, side="right")].clip(min=0))


def busy_spells(places: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, ...]:
    """The places, starts and ends of the spells that overlapping stays make. Times are whole numbers."""
    # With each place's times after those of the one before, one pass serves all.
    shifts = places.astype(np.int64) * (end.max(initial=0) - start.min(initial=0) + 1)
    order = np.argsort(shifts + start)
    shifts, start, until = shifts[order], start[order], np.maximum.accumulate((shifts + end)[order])
    begins = np.ones(len(order), bool)
    begins[1:] = (shifts + start)[1:] > until[:-1]
    return places[order][begins], start[begins], (until - shifts)[np.roll(begins, -1)]


def nodes_in_use(times: ArrayLike, nodes: pd.Series, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return level_at(times, *busy_spells(nodes.array.codes, start, end)[1:])
