"""A pod's users are somewhere, and so is its node. Distance on a plane is the round-trip time.

A node's `access_ms` is added. Pods that are created together have their users beside one node, which is drawn
by its `users`. Each application has a limit on its latency.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure, Positive, Source
from schedlab.envs.pods.composed.placing import per_life
from schedlab.envs.pods.composed.state import State, Tables, reals


class Settings(Keys):
    tightest_limit_ms: Positive = 15.0
    loosest_limit_ms: Positive = 80.0


class NodeKeys(Keys):
    x_ms: Annotated[float, Meta(ge=-(10**4), le=10**4)] = 0.0
    y_ms: Annotated[float, Meta(ge=-(10**4), le=10**4)] = 0.0
    access_ms: Amount = 2.0
    users: Amount = 1.0


class Node(NamedTuple):
    round_trip: Annotated[float, Feature("ms", 10, "from the pod's users")]


class Pod(NamedTuple):
    limit: Annotated[float, Feature("ms", 20, "the latency that its users put up with")]


def prepare(tables: Tables, source: Source) -> None:
    """Pods that are created together serve the same users, who are beside some node."""
    pods, nodes, settings = tables.pods, tables.nodes, source.settings
    tables.apps["limit_ms"] = source.between(settings.tightest_limit_ms, settings.loosest_limit_ms)
    weights = nodes["users"] if nodes["users"].any() else np.ones(len(nodes))
    drawn = source.rng.choice(len(nodes), len(pods), p=weights / weights.sum())
    beside = drawn[(1 - pods["follows"]).cumsum() - 1]
    pods["x_ms"], pods["y_ms"] = nodes["x_ms"][beside], nodes["y_ms"][beside]


@rule
def round_trip(node: Record, other: Record) -> float:
    """`other` is a pod, for its users, or a node."""
    across, along = node.x_ms - other.x_ms, node.y_ms - other.y_ms
    return float(node.access_ms + math.sqrt(across * across + along * along))


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    pod.delay_ms = round_trip(node, pod)


@rule
def rate(state: State, node: Record, pod: Record) -> None:
    pod.latency_ms_rate = pod.delay_ms * per_life(pod)
    pod.within_limit_pct_rate = 100 * per_life(pod) if pod.delay_ms <= state.apps[pod.app].limit_ms else 0.0


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(round_trip(node, pod))


@rule
def survey(state: State, pod: Record) -> Pod:
    return Pod(state.apps[pod.app].limit_ms)


MEASURES = [
    Measure("latency_ms", "mean latency (ms)", "latency_ms", flows="pod"),
    Measure("within_limit_pct", "time within the latency limit (%)", "within_limit_pct", 1, flows="pod"),
]
"""`latency_ms` is the mean over each pod's life, and then over pods. `within_limit_pct` is the share of that
life within the pod's limit.
"""
APP = reals("limit_ms")
"""`limit_ms` is the latency that its users put up with."""
POD = reals("x_ms y_ms delay_ms")
