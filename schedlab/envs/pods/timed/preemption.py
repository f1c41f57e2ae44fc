"""Whom a pod evicts where it fits nowhere, after kube-scheduler's default preemption."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.binding import request_of
from schedlab.envs.pods.node import fits, occupy, release
from schedlab.envs.pods.state import NEVER, NONE, State
from schedlab.traces.pods.model import MILLI

# Added to each priority, so that every victim counts against a node.
PRIORITY_OFFSET = 2**31
# Of GPUs, CPUs and memory.
Amounts = tuple[int, int, int]


@rule
def cheapest_node(state: State, request: Record, anywhere: bool) -> int:
    """The one whose highest victim has the lowest priority, then the lowest sum of them, or `NONE`."""
    cluster, best, lowest = state.cluster, NONE, (NEVER, NEVER)
    least = state.setting[0].lowest_priority + PRIORITY_OFFSET
    priority = int(np.int64(state.pods[cluster.pod].priority))
    if priority > state.setting[0].lowest_priority:
        for position in range(cluster.nodes if anywhere else cluster.freed):
            index = position if anywhere else int(state.freed[position])
            if not is_within(request, reach(state, index, priority)):
                continue
            cost = mark_victims(state, index, request)
            if cost < lowest or (cost == lowest and index < best):
                best, lowest = index, cost
                if anywhere and cost == (least, least) and least > 0:  # One victim, as low as any.
                    break
    return best


@rule
def reach(state: State, index: int, priority: int) -> Amounts:
    """The most that a pod could get of a node, free or lent to lower pods. Lent GPUs count as one."""
    node = state.nodes[index]
    gpu, cpu, memory, each = int(np.int64(node.gpu_free)), node.cpu_free, node.memory_free, node.first_stay
    while each != NONE:
        if state.stays[each].priority < priority:
            other = request_of(state, state.stays[each].pod)
            gpu, cpu, memory = gpu + other.gpus * other.share, cpu + other.cpu, memory + other.memory
        each = state.stays[each].next
    return (max(node.roomiest, MILLI * node.idle) if gpu == node.gpu_free else gpu), cpu, memory


@rule
def is_within(request: Record, amounts: Amounts) -> bool:
    gpu, cpu, memory = amounts
    return bool((request.gpus * request.share <= gpu) & (request.cpu <= cpu) & (request.memory <= memory))


@rule
def mark_victims(state: State, index: int, request: Record) -> tuple[int, int]:
    """Take every lower pod off a copy of the node, and put back all that leave room, the highest first."""
    lower, priority = state.nodes[index].first_stay, state.pods[state.cluster.pod].priority
    while lower != NONE and state.stays[lower].priority >= priority:
        state.stays[lower].is_victim = 0
        lower = state.stays[lower].next
    if lower == NONE:
        return NEVER, NEVER
    spare = len(state.machines)
    state.nodes[spare] = state.nodes[index]
    trial, gpus, each = state.nodes[spare], state.gpus[spare], lower
    for place in range(trial.gpus):
        gpus[place] = state.gpus[index, place]
    while each != NONE:
        release(trial, gpus, request_of(state, state.stays[each].pod), state.stays[each].gpu)
        each = state.stays[each].next
    if not fits(trial, request):
        return NEVER, NEVER
    highest = total = 0
    while lower != NONE:
        stay = state.stays[lower]
        other = request_of(state, stay.pod)
        occupy(trial, gpus, other, stay.gpu)
        stay.is_victim = 0 if fits(trial, request) else 1
        if stay.is_victim:
            release(trial, gpus, other, stay.gpu)
            highest = max(highest, other.priority + PRIORITY_OFFSET)
            total += other.priority + PRIORITY_OFFSET
        lower = stay.next
    return highest, total
