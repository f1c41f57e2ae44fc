"""What the audits share. They judge an episode by the lists of pods and nodes, and use none of the rules."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from schedlab.envs.overuse import is_overused
from schedlab.envs.pods.timeline import busy_spells
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MAX_GPUS, MILLI

# What may be wrong, and where it is.
Faults = Mapping[str, ArrayLike]
INCOMPLETE = "the schedule doesn't hold each of the list's pods"


def found(faults: Faults) -> list[str]:
    return [fault for fault, where in faults.items() if np.any(where)]


def nodes_of(stays: pd.DataFrame, nodes: pd.DataFrame) -> pd.DataFrame:
    """The episode's, in the order of the codes of `stays.node`."""
    return nodes.take(pd.Index(nodes.name).get_indexer(stays.node.array.categories))


def summed(nodes: pd.DataFrame) -> list[str]:
    """The resources that are no more than an amount."""
    return ["cpu_milli", "memory_mib", *extended.among(nodes)]


def takes(named: str, model: str) -> bool:
    return not named or model in named.split("|")


def model_faults(pods: pd.DataFrame, rows: np.ndarray, nodes: pd.DataFrame, hosts: np.ndarray) -> Faults:
    """The pods in those `rows` hold GPUs of those `hosts`."""
    named = pods.models.array[rows]
    pairs = set(zip(named[named != ""], nodes.model.array[hosts[named != ""]], strict=True))
    return {"a pod is on a model that it doesn't take": [not takes(*pair) for pair in pairs]}


def capacity_faults(stays: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame) -> Faults:
    """In `fill` and `timed`, where only a shared GPU has a number. It counts once, while any pod is on it."""
    rows, start, end = (stays[name].to_numpy(np.int64) for name in ("row", "start", "end"))
    asked = {name: pods[name].to_numpy()[rows] for name in (*summed(nodes), "gpus", "gpu_milli")}
    hosts, number = stays.node.array.codes.astype(np.int64), stays.card.to_numpy(np.int64, na_value=-1)
    share = asked.pop("gpu_milli")
    has_share = (share > 0) & (share < MILLI)
    is_shared = has_share & (number >= 0)
    on_shared = (hosts * MAX_GPUS + number)[is_shared], start[is_shared], end[is_shared]
    gpus, since, until = busy_spells(*on_shared)

    amounts = {name: np.pad(each, (0, len(gpus))) for name, each in (asked | {"pods": 1 + 0 * rows}).items()}
    amounts["gpus"] = np.concatenate([asked["gpus"] * ~has_share, np.ones_like(gpus)])
    places = np.concatenate([hosts, gpus // MAX_GPUS])
    limits = np.column_stack([nodes[name] for name in (*asked, "max_pods")])[places]
    spans = np.concatenate([start, since]), np.concatenate([end, until])
    over = is_overused(places, *spans, np.column_stack(list(amounts.values())), limits)
    shares = share[is_shared, None]
    return {
        **{f"a node has more {name} in use than it has": over[at] for at, name in enumerate(amounts)},
        "a GPU is shared beyond its size": is_overused(*on_shared, shares, np.full_like(shares, MILLI)),
        "a pod with a share has no GPU": has_share & ~is_shared,
        **model_faults(pods, rows[share > 0], nodes, hosts[share > 0]),
    }
