"""The guard: the queue with the pod that has waited longest goes first, and a node is kept for it."""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.placing import overdue_at, wake_apps
from schedlab.envs.pods.composed.state import DOWN, DUE, RESERVED, State
from schedlab.envs.pods.node import fits
from schedlab.envs.pods.state import NEVER, NONE


@rule
def guard(state: State) -> None:
    """One queue at a time, until its first pod is placed."""
    cluster, longest = state.cluster, NONE
    if cluster.guarded != NONE or cluster.next_overdue > cluster.now:
        return
    cluster.next_overdue = NEVER
    for index in range(len(state.apps)):
        each = state.apps[index].first
        for _ in range(state.apps[index].waiting):
            pod = state.pods[each]
            if overdue_at(state, pod) < cluster.next_overdue:
                cluster.next_overdue, longest = overdue_at(state, pod), index
            if pod.stays == 0:
                break  # Those behind it arrived later, and have never left the queue.
            each = pod.next
    if cluster.next_overdue <= cluster.now:
        cluster.guarded, state.apps[longest].status = longest, DUE


@rule
def reserve(state: State, pod: Record) -> None:
    """Among the nodes that are large enough, the one that empties first by estimates."""
    cluster, earliest = state.cluster, NEVER
    if cluster.reserved != NONE and _is_large_enough(state, cluster.reserved, pod):
        return
    _free_node(state)
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        if node.last_end < earliest and not node.closed & DOWN and _is_large_enough(state, index, pod):
            cluster.reserved, earliest = index, node.last_end
    if cluster.reserved != NONE:
        state.nodes[cluster.reserved].closed |= RESERVED


@rule
def release(state: State, pod: Record) -> None:
    """The guarded queue's first pod has been placed."""
    pod.is_guarded, state.cluster.guarded = pod.waited >= state.cluster.guard, NONE
    _free_node(state)


@rule
def _free_node(state: State) -> None:
    if state.cluster.reserved != NONE:
        state.nodes[state.cluster.reserved].closed &= ~RESERVED
        state.cluster.reserved = NONE
        wake_apps(state, False)


@rule
def _is_large_enough(state: State, index: int, pod: Record) -> bool:
    empty = state.tables.nodes[index]
    return bool(pod.cpu <= empty.cpu and fits(empty, pod))
