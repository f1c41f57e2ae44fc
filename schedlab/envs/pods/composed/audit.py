"""Checks an episode against the lists of pods and nodes, sharing no code with the rules."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.overuse import is_overused
from schedlab.envs.pods.audit import INCOMPLETE, found, model_faults
from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.state import MAX_GPUS
from schedlab.envs.pods.workload import Workload
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MILLI

# Arrivals are cut to whole milliseconds.
TOLERANCE_S = 0.0015
SPEEDS = ("speed", "gpu_speed")
CHANGE_PACE = {"usage", "interference", "disk", "instruction_sets", "speeds", "devices", "interconnect"}


def audit(stays: pd.DataFrame, workload: Workload, cluster: Cluster, episode: Record) -> list[str]:
    logged, nodes = workload.pods.iloc[episode.first : episode.first + episode.length], workload.nodes
    if not np.array_equal(stays.row.unique(), logged.index):
        return [INCOMPLETE]
    on, asked, by_pod = cluster.mechanisms, logged.loc[stays.row].reset_index(), stays.groupby("row")
    rows, places, mask = stays.row.to_numpy(), stays.node.array.codes, stays.gpu_mask.to_numpy()
    began, hosts = logged.submit.iloc[0], nodes.iloc[places].reset_index()
    held = (mask[:, None] >> np.arange(MAX_GPUS)) & 1
    gpus = held.sum(1)
    ran = (stays.end - stays.ready).groupby(stays.row).sum()
    fastest = max(getattr(each, key) for each in cluster.nodes for key in SPEEDS) if "speeds" in on else 1
    is_exact = logged.is_service | on.keys().isdisjoint(CHANGE_PACE)
    delay = by_pod.submit.first() - began - (logged.submit - began) / episode.load
    faults = {
        "a pod's submit time differs from the list's": delay.abs() > TOLERANCE_S,
        "a pod starts before it arrives": (stays.start < stays.submit) | (stays.ready < stays.start),
        "a pod is on two nodes at once": stays.start < by_pod.end.shift(),
        "a pod doesn't run for its lifetime": (
            (is_exact & ((ran - logged.runtime).abs() > TOLERANCE_S))
            | (~is_exact & (fastest * (ran + TOLERANCE_S) < logged.runtime))
        ),
        "a pod lacks its GPUs": (gpus != asked.gpus) & ~((gpus == 0) & ("devices" in on)),
        "a pod has a GPU that its node lacks": mask >> hosts.gpus.to_numpy() > 0,
        **model_faults(workload.pods, rows[gpus > 0], nodes, places[gpus > 0]),
    }
    others, overcommit = extended.among(nodes), on["usage"].overcommit if "usage" in on else 1
    shares = held * asked[["gpu_milli"]].values
    amounts = asked.cpu_milli, asked.memory_mib, np.ones(len(asked)), asked[others], shares
    limits = overcommit * hosts.cpu_milli, hosts.memory_mib, hosts.max_pods, hosts[others], MILLI + 0 * held
    over = is_overused(places, stays.start, stays.end, np.column_stack(amounts), np.column_stack(limits))
    for at, name in enumerate(("CPU", "memory", "pods", *others)):
        faults[f"a node has more {name} in use than it has"] = over[at]
    return found(faults | {"a GPU is shared beyond its size": over[-MAX_GPUS:]})
