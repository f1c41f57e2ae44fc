"""Nodes begin off. A pod that is placed on one rents it, and it is given back once it has stood empty.

One node of each `[[nodes]]` table is on offer. One that has stood empty for `empty_s`, or has been drained,
is given back at the next period.
"""

from typing import Annotated, NamedTuple

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Source
from schedlab.envs.pods.composed.state import CORDONED, SECOND, SPARE, State, Tables, integers
from schedlab.envs.pods.state import NONE


class Settings(Keys):
    empty_s: Amount = 60.0


class Node(NamedTuple):
    rents: Annotated[float, Feature("flag", 1, "whether it would have to be rented")]


def prepare(tables: Tables, source: Source) -> None:
    tables.nodes["is_on"] = 0
    tables.nodes["closed"][1:] = SPARE * (np.diff(tables.nodes["group"]) == 0)


@rule
def offer_one_of_each_type(state: State) -> None:
    offered = NONE
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        node.closed &= ~SPARE
        if not node.is_on and node.group == offered:
            node.closed |= SPARE
        elif not node.is_on and not node.closed:
            offered = node.group


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    if not node.is_on:
        node.is_on = 1
        offer_one_of_each_type(state)


@rule
def on_leave(state: State, node: Record, pod: Record) -> None:
    node.left_at = state.cluster.now


@rule
def tick(state: State) -> None:
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        is_unneeded = state.cluster.now - node.left_at >= SECOND * state.cluster.empty_s
        if node.pods == 0 and (is_unneeded or node.closed & CORDONED):
            node.is_on = 0
    offer_one_of_each_type(state)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(float(1 - node.is_on))


NODE = integers("left_at")
