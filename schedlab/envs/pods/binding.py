"""What `fill` and `timed` do to the cluster: opening it, and binding and unbinding pods."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import CACHE_LINE, Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.engine.streams import shuffled, stream_key
from schedlab.envs.pods import identical
from schedlab.envs.pods.node import (
    class_bit,
    class_of,
    fits,
    is_fraction,
    occupy,
    release,
    rescore,
    unused_number,
)
from schedlab.envs.pods.state import FRACTION_BITS, NEVER, NONE, PLACE_BITS, State
from schedlab.traces.pods.model import MILLI

NODE_STREAM = 1
# A pod fills a gap on a GPU if it leaves less than this.
SNUG = 100


class Totals(NamedTuple):
    """What a reward may read."""

    objective: float
    elapsed: float
    allocated_pct: float
    """Of the main resource, now."""
    usable_pct: float
    """Of all GPUs: free, and not fragmented. It is 0 once the episode has ended."""
    pending: float
    """The pods that wait now."""
    evictions: float
    """How many there have been."""


@rule
def totals_with(state: State, objective: float) -> Totals:
    cluster = state.cluster
    weight = max(cluster.gpus, 1) * MILLI * state.mix.facts[0].pods
    return Totals(
        objective,
        float(cluster.now - cluster.began),
        100 * cluster.allocated / cluster.supply,
        100 * cluster.usable / weight,
        float(cluster.pending),
        float(cluster.evictions),
    )


@rule
def request_of(state: State, pod: int) -> Record:
    request: Record = state.table[state.pods[np.uint64(pod)].row]
    return request


@rule
def gap_of(state: State, free: int) -> Record:
    """Counted in the shares' unit, a cluster's gaps take a few cache lines instead of a hundred."""
    gap: Record = state.gaps[np.uint64(free * state.setting[0].per_share_unit >> FRACTION_BITS)]
    return gap


@rule
def open_cluster(state: State, supply: float, first: Record) -> None:
    """Empty nodes in a random order, until they hold `supply` and the `first` request fits on one."""
    cluster, key, has_room = state.cluster, stream_key(state.turn.seed, NODE_STREAM), False
    clear(state)
    for index in range(len(state.machines)):
        if has_room and cluster.supply >= supply:
            break
        add_node(state, state.machines[shuffled(key, index, len(state.machines))])
        has_room = has_room or fits(state.nodes[index], first)
    enter_all(state)


@rule
def clear(state: State) -> None:
    cluster = state.cluster
    for position in range(cluster.leaders):
        state.leaders[position] = 0
    cluster.nodes = cluster.leaders = cluster.supply = cluster.cpu = cluster.gpus = 0
    cluster.allocated = cluster.cpu_free = cluster.idle = cluster.usable = 0
    cluster.stays = cluster.running = cluster.pending = cluster.tried = cluster.freed = cluster.evictions = 0
    cluster.entries, cluster.new, cluster.waited = 0, 0, 0.0
    for free in range(len(state.gaps)):
        state.gaps[free].gpus = state.gaps[free].fillers = 0


@rule
def add_node(state: State, listed: Record) -> None:
    """A copy of it, on which those GPUs that aren't idle are full."""
    cluster = state.cluster
    state.nodes[cluster.nodes], gpus = listed, state.gpus[cluster.nodes]
    for place in range(len(gpus)):
        is_idle = listed.gpus - listed.idle <= place < listed.gpus
        gpus[place].free, gpus[place].number = MILLI if is_idle else 0, NONE
    cluster.supply += listed.supply
    cluster.cpu += listed.cpu
    cluster.gpus += listed.gpus
    cluster.nodes += 1


@rule
def enter_all(state: State) -> None:
    """From the last, so that none has to walk along its identical nodes."""
    for index in range(state.cluster.nodes - 1, -1, -1):
        enter(state, index)


@rule
def enter(state: State, index: int) -> None:
    """Count a node that has changed, and offer it. This is all the rescoring that a change needs."""
    rescore(state.mix, state.nodes[index], state.gpus[index])
    _add_up(state, index, 1)
    identical.join(state, index)


@rule
def _withdraw(state: State, index: int) -> None:
    _add_up(state, index, -1)
    identical.leave(state, index)


@rule
def _add_up(state: State, index: int, sign: int) -> None:
    cluster, node = state.cluster, state.nodes[index]
    for place in range(node.gpus):
        gap_of(state, int(state.gpus[index, place].free)).gpus += sign
    cluster.cpu_free += sign * node.cpu_free
    cluster.idle += sign * node.idle
    cluster.usable += sign * node.usable


@rule
def bind(state: State, candidate: int) -> None:
    """Place the pod that is being decided. Its stay is the last one."""
    cluster, index = state.cluster, candidate >> PLACE_BITS
    node, gpus, request = state.nodes[index], state.gpus[index], request_of(state, cluster.pod)
    number = NONE
    prefetch(state.nodes, index, CACHE_LINE)
    if is_fraction(request):
        number = int(gpus[candidate - (index << PLACE_BITS)].number)
        if number == NONE:
            number = unused_number(node, gpus)
        for free in range(request.share, min(request.share + SNUG, MILLI), state.setting[0].share_unit):
            gap_of(state, free).fillers += 1
    _withdraw(state, index)
    occupy(node, gpus, request, number)
    node.classes |= class_bit(class_of(request))
    enter(state, index)
    stay = state.stays[cluster.stays]
    stay.pod, stay.node, stay.gpu, stay.start, stay.end = cluster.pod, index, number, cluster.now, NEVER
    cluster.stays += 1
    cluster.allocated += request.demand


@rule
def link(state: State, new: int) -> None:
    """Put a stay on its node's list, after those of its priority or higher."""
    stay = state.stays[new]
    stay.priority, stay.gpu_class = state.pods[stay.pod].priority, class_of(request_of(state, stay.pod))
    node = state.nodes[stay.node]
    before, after = NONE, node.first_stay
    while after != NONE and state.stays[after].priority >= stay.priority:
        before, after = after, state.stays[after].next
    stay.next = after
    if before == NONE:
        node.first_stay = new
    else:
        state.stays[before].next = new


@rule
def unbind(state: State, ended: int) -> None:
    """End a linked stay now."""
    cluster, stay = state.cluster, state.stays[ended]
    index = int(np.int64(stay.node))  # With a narrower one, all that it is passed to would compile again.
    node, request = state.nodes[index], request_of(state, stay.pod)
    _withdraw(state, index)
    release(node, state.gpus[index], request, stay.gpu)
    if node.first_stay == ended:
        node.first_stay = stay.next
    node.classes, other = 0, node.first_stay
    while other != NONE:
        if state.stays[other].next == ended:
            state.stays[other].next = stay.next
        node.classes |= class_bit(int(np.int64(state.stays[other].gpu_class)))
        other = state.stays[other].next
    enter(state, index)
    stay.end = cluster.now
    cluster.allocated -= request.demand
    if not node.is_freed:
        node.is_freed, state.freed[cluster.freed] = 1, index
        cluster.freed += 1
