"""A deep queue, as skew heaps. It gives what a walk along a sorted one finds, in logarithmic time.

A node has its requests by their last moment to start, and by arrival. Once they have arrived, each service
has its own by deadline. A request that leaves through one heap is skipped when it tops another.
"""

from schedlab.envs.arrays import Table
from schedlab.envs.edge.queues import line_up
from schedlab.envs.edge.state import NEVER, NOBODY, State, pair
from schedlab.envs.engine.jit import rule

EXPIRING, COMING, READY = 0, 1, 2


@rule
def heap_up(state: State, index: int, request: int) -> None:
    """Add a request. If that is what makes the queue deep, the others come along."""
    node, state.cluster.heaped = state.nodes[index], max(state.cluster.heaped, request + 1)
    listed = node.waiting if node.waiting < node.deep else 0
    if listed:
        node.expiring = node.coming = NOBODY
        for service in range(state.config.services):
            state.replicas[pair(state, index, service)].ready = NOBODY
    for row in range(listed + 1):
        each = state.queues[node.queue + row].request if row < listed else request
        job = state.jobs[each]
        node.expiring = _push(state.heaps, EXPIRING, node.expiring, each, job.deadline - job.run)
        node.coming = _push(state.heaps, COMING, node.coming, each, job.arrive)


@rule
def list_again(state: State, index: int) -> None:
    """Once the queue is no longer deep."""
    node, root = state.nodes[index], NOBODY
    while node.expiring != NOBODY:
        request, node.expiring = node.expiring, _pop(state.heaps, EXPIRING, node.expiring)
        if state.jobs[request].start == NEVER:
            root = _push(state.heaps, READY, root, request, state.jobs[request].deadline)
    for count in range(node.waiting):
        line_up(state, state.queues[node.queue :], count, root)
        root = _pop(state.heaps, READY, root)


@rule
def admit(state: State, index: int, time: int) -> int:
    """Those that have arrived become ready. Return when the next one does."""
    node = state.nodes[index]
    while node.coming != NOBODY:
        request, job = node.coming, state.jobs[node.coming]
        if job.arrive > time:
            return int(job.arrive)
        replicas = state.replicas[pair(state, index, job.service)]
        node.coming = _pop(state.heaps, COMING, request)
        replicas.ready = _push(state.heaps, READY, replicas.ready, request, job.deadline)
    return NEVER


@rule
def take_late(state: State, index: int, time: int) -> int:
    """One that can no longer end on time, or `NOBODY`."""
    node = state.nodes[index]
    while node.expiring != NOBODY and state.heaps[node.expiring].key[EXPIRING] < time:
        request, node.expiring = node.expiring, _pop(state.heaps, EXPIRING, node.expiring)
        if state.jobs[request].start == NEVER:
            return int(request)
    return NOBODY


@rule
def take_ready(state: State, index: int, time: int) -> int:
    """The most urgent one that has an idle replica, or `NOBODY`."""
    heaps, best = state.heaps, NOBODY
    for service in range(state.config.services):
        replicas = state.replicas[pair(state, index, service)]
        while replicas.ready != NOBODY and heaps[replicas.ready].key[EXPIRING] < time:
            replicas.ready = _pop(heaps, READY, replicas.ready)
        can_start = replicas.ready != NOBODY and replicas.busy < replicas.live
        if can_start and (best == NOBODY or _precedes(heaps, READY, replicas.ready, best)):
            best = replicas.ready
    if best != NOBODY:
        state.replicas[pair(state, index, state.jobs[best].service)].ready = _pop(heaps, READY, best)
    return best


@rule
def _precedes(heaps: Table, heap: int, one: int, other: int) -> bool:
    return bool((heaps[one].key[heap], one) < (heaps[other].key[heap], other))


@rule
def _push(heaps: Table, heap: int, root: int, request: int, key: int) -> int:
    """Like the next two, it returns the new root."""
    heaped = heaps[request]
    heaped.key[heap], heaped.left[heap], heaped.right[heap] = key, NOBODY, NOBODY
    return _meld(heaps, heap, root, request)


@rule
def _pop(heaps: Table, heap: int, root: int) -> int:
    return _meld(heaps, heap, heaps[root].left[heap], heaps[root].right[heap])


@rule
def _meld(heaps: Table, heap: int, one: int, other: int) -> int:
    root = parent = NOBODY
    while True:
        if one == NOBODY or (other != NOBODY and _precedes(heaps, heap, other, one)):
            one, other = other, one
        if parent == NOBODY:
            root = one
        else:
            heaps[parent].left[heap] = one
        if other == NOBODY:
            return root
        parent, one = one, heaps[one].right[heap]
        heaps[parent].right[heap] = heaps[parent].left[heap]
