"""A node's GPUs are the leaves of a binary tree. A pod is slower for each level more that its GPUs span.

Beside a node's first idle GPUs, a policy may take those that leave its large subtrees whole.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys
from schedlab.envs.pods.composed.placing import add_candidate, first_gpus, on_node
from schedlab.envs.pods.composed.state import ALL_GPUS, NOT_FIRST, State
from schedlab.envs.pods.node import fits
from schedlab.envs.pods.state import NEVER
from schedlab.traces.pods.model import MILLI


class Settings(Keys):
    slowdown_per_level: Annotated[float, Meta(ge=0, le=10)] = 0.2


class Node(NamedTuple):
    levels: Annotated[float, Feature("levels", 1, "those that the pod's GPUs span, beyond the fewest")]
    breaks: Annotated[float, Feature("cards", 1, "the largest idle subtree that it would break into")]
    card_left: Annotated[float, Feature("thousandths", 200, "free on the GPU that the pod would share")]


@rule
def _subtree(first: int, width: int) -> int:
    return ((1 << width) - 1) << first


@rule
def _count(gpu_mask: int) -> int:
    found = 0
    while gpu_mask:
        gpu_mask, found = gpu_mask & (gpu_mask - 1), found + 1
    return found


@rule
def _idle_gpus(node: Record) -> int:
    idle = 0
    for gpu in range(node.gpus):
        idle |= (1 << gpu) if node.gpu_room[gpu] == MILLI else 0
    return idle


@rule
def _lowest(gpu_mask: int) -> int:
    return _count((gpu_mask & -gpu_mask) - 1)


@rule
def extra_levels(gpu_mask: int) -> int:
    width, levels = 1, 0
    while gpu_mask and gpu_mask & ~_subtree(_lowest(gpu_mask) // width * width, width):
        width, levels = 2 * width, levels + (1 if width >= _count(gpu_mask) else 0)
    return levels


@rule
def _broken(idle: int, gpu_mask: int) -> int:
    width, largest = 1, 0
    while gpu_mask and _subtree(_lowest(gpu_mask) // width * width, width) & ~idle == 0:
        width, largest = 2 * width, width
    return largest


@rule
def _tightest_gpus(node: Record, pod: Record) -> int:
    """The first idle ones of the smallest subtree that has enough, where they break into the least."""
    idle, best, least, width = _idle_gpus(node), 0, NEVER, 1
    while best == 0:
        for first in range(0, node.gpus, width):
            gpu_mask = idle & _subtree(first, width)
            while _count(gpu_mask) > pod.gpus:
                gpu_mask &= gpu_mask - 1
            if _count(gpu_mask) == pod.gpus and _broken(idle, gpu_mask) < least:
                best, least = gpu_mask, _broken(idle, gpu_mask)
        width *= 2
    return best


@rule
def offer(state: State, node: Record, pod: Record) -> None:
    if 0 < pod.gpus <= node.idle and fits(node, pod):
        idle, first, tightest = _idle_gpus(node), first_gpus(node, pod), _tightest_gpus(node, pod)
        if extra_levels(tightest) < extra_levels(first) or _broken(idle, tightest) < _broken(idle, first):
            add_candidate(state, on_node(node, tightest | NOT_FIRST))


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    if pod.gpus > 1:
        pod.pace /= 1 + state.cluster.slowdown_per_level * extra_levels(pod.gpu_mask)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    gpu_mask &= ALL_GPUS
    if gpu_mask == 0:
        return Node(0.0, 0.0, 0.0)
    left = node.gpu_room[_lowest(gpu_mask)] - pod.share
    return Node(float(extra_levels(gpu_mask)), float(_broken(_idle_gpus(node), gpu_mask)), float(left))
