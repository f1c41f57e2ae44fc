"""Identical nodes are linked in order, and only the first, their leader, is offered."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.bits import WORDS, lowest_bit, matching
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.pods.node import fits, is_fraction
from schedlab.envs.pods.state import NONE, PLACE_BITS, State
from schedlab.traces.pods.model import MILLI

# A leader is one word: its node, and above that roughly what it has free of GPUs, CPUs and memory. Over each
# amount lies a bit that a subtraction clears if it takes more, so that one compares all three. The sign
# tells a leader from the zeros after the last, which fall below 0 or else have no such bits.
NODE_BITS, AMOUNT_BITS, CPU_SHIFT, MEMORY_SHIFT = 21, 13, 7, 28
NODE_MASK, MOST = (1 << NODE_BITS) - 1, (1 << AMOUNT_BITS) - 1
SIGN = -(1 << 63)
ENOUGH = sum(1 << NODE_BITS + AMOUNT_BITS + amount * (AMOUNT_BITS + 1) for amount in range(3))


@rule
def list_candidates(state: State, request: Record) -> None:
    """A pod with a share has a candidate for each amount that is free on a GPU, fullest first."""
    count, share, has_share = 0, request.share, is_fraction(request)
    for position in range(_shortlist(state, request)):
        index = state.shortlist[position] & NODE_MASK
        node, first = state.nodes[index], index << PLACE_BITS
        if not has_share:
            state.legal[np.uint64(count)] = first + (node.gpus - node.idle if request.gpus else 0)
            count += int(fits(node, request))
        elif fits(node, request):
            before, gpus = 0, state.gpus[index]
            # Without branches, which the processor would mispredict.
            for place in range(len(gpus)):
                free = int(gpus[place].free)
                state.legal[np.uint64(count)] = first + place
                count, before = count + int((free >= share) & (free > before)), free
    state.turn.choices = count


@rule
def _shortlist(state: State, request: Record) -> int:
    asked, count = _packed(request.gpus * request.share, request.cpu, request.memory), 0
    for first in range(0, state.cluster.leaders, WORDS):
        found = matching(state.leaders, first, asked, SIGN | ENOUGH, ENOUGH)
        while found:
            index = state.leaders[np.uint64(first + lowest_bit(found))] & NODE_MASK
            prefetch(state.nodes, index, 0)
            prefetch(state.gpus[index], 0, 0)
            state.shortlist[np.uint64(count)] = index
            count, found = count + 1, found & (found - 1)
    return count


@rule
def _packed(gpu: int, cpu: int, memory: int) -> int:
    """Amounts may become equal, but never change their order."""
    word = min(gpu, MOST) << AMOUNT_BITS + 1 | min(cpu >> CPU_SHIFT, MOST)
    return (word << AMOUNT_BITS + 1 | min(memory >> MEMORY_SHIFT, MOST)) << NODE_BITS


@rule
def _room(node: Record) -> int:
    return ENOUGH | _packed(int(max(node.roomiest, MILLI * node.idle)), node.cpu_free, node.memory_free)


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
    for first in range(0, state.cluster.leaders, WORDS):
        found = matching(state.leaders, first, _room(node), ~NODE_MASK, 0)
        while found:
            other = int(state.leaders[first + lowest_bit(found)] & NODE_MASK)
            if _have_the_same_gpus(state, index, other) and _are_alike(node, state.nodes[other]):
                return other
            found &= found - 1
    return NONE


@rule
def _have_the_same_gpus(state: State, one: int, other: int) -> bool:
    place, width = 0, state.gpus.shape[1]
    while place < width and state.gpus[one, place].free == state.gpus[other, place].free:
        place += 1
    return bool(place == width)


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
    later[0] = _room(state.nodes[index]) | index
    state.cluster.leaders += 1


@rule
def _demote(state: State, index: int) -> None:
    later = state.leaders[_position(state, index) : state.cluster.leaders + 1]
    for at in range(len(later) - 1):
        later[at] = later[at + 1]
    state.cluster.leaders -= 1
    state.nodes[index].identical = 0


@rule
def _position(state: State, index: int) -> int:
    """Where a node is among the leaders, or would be."""
    before = 0
    for position in range(state.cluster.leaders):
        before += int(state.leaders[position] & NODE_MASK < index)
    return before
