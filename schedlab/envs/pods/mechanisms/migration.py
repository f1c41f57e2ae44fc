"""Once a period, the policy may move pods: it picks a node, whose newest pod is saved and placed again.

The node takes no pod until the next period. The first candidate moves nobody, and ends the moving.

A pod that moves waits for its memory to be copied, and one that has had four stays isn't moved again.
"""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.pods.composed.features import Cluster, survey_cluster
from schedlab.envs.pods.composed.mechanism import Keys, Positive
from schedlab.envs.pods.composed.placing import (
    add_candidate,
    dominant_share,
    first_among,
    may_be_taken_off,
    touch,
)
from schedlab.envs.pods.composed.state import CORDONED, MAX_GPUS, SECOND, State, integers
from schedlab.envs.pods.node import fits
from schedlab.envs.pods.state import EXTENDED, MIB, NONE

NOBODY = 0
HALF = 0.5


class Settings(Keys):
    copy_mib_per_s: Positive = 200.0


class Move(NamedTuple):
    """A node with a pod that has run for a period and fits on another. All are 0 for moving nobody."""

    moves: Annotated[float, Feature("flag", 1, "whether it moves a pod")]
    asked: Annotated[float, Feature("of the node", 0.5, "the largest share of a resource that its pods hold")]
    low_for: Annotated[float, Feature("s", 300, "how long that has been under half")]
    can_empty: Annotated[float, Feature("flag", 1, "whether all could move, without overcommitting")]
    is_draining: Annotated[float, Feature("flag", 1, "whether a pod has left it in this period")]
    pods: Annotated[float, Feature("pods", 2, "those on it")]
    services: Annotated[float, Feature("pods", 1, "the services among them")]
    longest: Annotated[float, Feature("s", 300, "until the last of them ends, by estimates")]
    quality: Annotated[float, Feature("of full pace", 0.5, "that of its slowest service")]
    cpu: Annotated[float, Feature("millicores", 4000, "what the node can allocate")]


@rule
def tick(state: State) -> None:
    state.cluster.is_moving = 1
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        node.closed &= ~CORDONED
        if node.pods == 0 or dominant_share(node) >= HALF:
            node.low_since = state.cluster.now


@rule
def _may_move(state: State, pod: Record) -> bool:
    return bool(state.cluster.now - pod.ready >= state.cluster.period and may_be_taken_off(pod))


@rule
def _find_mover(state: State, node: Record) -> None:
    for index in range(len(state.nodes)):
        _begin_trial(state.nodes[index])
    node.mover, node.can_empty, index = NONE, 1, node.first
    while index != NONE:
        pod = state.pods[index]
        has_room, has_own_room = _try_elsewhere(state, node, pod) if _may_move(state, pod) else (False, False)
        node.mover = index if has_room and node.mover == NONE else node.mover
        node.can_empty, index = node.can_empty if has_own_room else 0, pod.next


@rule
def _try_elsewhere(state: State, node: Record, pod: Record) -> tuple[bool, bool]:
    """Whether it fits, and whether it does so without overcommitting, beside those tried before."""
    has_room = False
    for index in range(len(state.nodes)):
        other = state.nodes[index]
        if index == node.number or other.closed or not other.is_on or not fits(other, pod):
            continue
        has_room = True
        if _takes_on_trial(other, pod):
            return True, True
    return has_room, False


@rule
def _begin_trial(node: Record) -> None:
    """The trial's fields are what the node has left."""
    node.trial_cpu, node.trial_memory = node.cpu_free - node.cpu_slack, node.memory_free
    node.trial_slots = node.max_pods - node.pods
    for kind in range(node.kinds):
        node.trial_extended[kind] = node.extended[kind]
    for gpu in range(node.gpus):
        node.trial_gpu_room[gpu] = node.gpu_room[gpu]


@rule
def _takes_on_trial(node: Record, pod: Record) -> bool:
    if node.trial_cpu < pod.cpu or node.trial_memory < pod.memory or node.trial_slots == 0:
        return False
    for kind in range(node.kinds):
        if node.trial_extended[kind] < pod.extended[kind]:
            return False
    gpu_mask, found = first_among(node.trial_gpu_room, node.gpus, pod), 0
    for gpu in range(node.gpus):
        found += (gpu_mask >> gpu) & 1
    if found < pod.gpus:
        return False
    node.trial_cpu, node.trial_memory = node.trial_cpu - pod.cpu, node.trial_memory - pod.memory
    node.trial_slots -= 1
    for kind in range(node.kinds):
        node.trial_extended[kind] -= pod.extended[kind]
    for gpu in range(node.gpus):
        node.trial_gpu_room[gpu] -= pod.share * ((gpu_mask >> gpu) & 1)
    return True


@rule
def offer_last(state: State) -> bool:
    if not state.cluster.is_moving:
        return False
    state.turn.choices = 0
    add_candidate(state, NOBODY)
    for index in range(len(state.nodes)):
        if state.nodes[index].pods > 0:
            _find_mover(state, state.nodes[index])
            if state.nodes[index].mover != NONE:
                add_candidate(state, index + 1)
    state.cluster.is_moving = 1 if state.turn.choices > 1 else 0
    return bool(state.turn.choices > 1)


@rule
def decide(state: State, candidate: int) -> None:
    if candidate == NOBODY:
        state.cluster.is_moving = 0
    else:
        move(state, state.pods[state.nodes[candidate - 1].mover])


@rule
def move(state: State, pod: Record) -> None:
    state.nodes[pod.node].closed |= CORDONED
    pod.must_leave = pod.is_saved = 1
    touch(state, state.nodes[pod.node])


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    if pod.is_saved:
        pod.ready, pod.is_saved = pod.ready + int(SECOND * pod.memory / MIB / state.cluster.copy_mib_per_s), 0


@rule
def describe_move(state: State, candidate: int) -> Move:
    if candidate == NOBODY:
        return Move(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    node, now = state.nodes[candidate - 1], state.cluster.now
    return Move(
        1.0,
        dominant_share(node),
        (now - node.low_since) / SECOND,
        float(node.can_empty),
        1.0 if node.closed & CORDONED else 0.0,
        float(node.pods),
        float(node.services),
        max(0, node.last_end - now) / SECOND,
        node.quality,
        float(node.cpu),
    )


POD = integers("is_saved")
NODE = {
    **integers("low_since mover can_empty trial_cpu trial_memory trial_slots"),
    "trial_extended": EXTENDED,
    "trial_gpu_room": f"{MAX_GPUS}i2",
}
CLUSTER = integers("is_moving")
KIND = Kind("move", Move, Cluster, describe_move, survey_cluster, follow_up=True)
