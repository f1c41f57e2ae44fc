"""Replicas. An orchestrator says which are wanted, and each node starts and stops them when it can."""

import numpy as np

from schedlab.envs.edge.links import pull
from schedlab.envs.edge.state import NEVER, State, pair
from schedlab.envs.engine.jit import rule

# The candidates of a change are this, each service's `addition` and its `removal`.
NO_CHANGE = 0
# The bits of `marks`. `OPEN` allows one more replica, given the memory.
WANTED, SERVING, OPEN, REMOVABLE = 1, 2, 4, 8


@rule
def addition(service: int) -> int:
    return 2 * service + 1


@rule
def removal(service: int) -> int:
    return 2 * service + 2


@rule
def changed_service(change: int) -> int:
    return max(change - 1, 0) // 2


@rule
def is_addition(change: int) -> bool:
    return change % 2 == 1


@rule
def mark(state: State, index: int, service: int) -> None:
    """No more replicas than cores, and no change is undone within its frame."""
    replicas, frame = state.replicas[pair(state, index, service)], state.cluster.frame
    state.marks[service * (state.config.nodes + 1) + index] = (
        WANTED * (replicas.wanted > 0)
        + SERVING * (min(replicas.live, replicas.wanted) > 0)
        + OPEN * ((replicas.wanted < state.nodes[index].cores) & (replicas.changed_in != -frame))
        + REMOVABLE * ((replicas.wanted > 0) & (replicas.changed_in != frame))
    )


@rule
def mark_all(state: State) -> None:
    """As a frame begins."""
    for index in range(state.config.nodes + 1):
        for service in range(state.config.services):
            mark(state, index, service)


@rule
def is_marked(state: State, index: int, service: int, bit: int) -> bool:
    return bool(state.marks[np.uint32(service * (state.config.nodes + 1) + index)] & bit)


@rule
def can_add(state: State, index: int, service: int) -> bool:
    fits = state.services[service].memory_mb <= state.nodes[index].unclaimed_mb
    return bool(fits & is_marked(state, index, service, OPEN))


@rule
def can_remove(state: State, index: int, service: int) -> bool:
    return is_marked(state, index, service, REMOVABLE)


@rule
def can_serve(state: State, index: int, service: int) -> bool:
    return is_marked(state, index, service, SERVING)


@rule
def has_image(state: State, index: int, service: int) -> bool:
    """A node keeps an image, or goes on pulling it, while it has or wants a replica."""
    replicas = state.replicas[pair(state, index, service)]
    return bool(replicas.live + replicas.wanted > 0)


@rule
def order(state: State, index: int, change: int) -> None:
    cluster, node, number = state.cluster, state.nodes[index], changed_service(change)
    service, replicas = state.services[number], state.replicas[pair(state, index, number)]
    step = 1 if is_addition(change) else -1
    if not has_image(state, index, number):
        replicas.image_at = pull(state, node.place, service.image_mb)
    replicas.wanted += step
    replicas.changed_in = step * cluster.frame
    service.replicas += step
    state.locals[pair(state, node.place, number)].replicas += step
    node.replicas += step
    node.unclaimed_mb -= step * service.memory_mb
    node.due, node.is_unsettled = cluster.now, 1
    mark(state, index, number)


@rule
def settle(state: State, index: int, time: int) -> int:
    """Stop the replicas that have drained, and start those that can. Return when the next image comes."""
    node, soonest = state.nodes[index], NEVER
    for service in range(state.config.services):
        replicas = state.replicas[pair(state, index, service)]
        while replicas.live > max(replicas.wanted, replicas.busy, min(replicas.assigned, 1)):
            _switch(state, index, service, -1, time)
    node.is_unsettled = 0
    for service in range(state.config.services):
        replicas, memory_mb = state.replicas[pair(state, index, service)], state.services[service].memory_mb
        while replicas.live < replicas.wanted and replicas.image_at <= time and memory_mb <= node.free_mb:
            _switch(state, index, service, 1, time)
        if replicas.live != replicas.wanted:
            node.is_unsettled = 1
            soonest = min(soonest, replicas.image_at) if replicas.image_at > time else soonest
    return soonest


@rule
def _switch(state: State, index: int, service: int, step: int, time: int) -> None:
    node, cluster = state.nodes[index], state.cluster
    state.replicas[pair(state, index, service)].live += step
    node.free_mb -= step * state.services[service].memory_mb
    node.is_stale = 1
    mark(state, index, service)
    if cluster.events < len(state.events):
        event = state.events[cluster.events]
        event.time, event.replicas, event.change = time, pair(state, index, service), step
    cluster.events += 1
