"""What the rules and the mechanisms both do to pods and nodes."""

from typing import Any

from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.state import (
    ALL_CARDS,
    DOWN,
    DUE,
    DUE_IF_USUAL,
    NODE_SHIFT,
    RESTING,
    SECOND,
    State,
)
from schedlab.envs.pods.node import count_extended
from schedlab.envs.pods.state import NEVER, NONE
from schedlab.traces.pods.model import MILLI


@rule
def enqueue(state: State, pod: Any, in_front: bool) -> None:
    app = state.apps[pod.app]
    pod.next = app.first if in_front else NONE
    if app.waiting == 0:
        app.first = app.last = pod.number
    elif in_front:
        app.first = pod.number
    else:
        state.pods[app.last].next, app.last = pod.number, pod.number
    if app.first == pod.number:
        app.status, app.was_declined = DUE, 0
    app.waiting += 1
    state.cluster.pending += 1


@rule
def wake_apps(state: State, has_time_passed: bool) -> None:
    """Room on a node is no news to a pod that was declined, unless kube-scheduler could use that room."""
    for index in range(len(state.apps)):
        app = state.apps[index]
        if app.wake > state.cluster.now:
            state.cluster.wake = min(state.cluster.wake, app.wake)
        elif app.waiting > 0 and app.status != DUE:
            app.status = DUE_IF_USUAL if app.was_declined and not has_time_passed else DUE


@rule
def comes_first(pod: Any, other: Any) -> bool:
    return bool(
        pod.priority > other.priority or (pod.priority == other.priority and pod.number < other.number)
    )


@rule
def next_pod(state: State) -> int:
    """Among the first pods of the queues that are due."""
    best = NONE
    for index in range(len(state.apps)):
        app = state.apps[index]
        if app.status != RESTING and (best == NONE or comes_first(state.pods[app.first], state.pods[best])):
            best = int(app.first)
    return best


@rule
def add_candidate(state: State, candidate: int) -> None:
    state.legal[state.turn.choices] = candidate
    state.turn.choices += 1


@rule
def on_node(node: Any, cards: int) -> int:
    return int((node.number << NODE_SHIFT) | cards)


@rule
def first_cards(node: Any, pod: Any) -> int:
    return first_among(node.cards, node.gpus, pod)


@rule
def first_among(free: Any, count: int, pod: Any) -> int:
    """The fullest card that holds a share, or the first idle ones."""
    cards, left, least = 0, pod.gpus, MILLI
    for card in range(count if left else 0):
        if pod.share <= free[card] < least:
            cards, left, least = 1 << card, 0, int(free[card])
        elif left > 0 and free[card] == MILLI:
            cards, left = cards | (1 << card), left - 1
    return cards


@rule
def touch(state: State, node: Any) -> None:
    """Its pods' paces are worked out again before anything else happens."""
    node.is_dirty = state.cluster.is_dirty = 1


@rule
def bind(state: State, node: Any, pod: Any, candidate: int) -> None:
    cluster, app = state.cluster, state.apps[pod.app]
    app.first, app.waiting, app.was_declined = pod.next, app.waiting - 1, 0
    app.status = DUE if app.waiting else RESTING
    pod.node, pod.cards, pod.next, node.first = node.number, candidate & ALL_CARDS, node.first, pod.number
    pod.ready = cluster.now + (cluster.restart if pod.stays else 0)
    pod.stay, pod.stays = cluster.stays, pod.stays + 1
    stay = state.stays[pod.stay]
    stay.pod, stay.node, stay.cards, stay.start, stay.end = (
        pod.number,
        node.number,
        pod.cards,
        cluster.now,
        NEVER,
    )
    cluster.stays, cluster.pending = cluster.stays + 1, cluster.pending - 1
    _hold(state, node, pod, 1)
    touch(state, node)


@rule
def unbind(state: State, node: Any, pod: Any, is_done: bool) -> None:
    """The pod is already off its node's list."""
    cluster, stay = state.cluster, state.stays[pod.stay]
    stay.ready, stay.end = min(pod.ready, cluster.now), cluster.now
    _hold(state, node, pod, -1)
    pod.node, pod.is_running, pod.must_leave = NONE, 0, 0
    if is_done:
        pod.left, cluster.finished = 0, cluster.finished + 1
    else:
        cluster.evictions += 1
        enqueue(state, pod, True)
    wake_apps(state, False)


@rule
def count_requests(state: State, node: Any, pod: Any, sign: int) -> None:
    """All but its cards."""
    state.cluster.cpu_asked += sign * pod.cpu
    node.pods += sign
    node.hosted[pod.app] += sign
    node.services += sign * pod.is_service
    node.cpu_free -= sign * pod.cpu
    node.memory_free -= sign * pod.memory
    count_extended(node, pod, sign)
    node.without_cpu += sign if pod.cpu == 0 else 0
    node.without_memory += sign if pod.memory == 0 else 0


@rule
def _hold(state: State, node: Any, pod: Any, sign: int) -> None:
    state.cluster.bound += sign
    count_requests(state, node, pod, sign)
    if pod.cards:
        node.gpu_free -= sign * pod.gpus * pod.share
        node.idle = node.roomiest = 0
        for card in range(node.gpus):
            node.cards[card] -= sign * pod.share * ((pod.cards >> card) & 1)
            node.idle += 1 if node.cards[card] == MILLI else 0
            node.roomiest = max(node.roomiest, int(node.cards[card]))


@rule
def is_up(node: Any) -> int:
    return 0 if node.closed & DOWN else int(node.is_on)


@rule
def cpu_asked(node: Any) -> int:
    return int(node.cpu + node.cpu_slack - node.cpu_free)


@rule
def dominant_share(node: Any) -> float:
    gpu = 1 - node.gpu_free / (MILLI * node.gpus) if node.gpus else 0.0
    return float(max(cpu_asked(node) / node.cpu, 1 - node.memory_free / node.memory, gpu))


@rule
def progress(pod: Any) -> float:
    return 1.0 if pod.is_service else float(pod.pace)


@rule
def per_life(pod: Any) -> float:
    """The share of its whole work that the pod does in a second, by which a rate becomes a mean."""
    return float(progress(pod) * SECOND / pod.runtime)
