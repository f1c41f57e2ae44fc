"""What is impossible where no pod leaves."""

import numpy as np
import pandas as pd

from schedlab.envs.pods.audit import capacity_faults, found, nodes_of, summed, takes
from schedlab.traces.pods.model import MAX_GPUS, MILLI


def audit(stays: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame, split: range) -> list[str]:
    nodes, placed = nodes_of(stays, nodes), stays[stays.node.notna()]
    dropped = pods.take(stays.row[stays.node.isna()])
    faults = {
        "a pod isn't of the episode's split": ~stays.row.between(split.start, split.stop - 1),
        "a pod is offered twice": not (stays.pod.is_unique and stays.row[: len(split)].is_unique),
        "a pod is dropped though a node has room for it": _has_room(placed, dropped, pods, nodes),
    }
    return found({**faults, **capacity_faults(placed.assign(end=len(stays)), pods, nodes)})


def _has_room(placed: pd.DataFrame, dropped: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame) -> bool:
    """Nothing leaves, so what fits at the end fitted when it was dropped."""
    hosts, rows, sizes = placed.node.array.codes, placed.row.to_numpy(), summed(nodes)
    number = placed.card.to_numpy(np.int64, na_value=-1)

    def held(name: str, counts: np.ndarray | int = 1) -> np.ndarray:
        return np.bincount(hosts, pods[name].to_numpy()[rows] * counts, len(nodes))

    free = np.column_stack([nodes[name].to_numpy() - held(name) for name in sizes])
    has_slot = np.bincount(hosts, minlength=len(nodes)) < nodes.max_pods.to_numpy()
    shares = np.zeros((len(nodes), min(MAX_GPUS, number.max(initial=0) + 1)), np.int64)
    np.add.at(shares, (hosts[number >= 0], number[number >= 0]), pods.gpu_milli.to_numpy()[rows[number >= 0]])
    idle = nodes.gpus.to_numpy() - held("gpus", number < 0) - np.count_nonzero(shares, 1)
    roomiest = MILLI - shares.min(1, initial=MILLI, where=shares > 0)
    columns = (dropped[name].tolist() for name in ("gpus", "gpu_milli", "models", *sizes))
    for gpus, share, named, *asked in set(zip(*columns, strict=True)):
        fits = (free >= asked).all(1) & has_slot & ((idle >= gpus) | (roomiest >= share))
        if fits.any() and any(takes(named, model) or not gpus for model in set(nodes.model[fits])):
            return True
    return False
