"""A node's queue, in order of deadline, and what becomes of it if no more requests come."""

from schedlab.envs.arrays import Record, Table
from schedlab.envs.edge.state import NEVER, NOBODY, State, pair
from schedlab.envs.engine.jit import rule


@rule
def is_deep(node: Record) -> bool:
    return bool(node.waiting >= node.deep)


@rule
def line_up(state: State, queue: Table, count: int, request: int) -> None:
    """Insert a request among the first `count`, behind those with the same deadline."""
    while count > 0 and queue[count - 1].deadline > state.jobs[request].deadline:
        queue[count] = queue[count - 1]
        count -= 1
    note(queue[count], state.jobs[request], request)


@rule
def note(waiter: Record, job: Record, request: int) -> None:
    waiter.deadline, waiter.arrive, waiter.run = job.deadline, job.arrive, job.run
    waiter.request, waiter.service = request, job.service


@rule
def backlog(state: State, index: int) -> int:
    """The work that a node has yet to do, if it drops nothing."""
    node = state.nodes[index]
    return int(node.waiting_work + node.running_ends - node.busy * state.cluster.now)


@rule
def estimate(state: State, index: int, extra: int) -> tuple[int, int]:
    """What stands in for a deep queue's projection: the request follows the backlog, and displaces none."""
    node, job = state.nodes[index], state.jobs[extra]
    start = max(job.arrive, state.cluster.now + backlog(state, index) // node.cores)
    return node.promised + int(start + job.run <= job.deadline), start


@rule
def project(state: State, index: int, extra: int) -> tuple[int, int]:
    """Play a node's queue to its end, with an `extra` request that was aimed at it, or `NOBODY`.

    Return how many start, and when the extra one does or is found to be late.
    """
    node, cores, line = state.nodes[index], state.cores, state.line
    queue, count, tail = state.queues[node.queue :], node.cores, _copy(state, node, extra)
    head, time, started, extra_start = 0, state.cluster.now, 0, NEVER
    while head < tail:
        core, free = 0, cores[0].free
        for other in range(1, count):
            core, free = other if cores[other].free < free else core, min(free, cores[other].free)
        time, soonest = max(time, free), NEVER
        for at in range(head, tail):
            waiter = queue[line[at]]
            ready = max(waiter.arrive, _replica_free(state, index, waiter.service, time))
            is_late = max(time, waiter.arrive) + waiter.run > waiter.deadline
            if not is_late and ready > time:
                soonest = min(soonest, ready)
                continue
            for passed in range(at, head, -1):
                line[passed] = line[passed - 1]
            head += 1
            if waiter.request == extra:
                extra_start = max(time, ready)
            if not is_late:
                cores[core].free, cores[core].service = time + waiter.run, waiter.service
                started, soonest = started + 1, time
                break
        time = soonest
    return started, extra_start


@rule
def _copy(state: State, node: Record, extra: int) -> int:
    """Fill the scratch cores and line, and return its length. `extra` takes the queue's first free row."""
    queue, running, count = state.queues[node.queue :], state.running[node.running :], node.waiting
    for core in range(node.cores):
        state.cores[core].free = running[core].free if core < node.busy else 0
        state.cores[core].service = running[core].service
    deadline, ahead = NEVER if extra == NOBODY else state.jobs[extra].deadline, 0
    for row in range(count):
        is_ahead = int(queue[row].deadline <= deadline)
        state.line[row + 1 - is_ahead] = row
        ahead += is_ahead
    if extra == NOBODY:
        return int(count)
    note(queue[count], state.jobs[extra], extra)
    state.line[ahead] = count
    return int(count + 1)


@rule
def _replica_free(state: State, index: int, service: int, time: int) -> int:
    if index == state.config.nodes:  # The cloud has enough, and looking that up would miss the cache.
        return time
    cores, spare = state.nodes[index].cores, state.replicas[pair(state, index, service)].live
    if spare >= cores:
        return time
    soonest = NEVER
    for core in range(cores):
        if state.cores[core].free > time and state.cores[core].service == service:
            spare, soonest = spare - 1, min(soonest, state.cores[core].free)
    return time if spare > 0 else soonest
