"""How a node serves its requests: earliest deadline first, and never one that would be late."""

from schedlab.envs.arrays import Record
from schedlab.envs.edge.deep_queues import admit, heap_up, list_again, take_late, take_ready
from schedlab.envs.edge.queues import estimate, is_deep, line_up, note, project
from schedlab.envs.edge.replicas import settle
from schedlab.envs.edge.state import NEVER, NOBODY, SECONDS, State, pair
from schedlab.envs.engine.jit import rule


@rule
def enqueue(state: State, request: int, index: int) -> None:
    job, node = state.jobs[request], state.nodes[index]
    if node.waiting + 1 >= node.deep:
        heap_up(state, index, request)
        _promise(state, index, estimate(state, index, request)[0])
    else:
        line_up(state, state.queues[node.queue :], node.waiting, request)
        if node.weighed_for == request:
            _promise(state, index, node.would_promise)
        else:
            node.is_stale = 1
    node.waiting += 1
    node.waiting_work += job.run
    node.due = min(node.due, job.arrive)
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
        if is_deep(node):
            _serve_heaps(state, index, time)
        else:
            _serve_list(state, index, time)
        if node.busy > 0:
            node.due = min(node.due, state.running[node.running + node.busy - 1].free)
    if node.is_stale and not is_deep(node):
        _promise(state, index, project(state, index, NOBODY)[0])


@rule
def _promise(state: State, index: int, promised: int) -> None:
    node = state.nodes[index]
    state.cluster.promised += promised - node.promised
    node.promised, node.is_stale = promised, 0


@rule
def _finish(state: State, index: int, time: int) -> None:
    node = state.nodes[index]
    running = state.running[node.running :]
    while node.busy > 0 and running[node.busy - 1].free <= time:
        node.busy -= 1
        replicas = state.replicas[pair(state, index, running[node.busy].service)]
        node.running_ends -= running[node.busy].free
        replicas.busy -= 1
        replicas.assigned -= 1


@rule
def _serve_list(state: State, index: int, time: int) -> None:
    node, kept, arrival = state.nodes[index], 0, NEVER
    queue = state.queues[node.queue :]
    for row in range(node.waiting):
        waiter = queue[row]
        replicas = state.replicas[pair(state, index, waiter.service)]
        if time + waiter.run > waiter.deadline:
            _give_up(state, index, waiter, time)
        elif node.busy < node.cores and waiter.arrive <= time and replicas.busy < replicas.live:
            _start(state, index, waiter, time)
        else:
            arrival = min(arrival, waiter.arrive if waiter.arrive > time else NEVER)
            queue[kept] = waiter
            kept += 1
    node.due = min(node.due, arrival)


@rule
def _serve_heaps(state: State, index: int, time: int) -> None:
    node = state.nodes[index]
    waiter = state.queues[node.queue]  # Its rows are free meanwhile.
    node.due = min(node.due, admit(state, index, time))
    while True:
        request = take_late(state, index, time)
        if request == NOBODY:
            break
        note(waiter, state.jobs[request], request)
        _give_up(state, index, waiter, time)
    while node.busy < node.cores:
        request = take_ready(state, index, time)
        if request == NOBODY:
            break
        note(waiter, state.jobs[request], request)
        _start(state, index, waiter, time)
    if not is_deep(node):
        list_again(state, index)
        node.is_stale = 1


@rule
def _give_up(state: State, index: int, waiter: Record, time: int) -> None:
    node, replicas = state.nodes[index], state.replicas[pair(state, index, waiter.service)]
    node.waiting -= 1
    node.waiting_work -= waiter.run
    replicas.assigned -= 1
    drop(state, waiter.request)
    if replicas.assigned == 0 and replicas.wanted == 0:
        node.due = time  # A removed replica has drained.


@rule
def _start(state: State, index: int, waiter: Record, time: int) -> None:
    job, node, cluster = state.jobs[waiter.request], state.nodes[index], state.cluster
    job.start = time
    wait = (time - job.submit) * SECONDS
    state.turn.delay_squares += wait * wait
    occupy(state, node, waiter.service, time + waiter.run)
    state.replicas[pair(state, index, waiter.service)].busy += 1
    node.waiting -= 1
    node.waiting_work -= waiter.run
    node.work_started += waiter.run
    if index < state.config.nodes:
        state.services[waiter.service].work_started += waiter.run
    node.promised -= 1
    cluster.promised -= 1
    cluster.on_time += 1


@rule
def occupy(state: State, node: Record, service: int, end: int) -> None:
    running, core = state.running[node.running :], node.busy
    while core > 0 and running[core - 1].free < end:
        running[core] = running[core - 1]
        core -= 1
    running[core].free, running[core].service = end, service
    node.busy += 1
    node.running_ends += end
