"""The timed scenario's dynamics.

After each event, pending pods are tried by priority and then by arrival. One that fits nowhere may preempt,
and otherwise holds nobody up. Pods that end together, or as another arrives, all end first.
"""

import math

import numpy as np

from schedlab.envs.arrays import CACHE_LINE, CUT_OFF, Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.pods.binding import Totals, bind, link, open_cluster, request_of, totals_with, unbind
from schedlab.envs.pods.identical import list_candidates
from schedlab.envs.pods.node import fits
from schedlab.envs.pods.state import INT32_MAX, MIB, NEVER, NONE, UNTRIED, State
from schedlab.envs.pods.timed.preemption import Amounts, cheapest_node, mark_victims, reach
from schedlab.envs.pods.timed.queue import admit, count_guarded, dequeue, enqueue, guard


@rule
def totals(state: State) -> Totals:
    return totals_with(state, state.cluster.waited / state.cluster.length)


@rule
def reset(state: State) -> None:
    episode, cluster = state.turn, state.cluster
    open_cluster(state, math.inf, state.table[episode.first])
    cluster.length, cluster.arrived, cluster.next_overdue = episode.length, 0, NEVER
    cluster.guarded_cpu = cluster.guarded_demand = 0
    cluster.began = cluster.now = state.table[episode.first].submit
    for index in range(episode.length):
        pod, request = state.pods[index], state.table[episode.first + index]
        pod.row, pod.priority, pod.waited = episode.first + index, request.priority, 0
        pod.submit = cluster.began + int((request.submit - cluster.began) / episode.load)
    # Every pod fits the empty cluster. Leaving the rest of `_run` out saves much compiling.
    admit(state)
    cluster.pod = state.queue[0].pod
    list_candidates(state, request_of(state, cluster.pod))


@rule
def act(state: State, candidate: int) -> None:
    cluster = state.cluster
    if cluster.stays == len(state.stays):
        state.turn.status = CUT_OFF
        return
    bind(state, candidate)
    pod = state.pods[cluster.pod]
    lived = pod.queued_at - pod.submit - pod.waited
    state.stays[cluster.stays - 1].due = cluster.now + request_of(state, cluster.pod).runtime - lived
    wait = cluster.now - pod.queued_at
    state.turn.delay_squares += float(2 * pod.waited + wait) * wait
    pod.waited += wait
    link(state, cluster.stays - 1)
    _push(state, cluster.stays - 1)
    dequeue(state, cluster.tried)
    _run(state)
    _prefetch_next(state)


@rule
def _prefetch_next(state: State) -> None:
    """What the next arrival, binding and end will read."""
    cluster = state.cluster
    prefetch(state.table, state.turn.first + cluster.arrived, 0)
    prefetch(state.table, state.turn.first + cluster.arrived, CACHE_LINE)
    prefetch(state.pods, cluster.arrived + 2, 0)
    prefetch(state.stays, cluster.stays + 1, 0)
    prefetch(state.stays, state.running[0].stay, 0)


@rule
def _run(state: State) -> None:
    cluster = state.cluster
    while True:
        if cluster.next_overdue <= cluster.now:
            guard(state)
        # As the loop's condition, this would be compiled twice.
        if _offer_pending(state):
            return
        for position in range(cluster.freed):
            state.nodes[state.freed[position]].is_freed = 0
        cluster.tried, cluster.freed = cluster.entries, 0
        if cluster.pending == 0 and cluster.arrived == cluster.length:
            cluster.usable = 0
            return
        _next_event(state)


@rule
def _offer_pending(state: State) -> bool:
    """Most pods of a long queue ask for more than any freed node could give, which is quick to tell."""
    cluster, priority, most = state.cluster, NEVER, (0, 0, 0)
    while cluster.tried < cluster.entries and (cluster.new > 0 or cluster.freed > 0):
        if state.queue[cluster.tried].priority != priority:
            priority = int(np.int64(state.queue[cluster.tried].priority))
            most = _most_freed(state, priority)
        hopeless = _count_hopeless(state.queue[cluster.tried : cluster.entries], priority, most)
        if hopeless == 0:
            cluster.pod = state.queue[cluster.tried].pod
            if _finds_room(state, state.queue[cluster.tried].gpu == UNTRIED):
                return True
            _note_failure(state, state.queue[cluster.tried])
        cluster.tried += max(hopeless, 1)
    return False


