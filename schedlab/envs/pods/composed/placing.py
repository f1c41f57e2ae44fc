"""What the rules and the mechanisms both do to pods and nodes."""

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.state import (
    ALL_GPUS,
    DOWN,
    DUE,
    DUE_IF_USUAL,
    MOST_STAYS,
    NODE_SHIFT,
    RESTING,
    SECOND,
    State,
)
from schedlab.envs.pods.node import count_extended
from schedlab.envs.pods.state import NEVER, NONE
from schedlab.traces.pods.model import MILLI


@rule
def enqueue(state: State, pod: Record, in_front: bool) -> None:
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
    pod.queued_at = state.cluster.now
    state.cluster.next_overdue = min(state.cluster.next_overdue, overdue_at(state, pod))


@rule
def overdue_at(state: State, pod: Record) -> int:
    return int(pod.queued_at + state.cluster.guard - pod.waited)


@rule
def may_be_taken_off(pod: Record) -> bool:
    """So that each ends some day."""
    return bool(pod.stays < MOST_STAYS and not pod.is_guarded)


@rule
def is_guarded_due(state: State) -> bool:
    return bool(state.cluster.guarded != NONE and state.apps[state.cluster.guarded].status != RESTING)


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
def comes_first(pod: Record, other: Record) -> bool:
    return bool(
        pod.priority > other.priority or (pod.priority == other.priority and pod.number < other.number)
    )


@rule
def next_pod(state: State) -> int:
    """Among the first pods of the queues that are due."""
    if is_guarded_due(state):
        return int(state.apps[state.cluster.guarded].first)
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
def on_node(node: Record, gpu_mask: int) -> int:
    return int((node.number << NODE_SHIFT) | gpu_mask)


@rule
def first_gpus(node: Record, pod: Record) -> int:
    return first_among(node.gpu_room, node.gpus, pod)


@rule
def first_among(free: Table, count: int, pod: Record) -> int:
    """The fullest GPU that holds a share, or the first idle ones."""
    gpu_mask, left, least = 0, pod.gpus, MILLI
    for gpu in range(count if left else 0):
        if pod.share <= free[gpu] < least:
            gpu_mask, left, least = 1 << gpu, 0, int(free[gpu])
        elif left > 0 and free[gpu] == MILLI:
            gpu_mask, left = gpu_mask | (1 << gpu), left - 1
    return gpu_mask


@rule
def touch(state: State, node: Record) -> None:
    """Its pods' paces are worked out again before anything else happens."""
    node.is_dirty = state.cluster.is_dirty = 1


@rule
def bind(state: State, node: Record, pod: Record, candidate: int) -> None:
    cluster, app = state.cluster, state.apps[pod.app]
    app.first, app.waiting, app.was_declined = pod.next, app.waiting - 1, 0
    app.status = DUE if app.waiting else RESTING
    pod.node, pod.gpu_mask, pod.next, node.first = node.number, candidate & ALL_GPUS, node.first, pod.number
    pod.ready = cluster.now + (cluster.restart if pod.stays else 0)
    pod.stay, pod.stays = cluster.stays, pod.stays + 1
    stay = state.stays[pod.stay]
    stay.pod, stay.node, stay.gpu_mask = pod.number, node.number, pod.gpu_mask
    stay.start, stay.end = cluster.now, NEVER
    cluster.stays, cluster.pending = cluster.stays + 1, cluster.pending - 1
    wait = cluster.now - pod.queued_at
    state.turn.delay_squares += (2 * pod.waited + wait) / SECOND * wait / SECOND
    pod.waited += wait
    _hold(state, node, pod, 1)
    touch(state, node)


@rule
def unbind(state: State, node: Record, pod: Record, is_done: bool) -> None:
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
def count_requests(state: State, node: Record, pod: Record, sign: int) -> None:
    """All but its GPUs."""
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
def _hold(state: State, node: Record, pod: Record, sign: int) -> None:
    state.cluster.bound += sign
    count_requests(state, node, pod, sign)
    if pod.gpu_mask:
        node.gpu_free -= sign * pod.gpus * pod.share
        node.idle = node.roomiest = 0
        for gpu in range(node.gpus):
            node.gpu_room[gpu] -= sign * pod.share * ((pod.gpu_mask >> gpu) & 1)
            node.idle += 1 if node.gpu_room[gpu] == MILLI else 0
            node.roomiest = max(node.roomiest, int(node.gpu_room[gpu]))


@rule
def is_up(node: Record) -> int:
    return 0 if node.closed & DOWN else int(node.is_on)


@rule
def cpu_asked(node: Record) -> int:
    return int(node.cpu + node.cpu_slack - node.cpu_free)


@rule
def dominant_share(node: Record) -> float:
    gpu = 1 - node.gpu_free / (MILLI * node.gpus) if node.gpus else 0.0
    return float(max(cpu_asked(node) / node.cpu, 1 - node.memory_free / node.memory, gpu))


@rule
def progress(pod: Record) -> float:
    return 1.0 if pod.is_service else float(pod.pace)


@rule
def per_life(pod: Record) -> float:
    """The share of its whole work that the pod does in a second, by which a rate becomes a mean."""
    return float(progress(pod) * SECOND / pod.runtime)
