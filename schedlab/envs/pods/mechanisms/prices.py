"""A node costs money for as long as it is on, by the second.

Without `[autoscaling]` all nodes are on, so a policy hardly changes the cost.
"""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Measure
from schedlab.envs.pods.composed.placing import is_up
from schedlab.envs.pods.composed.state import HOUR_S, State
from schedlab.traces.pods.model import MILLI


class NodeKeys(Keys):
    usd_per_hour: Amount = 0.2


class Node(NamedTuple):
    price: Annotated[float, Feature("$ an hour", 0.1, "the node's")]
    core_price: Annotated[float, Feature("$ an hour", 0.02, "the same for each core")]


@rule
def rate_cluster(state: State) -> None:
    price = 0.0
    for index in range(len(state.nodes)):
        price += is_up(state.nodes[index]) * state.nodes[index].usd_per_hour
    state.cluster.cost_usd_rate = price / HOUR_S


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(node.usd_per_hour, MILLI * node.usd_per_hour / node.cpu)


MEASURES = [Measure("cost_usd", "cost of 1,000 pods ($)", "cost_usd", scale=1000, flows="cluster")]
"""`cost_usd` is the cost until the last pod ends, for each 1,000 pods."""
