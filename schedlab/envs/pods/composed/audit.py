"""Checks an episode against the lists of pods and nodes, sharing no code with the rules."""

import numpy as np
import pandas as pd

from schedlab.envs.overuse import is_overused
from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.state import MAX_CARDS
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MILLI

# Arrivals are cut to whole milliseconds.
TOLERANCE_S = 0.0015
SPEEDS = ("speed", "gpu_speed")
CHANGE_PACE = {"usage", "interference", "disk", "instruction_sets", "speeds", "devices", "interconnect"}


def audit(
    stays: pd.DataFrame, logged: pd.DataFrame, nodes: pd.DataFrame, cluster: Cluster, load: float
) -> list[str]:
    if not np.array_equal(stays.row.unique(), logged.index):
        return ["the schedule doesn't hold each of the list's pods"]
    on, asked, by_pod = cluster.mechanisms, logged.loc[stays.row].reset_index(), stays.groupby("row")
    began, hosts = logged.submit.iloc[0], nodes.iloc[stays.node.cat.codes].reset_index()
    held = (stays.cards.to_numpy()[:, None] >> np.arange(MAX_CARDS)) & 1
    cards = held.sum(1)
    ran = (stays.end - stays.ready).groupby(stays.row).sum()
    fastest = max(getattr(each, key) for each in cluster.nodes for key in SPEEDS) if "speeds" in on else 1
    is_exact = logged.is_service | on.keys().isdisjoint(CHANGE_PACE)
    pairs = pd.DataFrame({"named": asked.models, "model": hosts.model})[cards > 0].drop_duplicates()
    faults = {
        "a pod's submit time differs from the list's": (
            (by_pod.submit.first() - began - (logged.submit - began) / load).abs() > TOLERANCE_S
        ),
        "a pod starts before it arrives": (stays.start < stays.submit) | (stays.ready < stays.start),
        "a pod is on two nodes at once": stays.start < by_pod.end.shift(),
        "a pod doesn't run for its lifetime": (
            (is_exact & ((ran - logged.runtime).abs() > TOLERANCE_S))
            | (~is_exact & (fastest * (ran + TOLERANCE_S) < logged.runtime))
        ),
        "a pod lacks its cards": (cards != asked.gpus) & ~((cards == 0) & ("devices" in on)),
        "a pod has a card that its node lacks": stays.cards.to_numpy() >> hosts.gpus.to_numpy() > 0,
        "a pod is on a model that it doesn't take": [
            named and model not in named.split("|") for named, model in pairs.itertuples(index=False)
        ],
    }
    overcommit = on["usage"].overcommit if "usage" in on else 1
    others = extended.among(nodes)
    amounts = np.column_stack(
        [
            asked.cpu_milli,
            asked.memory_mib,
            np.ones(len(asked)),
            asked[others],
            held * asked[["gpu_milli"]].values,
        ]
    )
    limits = np.column_stack(
        [overcommit * hosts.cpu_milli, hosts.memory_mib, hosts.max_pods, hosts[others], MILLI + 0 * held]
    )
    over = is_overused(stays.node.cat.codes, stays.start, stays.end, amounts, limits)
    faults |= {
        f"a node has more {name} in use than it has": over[at]
        for at, name in enumerate(("CPU", "memory", "pods", *others))
    }
    faults["a card is shared beyond its size"] = over[-MAX_CARDS:]
    return [fault for fault, found in faults.items() if any(np.atleast_1d(found))]
