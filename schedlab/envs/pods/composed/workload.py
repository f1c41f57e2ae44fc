"""From the world's options to pods that belong to applications, and to the records that rules read."""

import zlib

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from schedlab.envs.arrays import Table
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.guard import guard_ticks
from schedlab.envs.pods.composed.cluster import Cluster
from schedlab.envs.pods.composed.mechanism import Source, numeric_keys
from schedlab.envs.pods.composed.state import MAX_APPS, MAX_GPUS, SECOND, Tables
from schedlab.envs.pods.options import COMPOSED_WINDOW, PodsOptions
from schedlab.envs.pods.state import NEVER, NONE
from schedlab.envs.pods.tables import Columns
from schedlab.envs.pods.workload import Workload, assembled, paced
from schedlab.traces.pods.deployments import generate_deployments
from schedlab.traces.pods.model import MILLI, Request
from schedlab.traces.pods.rows import read_pods
from schedlab.traces.splits import FEW_CHOOSING_JOBS, Splits

GENERATED_PODS = 60_000
# Every estimate, on a list that is too short to have a training split.
GUESSED_LIFE_S = 600
DRAWN_TRAITS = (
    "a list of pods doesn't say what the mechanisms need to know of them, so that is drawn at random."
)


def load_workload(options: PodsOptions, cluster: Cluster, load: float | None) -> tuple[Workload, Splits]:
    if options.trace:
        log = read_pods(options.trace, options.columns)
    else:
        log = generate_deployments(GENERATED_PODS, cluster.services, cluster.gpu_pods)
    workload = assembled(log, cluster.node_list(), options)
    if options.trace:
        workload.caveats.append(DRAWN_TRAITS)
    pods, known = workload.pods, workload.span("train")
    batch_priority = pods.priority.iloc[known].min() if options.trace else 0
    splits = Splits(len(pods), options.window or COMPOSED_WINDOW, workload.source, FEW_CHOOSING_JOBS)
    return paced(workload._replace(pods=_with_apps(pods, known, batch_priority)), splits, load), splits


def _with_apps(pods: pd.DataFrame, known: range, batch_priority: int) -> pd.DataFrame:
    """Pods that ask for the same are one application. Those with most pods in `known` come first."""
    shape = pods.groupby(list(Request._fields), sort=False).ngroup().to_numpy()
    counts = np.bincount(shape[known], minlength=shape.max() + 1)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    is_service, follows = pods.priority > batch_priority, pods.submit.diff() == 0
    return pods.assign(app=rank[shape] % MAX_APPS, is_service=is_service, follows=follows)


def estimates(pods: pd.DataFrame, splits: Splits, knows_all: bool) -> np.ndarray:
    """Each application's mean lifetime. A pod that runs into the test split counts up to there."""
    lives = pods.runtime if knows_all else pods.runtime[:0]
    if splits.can_split and not knows_all:
        seen, now = pods.iloc[splits.span("train")], pods.submit.iloc[splits.span("validation")[-1]]
        lives = seen.runtime.clip(upper=now - seen.submit + 1)
    means = lives.groupby(pods.app[lives.index]).mean().reindex(range(pods.app.max() + 1))
    return np.asarray(means.fillna(lives.mean() if len(lives) else GUESSED_LIFE_S))


def pod_table(cluster: Cluster, requests: Table, pods: Columns) -> Table:
    table = _copied(requests, cluster.composition.record("pod"))
    for name in ("app", "is_service", "follows"):
        table[name] = pods[name]
    table["submit"], table["runtime"] = SECOND * table["submit"], SECOND * table["runtime"]
    table["left"], table["use"], table["node"] = table["runtime"], table["cpu"], NONE
    return table


def make_tables(
    cluster: Cluster, pods: Table, machines: Table, groups: ArrayLike, estimates_s: Table, guard_hours: float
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
    tables.cluster["guard"] = guard_ticks(guard_hours, SECOND)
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
    table["next_overdue"], table["guarded"], table["reserved"] = NEVER, NONE, NONE
    return table
