"""The clock: each slot's requests are dispatched, and each frame ends with changes to replicas."""

from typing import NamedTuple

from schedlab.envs.arrays import CACHE_LINE
from schedlab.envs.edge.links import send
from schedlab.envs.edge.queues import backlog
from schedlab.envs.edge.replicas import (
    NO_CHANGE,
    addition,
    can_add,
    can_remove,
    can_serve,
    mark_all,
    order,
    removal,
)
from schedlab.envs.edge.serving import catch_up, drop, enqueue
from schedlab.envs.edge.shadow import appraise, close_frame, weigh_additions
from schedlab.envs.edge.state import (
    CHANGE_TURN,
    DISPATCH_TURN,
    NEVER,
    NOBODY,
    NODE_TURN,
    SECONDS,
    State,
    pair,
)
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.kinds import STOP


class Totals(NamedTuple):
    """All but `elapsed` are divided by the episode's number of requests."""

    objective: float
    elapsed: float
    promised: float
    """The score, and the waiting requests that end on time if no more come."""
    dropped: float
    """The requests that were dropped."""
    cost_mb: float
    """The MB that were forwarded and pulled."""


@rule
def totals(state: State) -> Totals:
    cluster, length = state.cluster, state.turn.length
    return Totals(
        cluster.on_time / length,
        cluster.now * SECONDS,
        (cluster.on_time + cluster.promised) / length,
        cluster.dropped / length,
        cluster.cost_mb / length,
    )


@rule
def promise_gain(before: Totals, after: Totals) -> float:
    return after.promised - before.promised


@rule
def reset(state: State) -> None:
    cluster, episode, tables = state.cluster, state.turn, state.tables
    cluster.now = cluster.next = cluster.frame_began = cluster.frame_first = cluster.changes_left = 0
    cluster.on_time = cluster.promised = cluster.dropped = cluster.events = cluster.is_appraised = 0
    cluster.frame, cluster.frame_ends, cluster.heaped = 1, state.config.frame, 0
    cluster.cost_mb = cluster.missed = cluster.load = 0.0
    for index in range(len(tables.nodes)):
        state.nodes[index] = tables.nodes[index]
    for index in range(len(tables.replicas)):
        state.replicas[index] = tables.replicas[index]
    for index in range(len(tables.services)):
        state.services[index] = tables.services[index]
    for index in range(len(tables.locals)):
        state.locals[index] = tables.locals[index]
    for index in range(len(state.links)):
        state.links[index] = 0
    for request in range(episode.length):
        job, asked = state.jobs[request], tables.requests[episode.first + request]
        job.submit = int((asked.submit - tables.requests[episode.first].submit) / episode.load)
        job.deadline, job.service = job.submit + asked.window, asked.service
        job.start, job.pulled_mb, job.node = NEVER, 0.0, NOBODY
    mark_all(state)
    go_on(state, NOBODY)


@rule
def act(state: State, candidate: int) -> None:
    cluster, kind, only = state.cluster, state.turn.answered, NOBODY
    if kind == DISPATCH_TURN:
        _dispatch(state, candidate)
        if cluster.next < state.turn.length and slot_end(state, cluster.next) == cluster.now:
            only = candidate
    elif candidate == STOP:
        cluster.changes_left = 0
    elif kind == NODE_TURN:
        cluster.chosen = candidate
        _offer_changes(state)
        return
    else:
        cluster.changes_left -= 1
        if candidate == NO_CHANGE:
            state.nodes[cluster.chosen].passed_in = cluster.frame
        else:
            order(state, cluster.chosen, candidate)
            cluster.is_appraised = 0
    go_on(state, only)


@rule
def _dispatch(state: State, node: int) -> None:
    request, service = state.cluster.next, state.jobs[state.cluster.next].service
    state.services[service].arrived += 1
    state.locals[pair(state, state.turn.actor, service)].arrived += 1
    if send(state, request, node):
        enqueue(state, request, node)
        state.cluster.backlog += state.jobs[request].run if node < state.config.nodes else 0
    else:
        drop(state, request)
    state.cluster.next += 1


