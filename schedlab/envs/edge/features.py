"""What a dispatcher knows: the request, and each node that could serve it."""

import math
from typing import Annotated, NamedTuple

from schedlab.envs.edge.links import aim, is_hopeless, longest_exit_queue, longest_queue
from schedlab.envs.edge.queues import backlog, estimate, is_deep, project
from schedlab.envs.edge.state import REQUESTS, SECONDS, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature, Kind


class Target(NamedTuple):
    """Projections play the node's queue to its end, as if no more requests came."""

    cloud: Annotated[float, Feature("flag", 1, "whether it is the cloud")]
    local: Annotated[float, Feature("flag", 1, "whether it belongs to the request's access point")]
    traffic: Annotated[float, Feature("MB", 2, "the cost of sending the request there")]
    transfer: Annotated[float, Feature("s", 0.2, "time until the request would reach it")]
    wait: Annotated[float, Feature("s", 0.5, "its projected wait there, or until it would be dropped")]
    run: Annotated[float, Feature("s", 2, "its run time there")]
    finish: Annotated[float, Feature("s", 2, "the sum of those three")]
    margin: Annotated[float, Feature("s", 1, "time left after that; negative if it is late")]
    on_time: Annotated[float, Feature("flag", 1, "whether it is projected to end on time")]
    displaced: Annotated[float, Feature("requests", 1, "waiting requests that it would make late")]
    utilisation: Annotated[float, Feature("per core", 1, "requests that run, wait or are on their way")]
    backlog: Annotated[float, Feature("s", 1, "their remaining work, per core")]
    waiting: Annotated[float, Feature("per core", 1, "those that haven't started")]
    cores: Annotated[float, Feature("cores", 1, "its size")]
    contention: Annotated[float, Feature("ratio", 4, "capacity over idle capacity, in the shadow schedule")]


class Request(NamedTuple):
    work: Annotated[float, Feature("s", 2, "its run time on a core of speed 1")]
    time_left: Annotated[float, Feature("s", 2, "time until its deadline")]
    size: Annotated[float, Feature("MB", 2, "what is sent")]
    targets: Annotated[float, Feature("nodes", 2, "those that could serve it, with the cloud")]
    service_demand: Annotated[float, Feature("cores", 1, "its service's recent work")]
    backhaul_wait: Annotated[float, Feature("s", 0.2, "the longest queue on a link to its neighbours")]
    uplink_wait: Annotated[float, Feature("s", 0.2, "the longest queue on its way to the cloud")]
    edge_busy: Annotated[float, Feature("of cores", 0.25, "busy cores on all edge nodes")]
    edge_backlog: Annotated[float, Feature("s", 1, "their remaining work, per core")]
    cloud_backlog: Annotated[float, Feature("s", 1, "the cloud's remaining work, per core")]


@rule
def weigh_target(state: State, request: int, index: int) -> Target:
    job, node = state.jobs[request], state.nodes[index]
    traffic = aim(state, request, index)
    started, start = node.promised, job.arrive
    if not is_hopeless(state, request):
        started, start = estimate(state, index, request) if is_deep(node) else project(state, index, request)
    if request == state.cluster.next:  # Kept, so that taking this target needs no second projection.
        node.weighed_for, node.would_promise = request, started
    return _target(state, request, index, traffic, started, start)


@rule
def glance_at_target(state: State, index: int) -> Target:
    """Without the projection, which is most of the cost. The features that come from it mean nothing."""
    request = state.cluster.next
    return _target(state, request, index, aim(state, request, index), math.nan, math.nan)


@rule
def _target(state: State, request: int, index: int, traffic: float, started: float, start: float) -> Target:
    job, node, now = state.jobs[request], state.nodes[index], state.cluster.now
    on_time = 1.0 if start + job.run <= job.deadline else 0.0
    place = state.tables.requests[state.turn.first + request].place
    cloud, local = 1.0 if index == state.config.nodes else 0.0, 1.0 if node.place == place else 0.0
    return Target(
        cloud,
        local,
        traffic,
        (job.arrive - now) * SECONDS,
        (start - job.arrive) * SECONDS,
        job.run * SECONDS,
        (start + job.run - now) * SECONDS,
        (job.deadline - start - job.run) * SECONDS,
        on_time,
        node.promised + on_time - started,
        (node.busy + node.waiting) / node.cores,
        backlog_per_core(state, index),
        node.waiting / node.cores,
        float(node.cores),
        node.contention,
    )


@rule
def describe_target(state: State, index: int) -> Target:
    return weigh_target(state, state.cluster.next, index)


@rule
def backlog_per_core(state: State, index: int) -> float:
    return float(backlog(state, index) * SECONDS / state.nodes[index].cores)


@rule
def survey_request(state: State) -> Request:
    cluster, cores = state.cluster, state.config.edge_cores
    asked = state.tables.requests[state.turn.first + cluster.next]
    service = state.services[asked.service]
    return Request(
        asked.work * SECONDS,
        (state.jobs[cluster.next].deadline - cluster.now) * SECONDS,
        asked.size_mb,
        float(state.turn.choices),
        service.rate * service.work,
        longest_exit_queue(state, asked.place) * SECONDS,
        longest_queue(state, asked.place, state.config.places, REQUESTS) * SECONDS,
        cluster.busy / cores,
        cluster.backlog * SECONDS / cores,
        backlog_per_core(state, state.config.nodes),
    )


DISPATCH = Kind(
    "dispatch", Target, Request, describe_target, survey_request, role="dispatch", has_graph=False
)
