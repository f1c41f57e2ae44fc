"""Checks what an episode did against the lists of pods and nodes, sharing no code with the rules."""

import numpy as np
import pandas as pd

from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MILLI


def audit_fill(stays: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame, part: range) -> list[str]:
    stays, nodes = _joined(stays, pods, nodes)
    once, placed = stays.row[: len(part)], stays[stays.node.notna()]
    faults = {
        "a pod isn't of the episode's part": not stays.row.between(part.start, part.stop - 1).all(),
        "a pod is offered twice": stays.pod.duplicated().any() or once.duplicated().any(),
        "a pod is dropped though a node has room for it": _has_room(placed, stays[stays.node.isna()], nodes),
    }
    return _found(faults | _overuse(placed.assign(end=len(stays)), nodes))


def audit_timed(stays: pd.DataFrame, logged: pd.DataFrame, nodes: pd.DataFrame, load: float) -> list[str]:
    if stays.node.isna().any() or not np.array_equal(stays.row.unique(), logged.index):
        return ["the schedule doesn't hold each of the list's pods"]
    stays, nodes = _joined(stays, logged, nodes)
    began, by_pod = logged.submit.iloc[0], stays.groupby("row")
    arrival = began + np.floor((logged.submit - began) / load)
    evicted, starts = stays[stays.duplicated("row", keep="last")], stays.groupby(["node", "start"]).priority
    rivals = starts.max().reindex(pd.MultiIndex.from_frame(evicted[["node", "end"]])).to_numpy()
    faults = {
        "a pod's submit time differs from the list's": (by_pod.submit.first() != arrival).any(),
        "a pod starts before it arrives": (stays.start < stays.submit).any(),
        "a pod is on two nodes at once": (stays.start < by_pod.end.shift()).any(),
        "a pod doesn't run for its lifetime": (
            (stays.end - stays.start).groupby(stays.row).sum() != logged.runtime
        ).any(),
        "a pod is evicted, but not for one of higher priority": not (rivals > evicted.priority).all(),
    }
    return _found(faults | _overuse(stays, nodes))


def _joined(
    stays: pd.DataFrame, pods: pd.DataFrame, nodes: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stays with their requests as the list gives them, and the episode's nodes by name."""
    asked = pods.drop(columns=["submit", "runtime"], errors="ignore")
    own = stays[["pod", "row", "submit", "start", "end", "node", "card"]]
    return own.join(asked, on="row"), nodes.set_index("name").loc[stays.node.cat.categories]


def _found(faults: dict[str, bool]) -> list[str]:
    return [fault for fault, found in faults.items() if found]


def _overuse(stays: pd.DataFrame, nodes: pd.DataFrame) -> dict[str, bool]:
    stays = stays.assign(node=stays.node.cat.codes, pods=1)
    is_shared = stays.gpu_milli.between(1, MILLI - 1)
    summed = ["cpu_milli", "memory_mib", *extended.among(nodes)]
    asked = stays[[*summed, "gpu_milli", "pods"]].assign(gpus=stays.gpus.where(~is_shared, 0))
    keys = {"node": stays.node, "card": stays.card.where(is_shared).fillna(-1).astype(int)}
    events = pd.concat([(-asked).assign(time=stays.end, **keys), asked.assign(time=stays.start, **keys)])
    events = events[np.tile(stays.end > stays.start, 2)].sort_values("time", kind="stable", ignore_index=True)
    on_card = events.groupby(["node", "card"]).gpu_milli.cumsum().where(events.card >= 0)
    events["gpus"] += (on_card == events.gpu_milli).astype(int) - (on_card == 0)
    limits = nodes.rename(columns={"max_pods": "pods"})[[*summed, "gpus", "pods"]]
    used = events.groupby("node")[list(limits)].cumsum()
    over = (used > limits.to_numpy(float)[events.node]).any()
    hosts = pd.DataFrame({"named": stays.models, "model": nodes.model.to_numpy()[stays.node]})[stays.gpus > 0]
    return {f"a node has more {name} in use than it has": found for name, found in over.items()} | {
        "a card is shared beyond its size": (on_card > MILLI).any(),
        "a pod with a share has no card": stays.card[is_shared].isna().any(),
        "a pod is on a model that it doesn't take": not all(
            _takes(named, model) for named, model in hosts.drop_duplicates().itertuples(index=False)
        ),
    }


def _takes(named: str, model: str) -> bool:
    return not named or model in named.split("|")


def _has_room(placed: pd.DataFrame, dropped: pd.DataFrame, nodes: pd.DataFrame) -> bool:
    """Nothing leaves, so what fits at the end fitted when it was dropped."""
    by_node, shared = placed.groupby("node", observed=False), placed[placed.card.notna()]
    summed = ["cpu_milli", "memory_mib", *extended.among(nodes)]
    free = (nodes[summed] - by_node[summed].sum().to_numpy()).to_numpy()
    on_cards = shared.groupby(["node", "card"]).gpu_milli.sum().groupby("node", observed=False)
    whole = placed.gpus.where(placed.card.isna(), 0).groupby(placed.node, observed=False).sum().to_numpy()
    idle = nodes.gpus.to_numpy() - whole - on_cards.size().to_numpy()
    roomiest, has_slot = (
        MILLI - on_cards.min().fillna(MILLI).to_numpy(),
        by_node.size().to_numpy() < nodes.max_pods,
    )
    shapes = dropped.drop_duplicates([*summed, "gpus", "gpu_milli", "models"])
    for pod, asked in zip(shapes.itertuples(), shapes[summed].to_numpy(), strict=True):
        fits = (free >= asked).all(1) & has_slot.to_numpy()
        fits &= (idle >= pod.gpus) | (roomiest >= pod.gpu_milli)
        if any(_takes(pod.models, model) or not pod.gpus for model in set(nodes.model.to_numpy()[fits])):
            return True
    return False