@rule
def slot_end(state: State, request: int) -> int:
    """When a request is dispatched."""
    slot, submit = state.config.slot, state.jobs[request].submit
    return int(submit + -submit % slot)


@rule
def go_on(state: State, only: int) -> None:
    """Up to the next decision. Within a slot, `only` the node that got a request has to catch up."""
    cluster, config = state.cluster, state.config
    is_over, first, last = cluster.next == state.turn.length, only, only
    if only == NOBODY:
        if not is_over and cluster.changes_left == 0:
            _move_clock(state)
        cluster.busy = cluster.backlog = 0
        first, last = 0, config.nodes
        for index in range(config.nodes + 1):
            if state.nodes[index].due <= cluster.now:
                _prefetch(state, index)
    elif only < config.nodes:
        cluster.busy -= state.nodes[only].busy
        cluster.backlog -= backlog(state, only)
    for index in range(max(0, first), last + 1):
        catch_up(state, index, NEVER - 1 if is_over else cluster.now)
        if index < config.nodes:
            cluster.busy += state.nodes[index].busy
            cluster.backlog += backlog(state, index)
    if not cluster.is_appraised:
        appraise(state)
        cluster.is_appraised = 1
    if is_over:
        return
    if cluster.changes_left > 0:
        _offer_nodes(state)
    else:
        _offer_targets(state)


@rule
def _prefetch(state: State, index: int) -> None:
    """Otherwise the nodes' rows are waited for one after another."""
    node = state.nodes[index]
    prefetch(state.nodes, index, CACHE_LINE)
    prefetch(state.running, node.running, 0)
    for row in range(0, 8, 2):
        prefetch(state.queues, node.queue + row, 0)


@rule
def _move_clock(state: State) -> None:
    """A frame without a request runs on into the next."""
    cluster, frame, due = state.cluster, state.config.frame, slot_end(state, state.cluster.next)
    if due > cluster.frame_ends and cluster.next > cluster.frame_first:
        cluster.now = cluster.frame_ends
        close_frame(state)
        cluster.frame += 1
        cluster.frame_began, cluster.frame_first = cluster.now, cluster.next
        cluster.frame_ends = due + -due % frame
        cluster.changes_left, cluster.is_appraised = state.config.changes, 0
        mark_all(state)
    else:
        cluster.now = due


@rule
def _offer_targets(state: State) -> None:
    turn, cluster, cloud = state.turn, state.cluster, state.config.nodes
    service, count = int(state.jobs[cluster.next].service), 1
    state.legal[0] = cloud
    for index in range(cloud):
        state.legal[count] = index
        count += int(can_serve(state, index, service))
    turn.kind, turn.choices = DISPATCH_TURN, count
    for index in state.legal[:count]:
        _prefetch(state, index)
        prefetch(state.replicas, pair(state, index, service), 0)
    prefetch(state.jobs, cluster.next + 2, 0)
    prefetch(state.tables.requests, turn.first + cluster.next + 2, 0)
    turn.actor = state.tables.requests[turn.first + cluster.next].place
    turn.nodes = turn.edges = turn.parts = 0


@rule
def _offer_nodes(state: State) -> None:
    turn, config, count = state.turn, state.config, 0
    for index in range(config.nodes):
        if state.nodes[index].passed_in != state.cluster.frame:
            state.legal[count] = index
            count += 1
    state.legal[count] = STOP
    turn.kind, turn.choices, turn.actor = NODE_TURN, count + 1, config.places
    turn.nodes, turn.edges, turn.parts = config.nodes, len(state.tables.edges), config.parts


@rule
def _offer_changes(state: State) -> None:
    index, count = state.cluster.chosen, 1
    weigh_additions(state, index)
    state.legal[0] = NO_CHANGE
    for service in range(state.config.services):
        if can_add(state, index, service):
            state.legal[count] = addition(service)
            count += 1
        if can_remove(state, index, service):
            state.legal[count] = removal(service)
            count += 1
    state.turn.kind, state.turn.choices = CHANGE_TURN, count
