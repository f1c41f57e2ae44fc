"""The cleaning that every format of pods and of nodes shares."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.jobs import drop_faulty, nonzero
from schedlab.traces.pods.amounts import MAX_PODS
from schedlab.traces.pods.model import MAX_MODELS, MAX_NODES, MILLI, Machine, NodeList, PodList, Request
from schedlab.traces.slips import REPEATED, STRAY, YEAR_S, stray

MOST = {"pods": MAX_PODS, "nodes": MAX_NODES}
CLAIMS = "claims devices, and no list says how many"
UNKNOWN_AMOUNT = "an amount that is unknown"
RESIZED = "being resized, so what the scheduler reserves counts"
NO_CONTAINER_END = "a container's end is lost, so it lives until its last change of condition"
STRAY_END = "an end over ten years after the last creation, so none"
# Checkpoints of format 1 were trained on other pods where a list has any of these.
READ_ANEW = {REPEATED, STRAY, CLAIMS, UNKNOWN_AMOUNT, RESIZED, NO_CONTAINER_END, STRAY_END}
LONGEST_LIFE_S = 10 * YEAR_S
_AMOUNTS = {"cpu_milli": "CPU", "memory_mib": "memory", "gpus": "GPUs"}
Marks = Mapping[str, Any]
"""By reason, a flag for each row."""


def require_few(count: int, kind: str, source: str) -> None:
    if count > MOST[kind]:
        raise SchedlabError(f"{source} has more than the limit of {MOST[kind]:,} {kind}. Use a part of it.")


def clean_pods(
    rows: pd.DataFrame,
    format: str,
    source: str,
    dropped: Mapping[str, int],
    *,
    faults: Marks | None = None,
    changes: Marks | None = None,
    pinned: pd.DataFrame,
) -> PodList:
    """`rows` has `job_id` and the fields of `Request`, with NaN for an unknown number. With times, it has the
    seconds `created`, `started` and `ended` too, and maybe `seen`, when the pod last changed."""
    require_few(len(rows), "pods", source)
    is_shared, changes = rows.gpu_milli.between(1, MILLI - 1), dict(changes or {})
    faults = {
        **(faults or {}),
        "no amounts": rows[list(_AMOUNTS)].isna().all(axis=1) & (rows.extended == ""),
        "a share of several cards": is_shared & (rows.gpus > 1),
        "a share of no card": is_shared & ~(rows.gpus > 0),
        "cards with a share of 0": (rows.gpus > 0) & (rows.gpu_milli == 0),
    }
    if has_times := "created" in rows:
        rows, latest = _with_sound_times(rows, faults, changes)
    rows, dropped = drop_faulty(rows, faults, source, dropped, "pod")
    adjusted = _counted(changes, rows) | {
        # As in Kubernetes, a request that isn't made reserves nothing.
        **{
            f"an empty request of {noun}, so none": int(rows[name].isna().sum())
            for name, noun in _AMOUNTS.items()
        },
        "no gpu_milli, so whole cards": int(((rows.gpus > 0) & rows.gpu_milli.isna()).sum()),
    }
    jobs = _requests(rows, "job_id")
    _require_few_models((name for choice in jobs.models.unique() for name in choice.split("|")), source)
    if has_times:
        life = np.ceil((rows.ended.fillna(latest) - rows.started.fillna(rows.created)).round(3))
        adjusted |= {
            "never scheduled, so it lives from its creation": int(rows.started.isna().sum()),
            "no end, so it lives until the file's latest time": int(rows.ended.isna().sum()),
            "a life of 0 s, so 1 s": int((life < 1).sum()),
        }
        jobs = jobs.assign(submit=rows.created.astype(np.int64), runtime=life.clip(lower=1).astype(np.int64))
        jobs = jobs.sort_values("submit", kind="stable")
    listed = PodList(jobs.reset_index(drop=True), format, dropped, nonzero(adjusted))
    return replace(listed, pinned=_requests(pinned, "node")) if len(pinned) else listed


def _with_sound_times(
    rows: pd.DataFrame, faults: dict[str, Any], changes: dict[str, Any]
) -> tuple[pd.DataFrame, float]:
    """Adds to `faults` and `changes`, and gives the file's latest time too."""
    created = rows.created.where(rows.created >= 0)
    is_apart = stray(created)
    usual = created[~is_apart]
    # A service may have run for years when the other pods come.
    is_old = created.between(usual.min() - LONGEST_LIFE_S, usual.min()) & ~(rows.ended < usual.min())
    faults |= {"no creation time": created.isna(), STRAY: is_apart & ~is_old}
    horizon = usual.max() + LONGEST_LIFE_S
    changes[STRAY_END] = rows.ended > horizon
    times = rows.filter(["created", "started", "ended", "seen"])
    times = times.where((times >= 0) & (times <= horizon))
    # A node's clock may lag behind the API server's.
    changes["scheduled before its creation, so then"] = times.started < created
    rows = rows.assign(started=times.started.clip(lower=created), ended=times.ended)
    faults["ended before it began"] = rows.ended < rows.started.fillna(created)
    return rows, float(times[~faults[STRAY]].max(axis=None))


def _requests(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    has_cards = rows.gpus > 0
    rows = rows.fillna(dict.fromkeys(_AMOUNTS, 0) | {"gpu_milli": MILLI})
    rows = rows.assign(gpu_milli=rows.gpu_milli.where(has_cards, 0), models=rows.models.where(has_cards, ""))
    return rows[[label, *Request._fields]].astype({label: str} | Request.__annotations__)


def clean_nodes(
    rows: pd.DataFrame,
    format: str,
    source: str,
    dropped: Mapping[str, int],
    *,
    faults: Marks | None = None,
    changes: Marks,
) -> NodeList:
    """`rows` has a `name`, which is unique but for `faults`, and the fields of `Machine`."""
    require_few(len(rows), "nodes", source)
    rows, dropped = drop_faulty(rows, {**(faults or {}), **without_room(rows)}, source, dropped, "node")
    rows = rows.assign(model=rows.model.where(rows.gpus > 0, ""))
    _require_few_models(rows.model, source)
    nodes = rows[["name", *Machine._fields]].astype({"name": str} | Machine.__annotations__)
    return NodeList(nodes.reset_index(drop=True), format, dropped, nonzero(_counted(changes, rows)))


def without_room(nodes: pd.DataFrame) -> Marks:
    return {
        "no CPU to allocate": ~(nodes.cpu_milli > 0),
        "no memory to allocate": ~(nodes.memory_mib > 0),
        "no room for pods": nodes.max_pods <= 0,
    }


def _counted(changes: Marks, kept: pd.DataFrame) -> dict[str, int]:
    return {change: int(changed[kept.index].sum()) for change, changed in changes.items()}


def _require_few_models(names: Iterable[str], source: str) -> None:
    if (count := len(set(names) - {""})) > MAX_MODELS:
        raise SchedlabError(
            f"{source} names {count:,} models of GPU, past the limit of {MAX_MODELS}. Use a part of it."
        )