@rule
def _note_failure(state: State, waiting: Record) -> None:
    request = request_of(state, waiting.pod)
    state.cluster.new -= waiting.gpu == UNTRIED
    waiting.gpu, waiting.cpu, waiting.memory = _roughly(
        request.gpus * request.share, request.cpu, request.memory
    )


@rule
def _count_hopeless(queue: Table, priority: int, most: Amounts) -> int:
    """Those at the queue's head that have one priority, and ask for too much."""
    gpu, cpu, memory = most
    for position in range(len(queue)):
        waiting = queue[position]
        may_fit = (gpu - waiting.gpu) | (cpu - waiting.cpu) | (memory - waiting.memory) >= 0
        if may_fit or waiting.priority != priority:
            return position
    return len(queue)


@rule
def _most_freed(state: State, priority: int) -> Amounts:
    gpu = cpu = memory = UNTRIED
    for position in range(state.cluster.freed):
        own = reach(state, state.freed[position], priority)
        gpu, cpu, memory = max(gpu, own[0]), max(cpu, own[1]), max(memory, own[2])
    return _roughly(gpu, cpu, memory)


@rule
def _roughly(gpu: int, cpu: int, memory: int) -> Amounts:
    """In 32 bits. Amounts may become equal, but never change their order."""
    return min(gpu, INT32_MAX), min(cpu, INT32_MAX), min(memory // MIB, INT32_MAX)


@rule
def _finds_room(state: State, is_new: bool) -> bool:
    """A pod that has been tried before can only fit, or preempt, where room was freed."""
    cluster, request = state.cluster, request_of(state, state.cluster.pod)
    may_fit = is_new
    for position in range(cluster.freed):
        may_fit = may_fit or fits(state.nodes[state.freed[position]], request)
    while True:
        if may_fit:
            list_candidates(state, request)
            if state.turn.choices > 0:
                return True
        index = cheapest_node(state, request, is_new)
        if index == NONE:
            return False
        _evict(state, index, request)
        may_fit = True


@rule
def _evict(state: State, index: int, request: Record) -> None:
    mark_victims(state, index, request)
    cluster, victim = state.cluster, state.nodes[index].first_stay
    while victim != NONE:
        stay = state.stays[victim]
        if stay.is_victim:
            unbind(state, victim)
            enqueue(state, int(np.int64(stay.pod)), 1)
            cluster.evictions += 1
        victim = stay.next


@rule
def _next_event(state: State) -> None:
    cluster = state.cluster
    time = state.pods[cluster.arrived].submit if cluster.arrived < cluster.length else NEVER
    if cluster.running > 0:
        time = min(time, _due(state, 0))
    if cluster.next_overdue > cluster.now:
        time = min(time, cluster.next_overdue)
    cluster.waited += float(cluster.pending) * (time - cluster.now)
    cluster.now = time
    while cluster.running > 0 and _due(state, 0) == time:
        stay = _pop(state)
        if state.stays[stay].end == NEVER:
            unbind(state, stay)
            count_guarded(state, int(np.int64(state.stays[stay].pod)), -1)
            cluster.tried = 0
    admit(state)


@rule
def _due(state: State, position: int) -> int:
    return int(state.running[np.uint64(position)].time)


@rule
def _push(state: State, stay: int) -> None:
    position = state.cluster.running
    state.cluster.running += 1
    while position > 0 and _due(state, (position - 1) >> 1) > state.stays[stay].due:
        state.running[position] = state.running[(position - 1) >> 1]
        position = (position - 1) >> 1
    state.running[position].time, state.running[position].stay = state.stays[stay].due, stay


@rule
def _pop(state: State) -> int:
    state.cluster.running -= 1
    heap, size, position = state.running, state.cluster.running, 0
    top = heap[0].stay
    while 2 * position + 1 < size:
        child = 2 * position + 1
        if child + 1 < size and _due(state, child + 1) < _due(state, child):
            child += 1
        if _due(state, size) <= _due(state, child):
            break
        heap[position] = heap[child]
        position = child
    heap[position] = heap[size]
    return int(top)
