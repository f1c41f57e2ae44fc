"""Pods and a cluster as the records that every episode begins with."""

import zlib

import numpy as np
import pandas as pd

from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.composition import numeric_keys
from schedlab.envs.pods.composed.mechanism import Source
from schedlab.envs.pods.composed.state import MAX_APPS, MAX_CARDS, SECOND, Tables
from schedlab.envs.pods.state import NEVER, NONE
from schedlab.envs.pods.tables import machine_table, request_table
from schedlab.envs.pods.workload import Workload
from schedlab.traces.pods.model import MILLI, Request

# Every estimate, on a list that is too short to have a training part.
GUESSED_LIFE_S = 600


def with_apps(pods: pd.DataFrame, known: range, batch_priority: int) -> pd.DataFrame:
    """Pods that ask for the same are one application. Those with most pods in `known` come first."""
    shape = pods.groupby(list(Request._fields), sort=False).ngroup().to_numpy()
    counts = np.bincount(shape[known], minlength=shape.max() + 1)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    return pods.assign(
        app=rank[shape] % MAX_APPS,
        is_service=pods.priority > batch_priority,
        follows=pods.submit.diff() == 0,
    )


def make_tables(workload: Workload, cluster: Cluster, lives: pd.Series) -> Tables:
    """Estimates come from `lives`, which has the lifetimes of some of the pods."""
    models, parts = sorted({"", *workload.nodes.model}), cluster.parts
    nodes = _nodes(workload, models, parts.record("node"))
    tables = Tables(
        _pods(workload, models, parts.record("pod")),
        nodes,
        _apps(workload.pods, lives, parts.record("app")),
        _cluster(cluster, nodes),
    )
    for mechanism, settings in zip(parts.mechanisms, cluster.mechanisms.values(), strict=True):
        for key in numeric_keys(mechanism.settings):
            tables.cluster[key] = getattr(settings, key)
        for key in numeric_keys(mechanism.node_keys):
            nodes[key] = np.array([getattr(group, key) for group in cluster.nodes])[nodes["group"]]
        if mechanism.prepare:
            # A stream of its own, so that turning one mechanism on changes no other's draws.
            rng = derive_rng(0, zlib.crc32(mechanism.name.encode()))
            mechanism.prepare(tables, Source(settings, cluster.nodes, rng))
    return tables


def _pods(workload: Workload, models: list[str], dtype: np.dtype) -> np.ndarray:
    pods = workload.pods
    table, requests = np.zeros(len(pods), dtype), request_table(pods, models, workload.by_gpu)
    for name in ("cpu", "memory", "gpus", "share", "models", "priority", "extended"):
        table[name] = requests[name]
    for name in ("app", "is_service", "follows"):
        table[name] = pods[name]
    table["submit"], table["runtime"] = SECOND * pods.submit, SECOND * pods.runtime
    table["left"], table["use"], table["node"] = table["runtime"], table["cpu"], NONE
    return table


def _nodes(workload: Workload, models: list[str], dtype: np.dtype) -> np.ndarray:
    machines = machine_table(workload.nodes, models, workload.by_gpu)
    table = np.zeros(len(machines), dtype)
    for name in ("cpu", "memory", "gpus", "model", "max_pods", "kinds", "extended"):
        table[name] = machines[name]
    table["number"], table["group"] = range(len(table)), workload.nodes.group
    table["cpu_free"], table["memory_free"], table["idle"] = table["cpu"], table["memory"], table["gpus"]
    table["gpu_free"], table["roomiest"] = MILLI * table["gpus"], MILLI * (table["gpus"] > 0)
    table["cards"] = MILLI * (np.arange(MAX_CARDS) < table["gpus"][:, None])
    table["is_on"], table["quality"], table["first"], table["due"] = 1, 1, NONE, NEVER
    return table


def _apps(pods: pd.DataFrame, lives: pd.Series, dtype: np.dtype) -> np.ndarray:
    table, usual = np.zeros(pods.app.max() + 1, dtype), lives.mean() if len(lives) else GUESSED_LIFE_S
    means = lives.groupby(pods.app[lives.index]).mean().reindex(range(len(table))).fillna(usual)
    table["estimate"], table["first"] = (SECOND * means).round(), NONE
    return table


def _cluster(cluster: Cluster, nodes: np.ndarray) -> np.ndarray:
    table = np.zeros(1, cluster.parts.record("cluster"))
    for name in ("cpu", "memory", "gpus"):
        table[name] = nodes[name].sum()
    for name in ("period", "restart", "patience"):
        table[name] = round(SECOND * getattr(cluster, f"{name}_s"))
    has_ticks = cluster.parts.has("tick") or cluster.parts.has("lets_wait")
    table["next_tick"], table["wake"], table["pod"] = table["period"] if has_ticks else NEVER, NEVER, NONE
    return table
