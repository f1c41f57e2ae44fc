"""`schedlab trace` on lists of pods and of nodes."""

import numpy as np
import pandas as pd

from schedlab.files import PathLike
from schedlab.traces.families import Facts, Outline, counted, in_days
from schedlab.traces.pods import extended
from schedlab.traces.pods.amounts import MIB_PER_GIB
from schedlab.traces.pods.fitting import fits_no_node, room_for, with_extended
from schedlab.traces.pods.generator import generate_pods
from schedlab.traces.pods.model import MILLI, NodeList, PodList
from schedlab.traces.pods.options import ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.pods.plain_csv import render as render
from schedlab.traces.pods.rows import read_either, read_nodes

_RESOURCES = {"gpus": "GPUs", "cores": "cores", "memory_gib": "memory"}
_UNITS = _RESOURCES | {"memory_gib": "GiB"}


def read(path: PathLike, chosen: InspectOptions | ConvertOptions) -> PodList | NodeList:
    return read_either(path, chosen.columns)


def generate(chosen: GenerateOptions) -> PodList:
    return generate_pods(chosen.jobs, chosen.seed)


def facts(listed: PodList | NodeList, chosen: InspectOptions) -> Facts:
    if isinstance(listed, NodeList):
        return _node_facts(listed.nodes)
    jobs = listed.jobs
    gpus_milli = jobs.gpus * jobs.gpu_milli
    asked = _totals(jobs, gpus_milli.sum() / MILLI)
    found = {
        "shapes": len(jobs.drop_duplicates(["cpu_milli", "gpus", "gpu_milli"])),
        "asked": asked,
        "span_s": int(jobs.submit.iloc[-1] - jobs.submit.iloc[0]) if listed.has_times else None,
        "peak_gpus": _peak(jobs, gpus_milli) / MILLI if listed.has_times else None,
        "load": None,
    }
    if chosen.nodes is None:
        return found
    cluster = read_nodes(chosen.nodes)
    room = room_for(listed, cluster.nodes, chosen.nodes)
    capacity = _totals(room.nodes, room.nodes.gpus.sum())
    loads = {
        resource: amount / capacity[resource] for resource, amount in asked.items() if capacity.get(resource)
    }
    unfit = int(fits_no_node(*with_extended(jobs, room.nodes)).sum())
    caveats = [*cluster.caveats, *room.caveats]
    caveats += [f"{unfit:,} of the pods fit no node, even an empty one."] * bool(unfit)
    return found | {"load": max(loads.values()), "loads": loads, "unfit": unfit, "caveats": caveats}


def describe(found: Facts) -> Facts:
    lines = counted(found, "nodes", "shapes")
    if "capacity" in found:
        models = ", ".join(f"{count:,} {model}" for model, count in found["gpus_by_model"].items())
        return lines | {"capacity": _with_units(found["capacity"]), "GPUs": models or "none"}
    lines |= {"asked": _with_units(found["asked"]), "span": in_days(found["span_s"])}
    if found["peak_gpus"]:
        lines["peak"] = f"{found['peak_gpus']:,.1f} GPUs at once, if no pod waits"
    if found["load"] is None:
        return lines | {"load": "unknown without --nodes"}
    each = ", ".join(
        f"{load:.2f} of the {_RESOURCES.get(name, name)}" for name, load in found["loads"].items()
    )
    return lines | {"load": f"{found['load']:.2f} if no pod leaves: {each}"}


def outline(listed: PodList | NodeList, _: InspectOptions) -> Outline:
    table = listed.nodes if isinstance(listed, NodeList) else listed.jobs
    gpus = table.gpus * table.get("gpu_milli", MILLI) / MILLI
    spreads = {"cores": table.cpu_milli / MILLI, "memory (GiB)": table.memory_mib / MIB_PER_GIB, "GPUs": gpus}
    if "submit" not in table:
        return Outline("nodes" if isinstance(listed, NodeList) else "pods", spreads)
    resource = "GPUs" if gpus.any() else "cores"
    work = spreads[resource] * table.runtime
    return Outline("pods", {"life (s)": table.runtime, **spreads}, table.submit, work, resource)


def _with_units(amounts: dict[str, float]) -> str:
    return ", ".join(f"{round(amount, 1):,.15g} {_UNITS.get(name, name)}" for name, amount in amounts.items())


def _node_facts(nodes: pd.DataFrame) -> Facts:
    gpus = nodes[nodes.gpus > 0].groupby("model").gpus.sum().sort_values(ascending=False, kind="stable")
    return {
        "nodes": len(nodes),
        "shapes": len(nodes.drop(columns="name").drop_duplicates()),
        "capacity": _totals(nodes, nodes.gpus.sum()),
        "gpus_by_model": {model or "unnamed": int(count) for model, count in gpus.items()},
    }


def _totals(table: pd.DataFrame, gpus: float) -> dict[str, float]:
    cores, memory_gib = table.cpu_milli.sum() / MILLI, table.memory_mib.sum() / MIB_PER_GIB
    names = sorted(extended.names_in(table.extended) - set(extended.GPU_RESOURCES))
    others = {name: float(extended.column(table.extended, name).astype(float).sum()) for name in names}
    return {"gpus": float(gpus), "cores": float(cores), "memory_gib": float(memory_gib)} | others


def _peak(jobs: pd.DataFrame, amounts: pd.Series) -> int:
    """The most that is in use at once, if every pod starts as it arrives."""
    times = np.concatenate([jobs.submit, jobs.submit + jobs.runtime])
    return int(pd.Series(np.concatenate([amounts, -amounts])).groupby(times).sum().cumsum().max())
