"""Transfers: of requests to their nodes, and of images from the cloud."""

from schedlab.envs.edge.state import DOWNLINK, LAN, LINKS, NEVER, State
from schedlab.envs.engine.jit import rule


@rule
def aim(state: State, request: int, node: int) -> float:
    """Note when a request would reach a node and how long it would run. Return the MB to forward.

    One that would be late even on an idle node never arrives.
    """
    job, asked = state.jobs[request], state.tables.requests[state.turn.first + request]
    route = state.tables.routes[asked.place, state.nodes[node].place]
    leaves = max(state.cluster.now, state.links[LINKS * asked.place + route.link])
    job.arrive = leaves + int(asked.size_mb * route.ticks_per_mb) + route.delay
    job.run = max(1, int(asked.work / state.nodes[node].speed))
    return 0.0 if route.link == LAN or is_hopeless(state, request) else asked.size_mb


@rule
def is_hopeless(state: State, request: int) -> bool:
    job = state.jobs[request]
    return bool(job.arrive + job.run > job.deadline)


@rule
def send(state: State, request: int, node: int) -> bool:
    """Whether the request leaves its access point."""
    job, asked = state.jobs[request], state.tables.requests[state.turn.first + request]
    state.cluster.cost_mb += aim(state, request, node)
    job.node = node
    if is_hopeless(state, request):
        job.arrive = NEVER
        return False
    route = state.tables.routes[asked.place, state.nodes[node].place]
    state.links[LINKS * asked.place + route.link] = job.arrive - route.delay
    return True


@rule
def pull(state: State, place: int, image_mb: float) -> int:
    """When the image has come."""
    cluster, route = state.cluster, state.tables.routes[place, state.config.places]
    link = LINKS * place + DOWNLINK
    state.links[link] = max(cluster.now, state.links[link]) + int(image_mb * route.ticks_per_mb)
    cluster.cost_mb += image_mb
    state.jobs[cluster.next].pulled_mb += image_mb
    return int(state.links[link] + route.delay)
