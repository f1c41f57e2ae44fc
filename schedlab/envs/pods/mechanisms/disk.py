"""Some applications read and write. Where they want more than a node's disk gives, they slow down alike."""

import math
from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys, Measure, Positive, Share, Source
from schedlab.envs.pods.composed.placing import cpu_asked
from schedlab.envs.pods.composed.state import State, Tables, reals


class Settings(Keys):
    io_apps: Share = 0.5
    least_io_mb_per_s: Positive = 5.0
    most_io_mb_per_s: Positive = 80.0


class NodeKeys(Keys):
    disk_mb_per_s: Positive = 200.0


class Node(NamedTuple):
    io_asked: Annotated[float, Feature("of the disk", 0.5, "what its pods read and write, with this one")]
    io_added: Annotated[float, Feature("of the disk", 0.1, "this one's part of that")]


class Pod(NamedTuple):
    io_mean: Annotated[float, Feature("of a disk", 0.5, "what is asked of the average node now")]


def prepare(tables: Tables, source: Source) -> None:
    amounts = source.between(source.settings.least_io_mb_per_s, source.settings.most_io_mb_per_s)
    tables.apps["io"] = amounts * (source.rng.random(source.apps) < source.settings.io_apps)


@rule
def count(state: State, node: Record, pod: Record) -> None:
    node.io_asked += state.apps[pod.app].io / node.disk_mb_per_s


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    if state.apps[pod.app].io > 0 and node.io_asked > 1:
        pod.pace /= node.io_asked


@rule
def _mean(state: State) -> float:
    total = 0.0
    for index in range(len(state.nodes)):
        total += state.nodes[index].io_asked
    return total / len(state.nodes)


@rule
def rate_cluster(state: State) -> None:
    cluster, mean, squares, gaps = state.cluster, _mean(state), 0.0, 0.0
    for index in range(len(state.nodes) if cluster.arrived < cluster.pods else 0):
        node = state.nodes[index]
        squares += (node.io_asked - mean) * (node.io_asked - mean)
        gaps += abs(node.io_asked - cpu_asked(node) / node.cpu)
    cluster.io_spread_s_rate = math.sqrt(squares / len(state.nodes))
    cluster.io_gap_s_rate = gaps / len(state.nodes)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    added = state.apps[pod.app].io / node.disk_mb_per_s
    return Node(node.io_asked + added, added)


@rule
def survey(state: State, pod: Record) -> Pod:
    return Pod(_mean(state))


MEASURES = [
    Measure(
        "io_spread_pct", "spread of disk load over nodes (%)", "io_spread_s", -1, "span_s", 100, "cluster"
    ),
    Measure("io_gap_pct", "gap between CPU and disk load (%)", "io_gap_s", -1, "span_s", 100, "cluster"),
]
"""`io_spread_pct` is the deviation of disk load over nodes, while pods arrive. `io_gap_pct` is a node's mean
gap between the CPU that is asked for and its disk load.
"""
APP = reals("io")
"""`io` is what a pod reads and writes, in MB/s."""
TOTALS = reals("io_asked")
