"""A node that is on draws power, linearly from idle to full use of its CPUs, and cooling adds a share.

It draws `idle_watts`, plus `busy_watts` times the share of its CPU in use.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure
from schedlab.envs.pods.composed.placing import cpu_asked, is_up
from schedlab.envs.pods.composed.state import HOUR_S, State


class NodeKeys(Keys):
    idle_watts: Amount = 40.0
    busy_watts: Amount = 60.0
    cooling: Annotated[float, Meta(ge=0, le=10)] = 0.3


class Node(NamedTuple):
    watts: Annotated[float, Feature("W", 50, "what it would draw with the pod")]
    added_watts: Annotated[float, Feature("W", 10, "what the pod adds")]


@rule
def _watts(node: Record, millicores: int) -> float:
    return float((1 + node.cooling) * (node.idle_watts + node.busy_watts * min(millicores / node.cpu, 1.0)))


@rule
def rate_cluster(state: State) -> None:
    watts = 0.0
    for index in range(len(state.nodes)):
        watts += is_up(state.nodes[index]) * _watts(state.nodes[index], state.nodes[index].used)
    state.cluster.energy_wh_rate = watts / HOUR_S


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    after = _watts(node, cpu_asked(node) + pod.cpu)
    return Node(after, after - node.is_on * _watts(node, cpu_asked(node)))


MEASURES = [Measure("energy_wh", "energy for a pod (Wh)", "energy_wh", flows="cluster")]
"""`energy_wh` is the energy until the last pod ends, for each pod."""
