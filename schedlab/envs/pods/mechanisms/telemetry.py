"""Nodes do other work too, and heat up. A busy node answers later, and a hot one throttles itself.

A node is as busy as its drifting `other_work`, plus half the share of its CPU in use. Answers take
`answer_ms` / (1 - busy). It warms towards 30 °C + `heat_c` * busy, and above `throttle_c` they take twice as
long.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Source
from schedlab.envs.pods.composed.state import State, Tables, reals

OTHER_WORK_STREAM = 3
# The share of the way that other work, and the temperature, go towards their targets in a period.
DRIFT, WARMING = 0.1, 0.3
ROOM_C, BUSIEST = 30.0, 0.9


class Settings(Keys):
    answer_ms: Amount = 3.0
    throttle_c: Amount = 75.0


class NodeKeys(Keys):
    other_work: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    heat_c: Annotated[float, Meta(ge=0, le=200)] = 30.0


class Node(NamedTuple):
    busy: Annotated[float, Feature("of the node", 0.5, "its pods and its other work, now")]
    temperature: Annotated[float, Feature("°C", 50, "at the last reading")]


def prepare(tables: Tables, source: Source) -> None:
    tables.nodes["background"], tables.nodes["celsius"] = tables.nodes["other_work"], ROOM_C


@rule
def _busy(node: Record) -> float:
    """Pods that use all that they may leave half of the time free."""
    return float(min(node.background + node.used / node.cpu / 2, BUSIEST))


@rule
def tick(state: State) -> None:
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        draw = uniform(state.turn.seed, OTHER_WORK_STREAM, state.cluster.ticks * len(state.nodes) + index)
        node.celsius += WARMING * (ROOM_C + node.heat_c * _busy(node) - node.celsius)
        # Mostly little, and now and then much. The mean of the eighth power is a ninth.
        square = draw * draw
        node.background += DRIFT * (9 * node.other_work * square * square * square * square - node.background)


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    slowed = 2 if node.celsius > state.cluster.throttle_c else 1
    pod.delay_ms += slowed * state.cluster.answer_ms / (1 - _busy(node))


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(_busy(node), node.celsius)


NEEDS = ["latency"]
NODE = reals("background celsius")
