"""A node that is rented takes time to come up, and its pods wait for it."""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys
from schedlab.envs.pods.composed.state import SECOND, State, integers


class NodeKeys(Keys):
    boot_s: Amount = 90.0


class Node(NamedTuple):
    boot_wait: Annotated[float, Feature("s", 30, "until it is up")]


@rule
def _up_at(state: State, node: Record) -> int:
    return int(node.up_at if node.is_on else state.cluster.now + SECOND * node.boot_s)


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    node.up_at = _up_at(state, node)
    pod.ready += max(0, node.up_at - state.cluster.now)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(max(0, _up_at(state, node) - state.cluster.now) / SECOND)


NEEDS = ["autoscaling"]
NODE = integers("up_at")
