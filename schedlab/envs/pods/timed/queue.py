"""The queue of pending pods, and the guard, which moves an overdue one to its head.

Pods that arrive together and ask for the same are one entry. Where the first finds no room, none of them
would, so a deep queue costs only as much as it has entries.
"""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.guard import GUARD_SHARE
from schedlab.envs.pods.binding import request_of
from schedlab.envs.pods.state import GUARDED, NEVER, UNTRIED, State


@rule
def admit(state: State) -> None:
    """The pods that arrive now."""
    cluster = state.cluster
    while _arrives_now(state, cluster.arrived):
        first = cluster.arrived
        cluster.arrived += 1
        while _arrives_now(state, cluster.arrived) and _ask_the_same(state, first, cluster.arrived):
            cluster.arrived += 1
        enqueue(state, first, cluster.arrived - first)


@rule
def _arrives_now(state: State, pod: int) -> bool:
    return bool(pod < state.cluster.length and state.pods[pod].submit == state.cluster.now)


@rule
def _ask_the_same(state: State, first: int, second: int) -> bool:
    one, other = request_of(state, first), request_of(state, second)
    for kind in range(state.nodes[0].kinds):
        if one.extended[kind] != other.extended[kind]:
            return False
    return bool(
        (one.cpu, one.memory, one.gpus, one.share) == (other.cpu, other.memory, other.gpus, other.share)
        and (one.models, one.priority) == (other.models, other.priority)
    )


@rule
def enqueue(state: State, first: int, count: int) -> None:
    cluster = state.cluster
    for pod in range(first, first + count):
        state.pods[pod].queued_at = cluster.now
    cluster.next_overdue = min(cluster.next_overdue, _overdue_at(state, state.pods[first]))
    _line_up(state, first, count)


@rule
def dequeue(state: State, position: int) -> None:
    """The first pod of that entry."""
    cluster, waiting = state.cluster, state.queue[position]
    cluster.pending, waiting.pod, waiting.count = cluster.pending - 1, waiting.pod + 1, waiting.count - 1
    if waiting.count == 0:
        later = state.queue[position : cluster.entries]
        cluster.entries, cluster.new = cluster.entries - 1, cluster.new - (waiting.gpu == UNTRIED)
        for at in range(len(later) - 1):
            later[at] = later[at + 1]


@rule
def _line_up(state: State, pod: int, count: int) -> None:
    cluster, priority, position = state.cluster, state.pods[pod].priority, state.cluster.entries
    while position > 0:
        other = state.queue[np.uint64(position - 1)]
        if other.priority > priority or (other.priority == priority and other.pod < pod):
            break
        state.queue[np.uint64(position)] = other
        position -= 1
    waiting = state.queue[position]
    waiting.pod, waiting.count, waiting.priority = pod, count, priority
    waiting.gpu = waiting.cpu = waiting.memory = UNTRIED
    cluster.pending += count
    cluster.entries, cluster.new = cluster.entries + 1, cluster.new + 1
    cluster.tried = min(cluster.tried, position)


@rule
def guard(state: State) -> None:
    """The pod that has waited longest outranks all others from now on, if it is overdue.

    One is raised at a time. Else small ones, which can't be evicted, could keep a large one out for ever.
    """
    cluster, longest = state.cluster, 0
    if cluster.pending > 0 and state.queue[0].priority == GUARDED:
        return
    if max(cluster.guarded_cpu / cluster.cpu, cluster.guarded_demand / cluster.supply) >= GUARD_SHARE:
        return
    cluster.next_overdue = NEVER
    for position in range(cluster.entries):
        overdue_at = _overdue_at(state, state.pods[state.queue[position].pod])
        if overdue_at < cluster.next_overdue:
            cluster.next_overdue, longest = overdue_at, position
    if cluster.next_overdue <= cluster.now:
        pod = int(np.int64(state.queue[longest].pod))
        state.pods[pod].priority = GUARDED
        count_guarded(state, pod, 1)
        dequeue(state, longest)
        _line_up(state, pod, 1)


@rule
def count_guarded(state: State, pod: int, sign: int) -> None:
    if state.pods[pod].priority > request_of(state, pod).priority:
        state.cluster.guarded_cpu += sign * request_of(state, pod).cpu
        state.cluster.guarded_demand += sign * request_of(state, pod).demand


@rule
def _overdue_at(state: State, pod: Record) -> int:
    return int(pod.queued_at + state.setting[0].guard - pod.waited)
