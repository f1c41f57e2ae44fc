"""How a node serves its requests: earliest deadline first, and never one that would be late."""

from schedlab.envs.arrays import Record
from schedlab.envs.edge.replicas import settle
from schedlab.envs.edge.state import NEVER, NOBODY, SECONDS, State, pair
from schedlab.envs.engine.jit import rule


@rule
def enqueue(state: State, request: int, index: int) -> None:
    jobs, job, node = state.jobs, state.jobs[request], state.nodes[index]
    before, after = NOBODY, node.queue
    while after != NOBODY and jobs[after].deadline <= job.deadline:
        before, after = after, jobs[after].next
    job.next = after
    if before == NOBODY:
        node.queue = request
    else:
        jobs[before].next = request
    node.waiting += 1
    node.waiting_work += job.run
    node.due = min(node.due, job.arrive)
    if node.weighed_for == request:
        _promise(state, index, node.would_promise)
    else:
        node.is_stale = 1
    state.replicas[pair(state, index, job.service)].assigned += 1


@rule
def drop(state: State, request: int) -> None:
    state.cluster.dropped += 1
    job = state.jobs[request]
    state.services[job.service].dropped += 1
    wait = (job.deadline - job.submit) * SECONDS  # Or a tail weight would reward dropping.
    state.turn.delay_squares += wait * wait


@rule
def catch_up(state: State, index: int, until: int) -> None:
    """Nodes share nothing, so each plays its own events."""
    node = state.nodes[index]
    while node.due <= until:
        time = node.due
        _finish(state, index, time)
        node.due = settle(state, index, time) if node.is_unsettled else NEVER
        _start_or_drop(state, index, time)
        if node.running != NOBODY:
            node.due = min(node.due, _end(state.jobs[node.running]))
    if node.is_stale:
        _promise(state, index, project(state, index, NOBODY)[0])


@rule
def _promise(state: State, index: int, promised: int) -> None:
    node = state.nodes[index]
    state.cluster.promised += promised - node.promised
    node.promised, node.is_stale = promised, 0


@rule
def _end(job: Record) -> int:
    return int(job.start + job.run)


@rule
def _finish(state: State, index: int, time: int) -> None:
    node = state.nodes[index]
    while node.running != NOBODY and _end(state.jobs[node.running]) <= time:
        job = state.jobs[node.running]
        replicas = state.replicas[pair(state, index, job.service)]
        node.running = job.next
        node.busy -= 1
        node.running_ends -= _end(job)
        replicas.busy -= 1
        replicas.assigned -= 1


@rule
def _start_or_drop(state: State, index: int, time: int) -> None:
    node = state.nodes[index]
    before, request = NOBODY, node.queue
    while request != NOBODY:
        job = state.jobs[request]
        after, replicas = job.next, state.replicas[pair(state, index, job.service)]
        is_late = time + job.run > job.deadline
        if is_late or (job.arrive <= time and node.busy < node.cores and replicas.busy < replicas.live):
            if before == NOBODY:
                node.queue = after
            else:
                state.jobs[before].next = after
            node.waiting -= 1
            node.waiting_work -= job.run
            if is_late:
                replicas.assigned -= 1
                drop(state, request)
                if replicas.assigned == 0 and replicas.wanted == 0:
                    node.due = time  # A removed replica has drained.
            else:
                replicas.busy += 1
                _start(state, index, request, time)
        else:
            before = request
            if job.arrive > time:
                node.due = min(node.due, job.arrive)
        request = after


@rule
def _start(state: State, index: int, request: int, time: int) -> None:
    jobs, job, node, cluster = state.jobs, state.jobs[request], state.nodes[index], state.cluster
    job.start = time
    wait = (time - job.submit) * SECONDS
    state.turn.delay_squares += wait * wait
    before, after = NOBODY, node.running
    while after != NOBODY and _end(jobs[after]) <= _end(job):
        before, after = after, jobs[after].next
    job.next = after
    if before == NOBODY:
        node.running = request
    else:
        jobs[before].next = request
    node.busy += 1
    node.running_ends += _end(job)
    node.work_started += job.run
    if index < state.config.nodes:
        state.services[job.service].work_started += job.run
    node.promised -= 1
    cluster.promised -= 1
    cluster.on_time += 1


@rule
def backlog(state: State, index: int) -> int:
    """The work that a node has yet to do, if it drops nothing."""
    node = state.nodes[index]
    return int(node.waiting_work + node.running_ends - node.busy * state.cluster.now)


@rule
def project(state: State, index: int, extra: int) -> tuple[int, int]:
    """Play a node's queue to its end, with an `extra` request that was aimed at it, or `NOBODY`.

    Return how many start, and when the extra one does or is found to be late.
    """
    jobs, cores, count = state.jobs, state.cores, state.nodes[index].cores
    head, time, started, extra_start = _line_up(state, index, extra), state.cluster.now, 0, NEVER
    while head != NOBODY:
        core, free = 0, cores[0].free
        for other in range(1, count):
            core, free = other if cores[other].free < free else core, min(free, cores[other].free)
        time = max(time, free)
        before, request, soonest = NOBODY, head, NEVER
        while request != NOBODY:
            job = jobs[request]
            ready = max(job.arrive, _replica_free(state, index, job.service, time))
            is_late = max(time, job.arrive) + job.run > job.deadline
            if not is_late and ready > time:
                before, request, soonest = request, job.next_projected, min(soonest, ready)
                continue
            if before == NOBODY:
                head = job.next_projected
            else:
                jobs[before].next_projected = job.next_projected
            if request == extra:
                extra_start = max(time, ready)
            if not is_late:
                cores[core].free, cores[core].service = time + job.run, job.service
                started, soonest = started + 1, time
                break
            request = job.next_projected
        time = soonest
    return started, extra_start


@rule
def _line_up(state: State, index: int, extra: int) -> int:
    """Copy the running requests to the scratch cores, and the queue to a list whose head is returned."""
    jobs, node = state.jobs, state.nodes[index]
    request = node.running
    for core in range(node.cores):
        state.cores[core].free = 0
        if request != NOBODY:
            state.cores[core].free, state.cores[core].service = _end(jobs[request]), jobs[request].service
            request = jobs[request].next
    before, request = NOBODY, node.queue
    while request != NOBODY:
        jobs[request].next_projected = jobs[request].next
        if extra != NOBODY and jobs[request].deadline <= jobs[extra].deadline:
            before = request
        request = jobs[request].next
    if extra == NOBODY:
        return int(node.queue)
    if before == NOBODY:
        jobs[extra].next_projected = node.queue
        return extra
    jobs[extra].next_projected, jobs[before].next_projected = jobs[before].next, extra
    return int(node.queue)


@rule
def _replica_free(state: State, index: int, service: int, time: int) -> int:
    cores, spare = state.nodes[index].cores, state.replicas[pair(state, index, service)].live
    if spare >= cores:
        return time
    soonest = NEVER
    for core in range(cores):
        if state.cores[core].free > time and state.cores[core].service == service:
            spare, soonest = spare - 1, min(soonest, state.cores[core].free)
    return time if spare > 0 else soonest
