"""What a list of nodes has for a list of pods, and which of them it could hold at all."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.cleaning import drop_faulty, listed
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import PodList
from schedlab.traces.pods.rows import without_room

UNSTATED_DISK = f"no node gives its {extended.DISK}, so the pods' requests of that aren't checked."


class Room(NamedTuple):
    nodes: pd.DataFrame
    caveats: list[str]


def room_for(log: PodList, nodes: pd.DataFrame, source: str) -> Room:
    """The nodes, less what pinned pods hold of them."""
    caveats = []
    if extended.DISK in extended.names_in(log.jobs.extended) - extended.names_in(nodes.extended):
        caveats.append(UNSTATED_DISK)
    pinned = log.pinned[log.pinned.node.isin(nodes.name)]
    if pinned.empty:
        return Room(nodes, caveats)
    others = {name: extended.column(pinned.extended, name) for name in extended.names_in(pinned.extended)}
    held = pinned[["cpu_milli", "memory_mib", "gpus"]].assign(max_pods=1, **others)
    held = held.groupby(pinned.node).sum().reindex(nodes.name, fill_value=0).set_axis(nodes.index)
    left = [
        {name: max(0, amount - taken.get(name, 0)) for name, amount in extended.amounts_in(has).items()}
        for has, taken in zip(nodes.extended, held.to_dict("records"), strict=True)
    ]
    nodes = nodes.assign(
        **{name: (nodes[name] - held[name]).clip(lower=0) for name in held if name not in others},
        extended=list(map(extended.written, left)),
    )
    nodes, full = drop_faulty(nodes, without_room(nodes), f"beside its pinned pods, {source}", what="node")
    caveats.append(f"what {len(pinned):,} pods hold of their given nodes is taken off those.")
    caveats += [f"that leaves out some nodes: {listed(full)}."] if full else []
    return Room(nodes.reset_index(drop=True), caveats)


def with_extended(pods: pd.DataFrame, nodes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both, with a column for each extended resource that decides where a pod fits."""
    asked, had = extended.names_in(pods.extended), extended.names_in(nodes.extended)
    # Every node has a disk and every GPU a maker, whether or not its list says so.
    unchecked = {extended.DISK} - had
    if had.isdisjoint(extended.GPU_RESOURCES) or not (asked | had).issuperset(extended.GPU_RESOURCES):
        unchecked |= set(extended.GPU_RESOURCES)
    of_pods, of_nodes = {}, {}
    for name in sorted(asked - unchecked):
        capacity = extended.column(nodes.extended, name)
        unit = extended.unit_for(capacity.max())
        of_pods[name], of_nodes[name] = -(-extended.column(pods.extended, name) // unit), capacity // unit
    return pods.assign(**of_pods), nodes.assign(**of_nodes)


def fits_no_node(pods: pd.DataFrame, nodes: pd.DataFrame) -> pd.Series:
    """For each pod: whether it is too large even for every empty node of a model that it takes.

    Both tables are from `with_extended`.
    """
    sizes = ["cpu_milli", "memory_mib", "gpus", *extended.among(pods)]
    by_shape = pods.groupby([*sizes, "models"])
    shapes = by_shape.size().index.to_frame(index=False)
    asked, unfit = shapes[sizes].to_numpy(float), np.ones(len(shapes), bool)
    for model, alike in nodes.groupby("model"):
        takers = [choice for choice in shapes.models.unique() if not choice or model in choice.split("|")]
        left = np.flatnonzero(unfit & shapes.models.isin(takers))
        for size in np.unique(alike[sizes].to_numpy(float), axis=0)[::-1]:
            fits = (asked[left] <= size).all(axis=1)
            unfit[left[fits]], left = False, left[~fits]
    return pd.Series(unfit[by_shape.ngroup()], pods.index)
