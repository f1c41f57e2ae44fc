"""The shadow schedule: a fluid estimate of what each replica is worth, from recent demand.

The work on a replica is `AFFINITY` times its service's unserved work times its node's idle capacity. Each
service's work and each node's capacity are conserved, and a few rounds of rescaling find that balance.
"""

import math

from schedlab.envs.arrays import Record
from schedlab.envs.edge.replicas import OPEN, WANTED, can_remove, is_marked
from schedlab.envs.edge.state import SECOND, State, pair
from schedlab.envs.engine.jit import rule

AFFINITY = 40.0
RESCALINGS = 6
# The last frame's weight in a recent rate, and in a usual one.
RECENT, USUAL = 0.8, 0.2


@rule
def close_frame(state: State) -> None:
    cluster, config = state.cluster, state.config
    ticks, offered, dropped = cluster.now - cluster.frame_began, 0.0, 0
    for number in range(config.services):
        service = state.services[number]
        rate = service.arrived * SECOND / ticks
        service.rate += RECENT * (rate - service.rate)
        service.usual_rate += USUAL * (rate - service.usual_rate)
        service.used = service.work_started / ticks
        service.usual_used += USUAL * (service.used - service.usual_used)
        service.missed = service.dropped / max(service.arrived, service.dropped, 1)
        offered, dropped = offered + service.rate * service.work, dropped + service.dropped
        service.arrived = service.dropped = service.work_started = 0
    for index in range(config.places * config.services):
        local = state.locals[index]
        local.usual_rate += USUAL * (local.arrived * SECOND / ticks - local.usual_rate)
        local.arrived = 0
    capacity = 0.0
    for index in range(config.nodes + 1):
        node = state.nodes[index]
        node.used, node.work_started = node.work_started / (ticks * node.cores), 0
        capacity += node.cores * node.speed
    cluster.load, cluster.missed = offered / capacity, dropped / (cluster.next - cluster.frame_first)


@rule
def appraise(state: State) -> None:
    """Each node's best `gain` and `saving`."""
    _balance(state)
    state.cluster.best_gain = 0.0
    for service in state.services[: state.config.services]:
        service.root_work = math.sqrt(service.work)
    for index in range(state.config.nodes):
        node = state.nodes[index]
        most_gain, most_saving = weigh_additions(state, index)
        node.best_gain, node.best_saving = best_addition(state, index, -1)
        for service in range(state.config.services):
            if not can_remove(state, index, service):
                continue
            # A swap that wouldn't be the best with any successor needs no search for one.
            drawn, kept = worth_of_held(state, index, service)
            if most_gain - drawn > node.best_gain or most_saving - kept > node.best_saving:
                gain, saving = worth_of_swap(state, index, service)
                node.best_gain, node.best_saving = max(node.best_gain, gain), max(node.best_saving, saving)
        state.cluster.best_gain = max(state.cluster.best_gain, node.best_gain)


@rule
def _balance(state: State) -> None:
    config, services, nodes, count = state.config, state.services, state.nodes, _list_replicas(state)
    for _ in range(RESCALINGS):
        for number in range(config.services):
            services[number].reach = 1.0
        for at in range(count):
            held = state.held[at]
            services[held.service].reach += held.pull * nodes[held.node].idle
        for number in range(config.services):
            services[number].unserved = services[number].rate * services[number].work / services[number].reach
        for index in range(config.nodes + 1):
            nodes[index].contention = 1.0
        for at in range(count):
            held = state.held[at]
            nodes[held.node].contention += held.pull * services[held.service].unserved
        for index in range(config.nodes + 1):
            nodes[index].idle = nodes[index].cores * nodes[index].speed / nodes[index].contention
    for index in range(config.places * config.services):
        state.locals[index].reach = 1.0
    for at in range(count):
        held, node = state.held[at], nodes[state.held[at].node]
        if held.node < config.nodes:
            state.locals[pair(state, node.place, held.service)].reach += held.pull * node.idle


@rule
def _list_replicas(state: State) -> int:
    """The cloud counts as one replica of everything."""
    cloud, count = state.config.nodes, 0
    for service in range(state.config.services):
        for index in range(cloud + 1):
            state.held[count].node, state.held[count].service = index, service
            count += int(is_marked(state, index, service, WANTED))
    for held in state.held[:count]:
        wanted = state.replicas[pair(state, held.node, held.service)].wanted
        held.pull = AFFINITY * (wanted if held.node < cloud else 1)
    return count


@rule
def _worth(
    service: Record, local: Record, speed: float, resistance: float, own: float
) -> tuple[float, float]:
    """What a replica would draw, and the MB a second that it would keep at home.

    The first is the geometric mean of requests a second and cores: either alone places replicas worse.
    """
    seconds = service.work / speed
    drawn = service.rate / (1 + max(1.0, service.reach - own) * resistance + service.rate * seconds)
    kept = local.usual_rate / (1 + max(1.0, local.reach - own) * resistance + local.usual_rate * seconds)
    return drawn * service.root_work, kept * service.size_mb


@rule
def _resistance(node: Record, own: float) -> float:
    return float(max(1.0, node.contention - own) / (AFFINITY * node.cores * node.speed))


@rule
def worth_of_held(state: State, index: int, number: int) -> tuple[float, float]:
    """Of a replica that the node has, as if it had to be added again."""
    node, service = state.nodes[index], state.services[number]
    local = state.locals[pair(state, node.place, number)]
    resistance = _resistance(node, AFFINITY * service.unserved)
    return _worth(service, local, node.speed, resistance, AFFINITY * node.idle)


@rule
def weigh_additions(state: State, index: int) -> tuple[float, float]:
    """Note each service's `gain` and `saving` on a node, and return the highest, whatever their memory."""
    node, most_gain, most_saving = state.nodes[index], 0.0, 0.0
    speed, resistance, locals_ = (
        node.speed,
        _resistance(node, 0.0),
        state.locals[pair(state, node.place, 0) :],
    )
    for number in range(state.config.services):
        service = state.services[number]
        gain, saving = _worth(service, locals_[number], speed, resistance, 0.0)
        # A factor in place of a branch, which the processor would mispredict.
        is_open = is_marked(state, index, number, OPEN)
        service.gain, service.saving = is_open * gain, is_open * saving
        most_gain, most_saving = max(most_gain, service.gain), max(most_saving, service.saving)
    return most_gain, most_saving


@rule
def best_addition(state: State, index: int, removed: int) -> tuple[float, float]:
    """The best that fit the node weighed last, once a replica of `removed` has gone, unless that is -1."""
    room_mb = state.nodes[index].unclaimed_mb + (state.services[removed].memory_mb if removed >= 0 else 0)
    gain = saving = 0.0
    for number in range(state.config.services):
        service = state.services[number]
        counts = (number != removed) & (service.memory_mb <= room_mb)
        gain, saving = max(gain, counts * service.gain), max(saving, counts * service.saving)
    return gain, saving


@rule
def worth_of_swap(state: State, index: int, removed: int) -> tuple[float, float]:
    gain, saving = best_addition(state, index, removed)
    drawn, kept = worth_of_held(state, index, removed)
    return gain - drawn, saving - kept
