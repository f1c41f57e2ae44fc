"""The queue of pending pods, and the guard, which moves an overdue one to its head."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.guard import GUARD_SHARE
from schedlab.envs.pods.binding import request_of
from schedlab.envs.pods.state import GUARDED, NEVER, UNTRIED, State


@rule
def enqueue(state: State, pod: int) -> None:
    cluster = state.cluster
    state.pods[pod].queued_at = cluster.now
    cluster.next_overdue = min(cluster.next_overdue, _overdue_at(state, state.pods[pod]))
    _line_up(state, pod)


@rule
def dequeue(state: State, position: int) -> None:
    cluster = state.cluster
    later = state.queue[position : cluster.pending]
    cluster.pending, cluster.new = cluster.pending - 1, cluster.new - (later[0].gpu == UNTRIED)
    for at in range(len(later) - 1):
        later[at] = later[at + 1]


@rule
def _line_up(state: State, pod: int) -> None:
    cluster, priority, position = state.cluster, state.pods[pod].priority, state.cluster.pending
    while position > 0:
        other = state.queue[np.uint64(position - 1)]
        if other.priority > priority or (other.priority == priority and other.pod < pod):
            break
        state.queue[np.uint64(position)] = other
        position -= 1
    waiting = state.queue[position]
    waiting.pod, waiting.priority = pod, priority
    waiting.gpu = waiting.cpu = waiting.memory = UNTRIED
    cluster.pending, cluster.new = cluster.pending + 1, cluster.new + 1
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
    for position in range(cluster.pending):
        overdue_at = _overdue_at(state, state.pods[state.queue[position].pod])
        if overdue_at < cluster.next_overdue:
            cluster.next_overdue, longest = overdue_at, position
    if cluster.next_overdue <= cluster.now:
        pod = int(np.int64(state.queue[longest].pod))
        state.pods[pod].priority = GUARDED
        count_guarded(state, pod, 1)
        dequeue(state, longest)
        _line_up(state, pod)


@rule
def count_guarded(state: State, pod: int, sign: int) -> None:
    if state.pods[pod].priority > request_of(state, pod).priority:
        state.cluster.guarded_cpu += sign * request_of(state, pod).cpu
        state.cluster.guarded_demand += sign * request_of(state, pod).demand


@rule
def _overdue_at(state: State, pod: Record) -> int:
    return int(pod.queued_at + state.setting[0].guard - pod.waited)
