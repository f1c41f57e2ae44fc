"""Pods and a cluster as the records that every episode begins with."""

import zlib

import numpy as np
from numpy.typing import ArrayLike

from schedlab.envs.arrays import Table
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.mechanism import Source, numeric_keys
from schedlab.envs.pods.composed.state import MAX_GPUS, SECOND, Tables
from schedlab.envs.pods.state import NEVER, NONE
from schedlab.envs.pods.tables import Columns
from schedlab.traces.pods.model import MILLI


def pod_table(cluster: Cluster, requests: Table, pods: Columns) -> Table:
    table = _copied(requests, cluster.composition.record("pod"))
    for name in ("app", "is_service", "follows"):
        table[name] = pods[name]
    table["submit"], table["runtime"] = SECOND * table["submit"], SECOND * table["runtime"]
    table["left"], table["use"], table["node"] = table["runtime"], table["cpu"], NONE
    return table


def make_tables(
    cluster: Cluster, pods: Table, machines: Table, groups: ArrayLike, estimates_s: Table
) -> Tables:
    """`groups` has each machine's `[[nodes]]` table, and `estimates_s` each application's lifetime."""
    composition = cluster.composition
    nodes = _copied(machines, composition.record("node"))
    apps = np.zeros(len(estimates_s), composition.record("app"))
    nodes["number"], nodes["group"] = range(len(nodes)), groups
    nodes["gpu_room"] = MILLI * (np.arange(MAX_GPUS) < nodes["gpus"][:, None])
    nodes["is_on"], nodes["quality"], nodes["first"], nodes["due"] = 1, 1, NONE, NEVER
    apps["estimate"], apps["first"] = (SECOND * estimates_s).round(), NONE
    tables = Tables(pods, nodes, apps, _cluster(cluster, nodes))
    for mechanism, settings in zip(composition.mechanisms, cluster.mechanisms.values(), strict=True):
        for key in numeric_keys(mechanism.settings):
            tables.cluster[key] = getattr(settings, key)
        for key in numeric_keys(mechanism.node_keys):
            nodes[key] = np.array([getattr(group, key) for group in cluster.nodes])[nodes["group"]]
        if prepare := mechanism.hooks.get("prepare"):
            # A stream of its own, so that turning one mechanism on changes no other's draws.
            rng = derive_rng(0, zlib.crc32(mechanism.name.encode()))
            prepare(tables, Source(settings, cluster.nodes, rng, len(apps)))
    return tables


def _copied(source: Table, dtype: np.dtype[np.void]) -> Table:
    """With the fields that both have."""
    table = np.zeros(len(source), dtype)
    for name in set(source.dtype.names or ()).intersection(dtype.names or ()):
        table[name] = source[name]
    return table


def _cluster(cluster: Cluster, nodes: Table) -> Table:
    table = np.zeros(1, cluster.composition.record("cluster"))
    for name in ("cpu", "memory", "gpus"):
        table[name] = nodes[name].sum()
    for name in ("period", "restart", "patience"):
        table[name] = round(SECOND * getattr(cluster, f"{name}_s"))
    has_ticks = cluster.composition.hooks("tick") or cluster.composition.hooks("lets_wait")
    table["next_tick"], table["wake"], table["pod"] = table["period"] if has_ticks else NEVER, NEVER, NONE
    return table
