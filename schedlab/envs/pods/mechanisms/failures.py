"""Nodes fail at random, and their pods must be placed again. Every policy meets the same failures.

The pods keep their progress. The node is back at the first period after `repair_s`, and until then draws no
power and costs nothing.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure
from schedlab.envs.pods.composed.state import DAY_S, DOWN, SECOND, State, integers
from schedlab.envs.pods.state import NONE

FAILURE_STREAM = 2


class Settings(Keys):
    repair_s: Amount = 600.0


class NodeKeys(Keys):
    failures_per_day: Annotated[float, Meta(ge=0, le=100)] = 0.1


class Node(NamedTuple):
    failures: Annotated[float, Feature("a day", 1, "how often it fails")]


@rule
def tick(state: State) -> None:
    cluster = state.cluster
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        draw = uniform(state.turn.seed, FAILURE_STREAM, cluster.ticks * len(state.nodes) + index)
        if node.closed & DOWN:
            node.closed -= DOWN if cluster.now >= node.repaired_at else 0
        elif draw < node.failures_per_day * cluster.period / (SECOND * DAY_S):
            node.closed, node.repaired_at = node.closed | DOWN, cluster.now + int(SECOND * cluster.repair_s)
            hit = node.first
            while hit != NONE:
                state.pods[hit].must_leave = 1
                hit = state.pods[hit].next


@rule
def on_leave(state: State, node: Record, pod: Record) -> None:
    if pod.left == 0:
        pod.availability_pct = 100 * pod.ran / (state.cluster.now - pod.submit)
        state.cluster.availability_pct += pod.availability_pct


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(node.failures_per_day)


MEASURES = [Measure("availability_pct", "availability (%)", "availability_pct", 1)]
"""`availability_pct` is the share of a pod's time from arrival to end in which it ran."""
NODE = integers("repaired_at")
