"""Nodes differ in the speed of their CPUs and of their GPUs. A pod's lifetime is its time at speed 1."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys
from schedlab.envs.pods.composed.state import State

Speed = Annotated[float, Meta(ge=0.05, le=100)]


class NodeKeys(Keys):
    speed: Speed = 1.0
    gpu_speed: Speed = 1.0


class Node(NamedTuple):
    speed: Annotated[float, Feature("ratio", 1, "of its GPUs, if the pod would be on them, or of its CPUs")]


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    pod.pace *= node.gpu_speed if pod.gpu_mask else node.speed


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(node.gpu_speed if gpu_mask else node.speed)
