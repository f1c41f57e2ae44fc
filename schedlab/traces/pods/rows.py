"""A list of pods, and a list of the nodes that they may go to.

A pod is dropped if an amount is unknown, if it asks for a share of several GPUs, or if it has no creation
time or ends before it begins. A pod that is pinned to a node, as those of DaemonSets are, is dropped too, and
what it holds is taken off that node. An empty request counts as none. A pod that was never scheduled lives
from its creation, and one without an end lives until the file's latest time. A node is dropped if it has no
CPU, memory or room for pods.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.cleaning import Marks, Rows
from schedlab.traces.io.slips import REPEATED, STRAY, YEAR_S, stray
from schedlab.traces.io.source import require_few
from schedlab.traces.pods.amounts import MAX_PODS
from schedlab.traces.pods.model import MAX_MODELS, MAX_NODES, MILLI, Machine, NodeList, PodList, Request

CLAIMS = "claims devices, and no list says how many"
UNKNOWN_AMOUNT = "an amount that is unknown"
RESIZED = "being resized, so what the scheduler reserves counts"
NO_CONTAINER_END = "a container's end is lost, so it lives until its last change of condition"
STRAY_END = "an end over ten years after the last creation, so none"
OLDER = "no creation or scheduled time, so it is there from the first creation"
# Checkpoints of format 1 were trained on other pods where a list has any of these.
READ_ANEW = {REPEATED, STRAY, CLAIMS, UNKNOWN_AMOUNT, RESIZED, NO_CONTAINER_END, STRAY_END, OLDER}
LONGEST_LIFE_S = 10 * YEAR_S
_AMOUNTS = {"cpu_milli": "CPU", "memory_mib": "memory", "gpus": "GPUs"}


def read_pods(path: PathLike, columns: str | None = None) -> PodList:
    if isinstance(listed := read_either(path, columns), NodeList):
        raise SchedlabError(f"{path} is a list of nodes, not of pods. Are the two files swapped?")
    return listed


def read_nodes(path: PathLike, columns: str | None = None) -> NodeList:
    if isinstance(listed := read_either(path, columns, "nodes"), PodList):
        raise SchedlabError(f"{path} is a list of pods, not of nodes. Are the two files swapped?")
    return listed


def read_either(path: PathLike, columns: str | None = None, preferred: str = "pods") -> PodList | NodeList:
    """The `preferred` kind, where the file could be taken for both."""
    listed: PodList | NodeList = registry.read(path, "pods", columns, preferred)
    return listed


def clean_pods(found: Rows, pinned: pd.DataFrame, source: str) -> PodList:
    """The table has `job_id` and the fields of `Request`. With times, it has the seconds `created`, `started`
    and `ended` too, and maybe `seen`, when the pod last changed."""
    rows = found.table
    require_few(len(rows), MAX_PODS, "pods", source)
    is_shared = rows.gpu_milli.between(1, MILLI - 1)
    faults = {
        "no amounts": rows[list(_AMOUNTS)].isna().all(axis=1) & (rows.extended == ""),
        "a share of several GPUs": is_shared & (rows.gpus > 1),
        "a share of no GPU": is_shared & ~(rows.gpus > 0),
        "GPUs with a share of 0": (rows.gpus > 0) & (rows.gpu_milli == 0),
    }
    # As in Kubernetes, a request that isn't made reserves nothing.
    changes = {f"an empty request of {noun}, so none": rows[name].isna() for name, noun in _AMOUNTS.items()}
    changes["no gpu_milli, so whole GPUs"] = (rows.gpus > 0) & rows.gpu_milli.isna()
    lives = _lives(rows, found.changes.get(OLDER), faults, changes) if "created" in rows else None
    kept, dropped, adjusted = found.sound(faults, changes, source, "pod")
    jobs = _requests(rows[kept], "job_id")
    _require_few_models((name for choice in jobs.models.unique() for name in choice.split("|")), source)
    if lives is not None:
        jobs = jobs.join(lives[kept].astype(np.int64)).sort_values("submit", kind="stable")
    listed = PodList(jobs.reset_index(drop=True), found.format, dropped, adjusted)
    return replace(listed, pinned=_requests(pinned, "node")) if len(pinned) else listed


def _lives(
    rows: pd.DataFrame,
    is_older: pd.Series | None,
    faults: dict[str, pd.Series],
    changes: dict[str, pd.Series],
) -> pd.DataFrame:
    """Each pod's `submit` and `runtime`. Adds to `faults` and `changes`."""
    created = rows.created.where(rows.created >= 0)
    is_apart = stray(created)
    usual = created[~is_apart]
    # A service may have run for years when the other pods come.
    is_old = created.between(usual.min() - LONGEST_LIFE_S, usual.min()) & ~(rows.ended < usual.min())
    horizon = usual.max() + LONGEST_LIFE_S
    times = rows.filter(["created", "started", "ended", "seen"])
    times = times.where((times >= 0) & (times <= horizon))
    is_unscheduled = times.started.isna()
    if is_older is not None:
        created, is_unscheduled = created.mask(is_older, usual.min()), is_unscheduled & ~is_older
    # A node's clock may lag behind the API server's.
    began = times.started.clip(lower=created).fillna(created)
    faults |= {
        "no creation time": created.isna(),
        STRAY: is_apart & ~is_old,
        "ended before it began": times.ended < began,
    }
    life = np.ceil((times.ended.fillna(times[~faults[STRAY]].max(axis=None)) - began).round(3))
    changes |= {
        STRAY_END: rows.ended > horizon,
        "scheduled before its creation, so then": times.started < created,
        "never scheduled, so it lives from its creation": is_unscheduled,
        "no end, so it lives until the file's latest time": times.ended.isna(),
        "a life of 0 s, so 1 s": life < 1,
    }
    return pd.DataFrame({"submit": created, "runtime": life.clip(lower=1)})


def _requests(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    has_gpus = rows.gpus > 0
    rows = rows.fillna(dict.fromkeys(_AMOUNTS, 0) | {"gpu_milli": MILLI})
    rows = rows.assign(gpu_milli=rows.gpu_milli.where(has_gpus, 0), models=rows.models.where(has_gpus, ""))
    return rows[[label, *Request._fields]].astype({label: str} | Request.__annotations__)


def clean_nodes(found: Rows, source: str) -> NodeList:
    """The table has a `name`, which is unique but for the faults, and the fields of `Machine`."""
    require_few(len(found.table), MAX_NODES, "nodes", source)
    kept, dropped, adjusted = found.sound(without_room(found.table), {}, source, "node")
    rows = found.table[kept]
    rows = rows.assign(model=rows.model.where(rows.gpus > 0, ""))
    _require_few_models(rows.model, source)
    nodes = rows[["name", *Machine._fields]].astype({"name": str} | Machine.__annotations__)
    return NodeList(nodes.reset_index(drop=True), found.format, dropped, adjusted)


def without_room(nodes: pd.DataFrame) -> Marks:
    return {
        "no CPU to allocate": ~(nodes.cpu_milli > 0),
        "no memory to allocate": ~(nodes.memory_mib > 0),
        "no room for pods": nodes.max_pods <= 0,
    }


def _require_few_models(names: Iterable[str], source: str) -> None:
    require_few(len(set(names) - {""}), MAX_MODELS, "models of GPU", source)
