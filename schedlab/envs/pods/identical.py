"""Identical nodes are linked in order, and only the first, their leader, is offered."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.node import fits, is_fraction
from schedlab.envs.pods.state import MIB, NONE, PLACE_BITS, State
from schedlab.traces.pods.model import MILLI

INT32_MAX = 2**31 - 1


@rule
def list_candidates(state: State, request: Record) -> None:
    """A pod with a share has a candidate for each amount that is free on a GPU, fullest first."""
    count, has_share = 0, is_fraction(request)
    for index in state.shortlist[: _shortlist(state, request)]:
        node = state.nodes[index]
        if not fits(node, request):
            continue
        if not has_share:
            state.legal[count] = (index << PLACE_BITS) + (node.gpus - node.idle if request.gpus else 0)
            count += 1
            continue
        least = request.share
        for place in range(node.gpus):
            free = state.gpus[index, place].free
            state.legal[np.uint64(count)] = (index << PLACE_BITS) + place
            count += int(free >= least)
            least = max(least, free + 1)
    state.turn.choices = count


@rule
def _shortlist(state: State, request: Record) -> int:
    """Without branches, which the processor would mispredict."""
    gpu, cpu, memory = roughly(request.gpus * request.share, request.cpu, request.memory)
    count = 0
    for position in range(state.cluster.leaders):
        leader = state.leaders[position]
        state.shortlist[np.uint64(count)] = leader.node
        count += int((leader.gpu >= gpu) & (leader.cpu >= cpu) & (leader.memory >= memory))
    return count


@rule
def roughly(gpu: int, cpu: int, memory: int) -> tuple[int, int, int]:
    """In 32 bits. Amounts may become equal, but never change their order."""
    return min(gpu, INT32_MAX), min(cpu, INT32_MAX), min(memory // MIB, INT32_MAX)


@rule
def _room(node: Record) -> tuple[int, int, int]:
    return roughly(max(node.roomiest, MILLI * node.idle), node.cpu_free, node.memory_free)


@rule
def nodes_behind(state: State, position: int) -> int:
    """How many nodes a candidate adds to those before it: none, if it is another GPU of the same."""
    index = state.legal[position] >> PLACE_BITS
    is_first = position == 0 or state.legal[position - 1] >> PLACE_BITS != index
    return int(state.nodes[index].identical) if is_first else 0


@rule
def join(state: State, index: int) -> None:
    node, first = state.nodes[index], _first_identical(state, index)
    if first != NONE and first < index:
        before = first
        while NONE < state.nodes[before].next_identical < index:
            before = state.nodes[before].next_identical
        node.identical, node.next_identical = 0, state.nodes[before].next_identical
        state.nodes[before].next_identical = index
        state.nodes[first].identical += 1
        return
    node.identical, node.next_identical = 1, first
    if first != NONE:
        node.identical += state.nodes[first].identical
        _demote(state, first)
    _promote(state, index)


@rule
def leave(state: State, index: int) -> None:
    """Before the node's state changes."""
    node = state.nodes[index]
    if node.identical == 0:
        before = _first_identical(state, index)
        state.nodes[before].identical -= 1
        while state.nodes[before].next_identical != index:
            before = state.nodes[before].next_identical
        state.nodes[before].next_identical = node.next_identical
        return
    if node.next_identical != NONE:
        state.nodes[node.next_identical].identical = node.identical - 1
        _promote(state, node.next_identical)
    _demote(state, index)


@rule
def _first_identical(state: State, index: int) -> int:
    node = state.nodes[index]
    gpu, cpu, memory = _room(node)
    for position in range(state.cluster.leaders):
        leader = state.leaders[position]
        if (leader.gpu ^ gpu) | (leader.cpu ^ cpu) | (leader.memory ^ memory):
            continue
        other = int(np.int64(leader.node))
        if _are_alike(node, state.nodes[other]):
            place = 0
            while place < node.gpus and state.gpus[index, place].free == state.gpus[other, place].free:
                place += 1
            if place == node.gpus:
                return other
    return NONE


@rule
def _are_alike(one: Record, other: Record) -> bool:
    for kind in range(one.kinds):
        if one.extended[kind] != other.extended[kind]:
            return False
    return bool(
        one.cpu_free == other.cpu_free
        and one.memory_free == other.memory_free
        and (one.cpu, one.memory, one.classes) == (other.cpu, other.memory, other.classes)
        and (one.gpus, one.model, one.pods, one.max_pods)
        == (other.gpus, other.model, other.pods, other.max_pods)
        and (one.without_cpu, one.without_memory) == (other.without_cpu, other.without_memory)
    )


@rule
def _promote(state: State, index: int) -> None:
    later = state.leaders[_position(state, index) : state.cluster.leaders + 1]
    for at in range(len(later) - 1, 0, -1):
        later[np.uint64(at)] = later[np.uint64(at - 1)]
    leader = later[0]
    leader.node = index
    leader.gpu, leader.cpu, leader.memory = _room(state.nodes[index])
    state.cluster.leaders += 1


@rule
def _demote(state: State, index: int) -> None:
    later = state.leaders[_position(state, index) : state.cluster.leaders]
    for at in range(len(later) - 1):
        later[at] = later[at + 1]
    state.cluster.leaders -= 1
    state.nodes[index].identical = 0


@rule
def _position(state: State, index: int) -> int:
    """Where a node is among the leaders, or would be."""
    low, high = 0, state.cluster.leaders
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if state.leaders[middle].node < index else (low, middle)
    return low
