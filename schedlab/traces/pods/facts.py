"""What `schedlab trace inspect` says about a list of pods or of nodes."""

from typing import Any

import numpy as np
import pandas as pd

from schedlab.files import PathLike
from schedlab.traces.pods import extended
from schedlab.traces.pods.amounts import MIB_PER_GIB
from schedlab.traces.pods.fitting import fits_no_node, room_for, with_extended
from schedlab.traces.pods.formats import read_nodes
from schedlab.traces.pods.model import MILLI, NodeList, PodList


def facts(listed: PodList | NodeList, nodes: PathLike | None) -> dict[str, Any]:
    if isinstance(listed, NodeList):
        return _node_facts(listed.nodes)
    jobs = listed.jobs
    cards_milli = jobs.gpus * jobs.gpu_milli
    asked = _totals(jobs, cards_milli.sum() / MILLI)
    found = {
        "shapes": len(jobs.drop_duplicates(["cpu_milli", "gpus", "gpu_milli"])),
        "asked": asked,
        "span_s": int(jobs.submit.iloc[-1] - jobs.submit.iloc[0]) if listed.has_times else None,
        "peak_gpus": _peak(jobs, cards_milli) / MILLI if listed.has_times else None,
        "load": None,
    }
    if nodes is None:
        return found
    cluster = read_nodes(nodes)
    room = room_for(listed, cluster.nodes, str(nodes))
    capacity = _totals(room.nodes, room.nodes.gpus.sum())
    loads = {
        resource: amount / capacity[resource] for resource, amount in asked.items() if capacity.get(resource)
    }
    unfit = int(fits_no_node(*with_extended(jobs, room.nodes)).sum())
    caveats = [*cluster.caveats, *room.caveats]
    caveats += [f"{unfit:,} of the pods fit no node, even an empty one."] * bool(unfit)
    return found | {"load": max(loads.values()), "loads": loads, "unfit": unfit, "caveats": caveats}


def _node_facts(nodes: pd.DataFrame) -> dict[str, Any]:
    cards = nodes[nodes.gpus > 0].groupby("model").gpus.sum().sort_values(ascending=False, kind="stable")
    return {
        "nodes": len(nodes),
        "shapes": len(nodes.drop(columns="name").drop_duplicates()),
        "capacity": _totals(nodes, nodes.gpus.sum()),
        "gpus_by_model": {model or "unnamed": int(count) for model, count in cards.items()},
    }


def _totals(table: pd.DataFrame, gpus: float) -> dict[str, float]:
    cores, memory_gib = table.cpu_milli.sum() / MILLI, table.memory_mib.sum() / MIB_PER_GIB
    names = sorted(extended.names_in(table.extended) - set(extended.CARDS))
    others = {name: float(extended.column(table.extended, name).astype(float).sum()) for name in names}
    return {"gpus": float(gpus), "cores": float(cores), "memory_gib": float(memory_gib)} | others


def _peak(jobs: pd.DataFrame, amounts: pd.Series) -> int:
    """The most that is in use at once, if every pod starts as it arrives."""
    times = np.concatenate([jobs.submit, jobs.submit + jobs.runtime])
    return int(pd.Series(np.concatenate([amounts, -amounts])).groupby(times).sum().cumsum().max())
