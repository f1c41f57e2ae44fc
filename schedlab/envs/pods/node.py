"""One node's resources: what fits, and taking and giving back."""

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.state import NONE, MixTables
from schedlab.traces.pods.model import MILLI

LAST_CLASS = 62


@rule
def fits(node: Record, request: Record) -> bool:
    if node.roomiest < request.share or (request.gpus > 1 and node.idle < request.gpus):
        return False
    if node.cpu_free < request.cpu or node.memory_free < request.memory or node.pods >= node.max_pods:
        return False
    return bool((request.models >> node.model) & 1) and has_extended(node, request)


@rule
def fits_without_gpus(node: Record, request: Record) -> bool:
    has_room = node.cpu_free >= request.cpu and node.memory_free >= request.memory
    return bool(has_room and node.pods < node.max_pods and has_extended(node, request))


@rule
def has_extended(node: Record, request: Record) -> bool:
    """Most lists have no such resources, and a loop that may end early isn't unrolled at their cost."""
    kind = 0
    while kind < node.kinds and node.extended[kind] >= request.extended[kind]:
        kind += 1
    return bool(kind == node.kinds)


@rule
def count_extended(node: Record, request: Record, sign: int) -> None:
    for kind in range(node.kinds):
        node.extended[kind] -= sign * request.extended[kind]


@rule
def is_fraction(request: Record) -> bool:
    return bool(0 < request.share < MILLI)


@rule
def class_of(request: Record) -> int:
    """GPU pods fall into classes: those with a share, and those with each number of whole GPUs."""
    return NONE if request.gpus == 0 else 0 if is_fraction(request) else int(min(request.gpus, LAST_CLASS))


@rule
def class_bit(gpu_class: int) -> int:
    return 0 if gpu_class == NONE else 1 << gpu_class


@rule
def place_of(node: Record, gpus: Table, number: int) -> int:
    """Where the shared GPU with a number lies, or else the first idle one."""
    for place in range(node.gpus - node.idle):
        if number != NONE and gpus[place].number == number:
            return place
    return int(node.gpus - node.idle)


@rule
def unused_number(node: Record, gpus: Table) -> int:
    number = 0
    while place_of(node, gpus, number) < node.gpus - node.idle:
        number += 1
    return number


@rule
def occupy(node: Record, gpus: Table, request: Record, number: int) -> None:
    """`number` is the shared GPU's, or `NONE`."""
    first = place_of(node, gpus, number)
    for place in range(first, first + request.gpus):
        gpus[place].free -= request.share
        gpus[place].number = number
    _count(node, gpus, request, 1)


@rule
def release(node: Record, gpus: Table, request: Record, number: int) -> None:
    left = request.gpus
    for place in range(node.gpus - node.idle):
        gpu = gpus[place]
        if left > 0 and gpu.number == number:
            left -= 1
            gpu.free += request.share
            if gpu.free == MILLI:
                gpu.number = NONE
    _count(node, gpus, request, -1)


@rule
def _count(node: Record, gpus: Table, request: Record, sign: int) -> None:
    node.pods += sign
    node.cpu_free -= sign * request.cpu
    node.memory_free -= sign * request.memory
    count_extended(node, request, sign)
    node.gpu_free -= sign * request.gpus * request.share
    node.without_cpu += sign if request.cpu == 0 else 0
    node.without_memory += sign if request.memory == 0 else 0
    idle = 0
    for place in range(node.gpus):
        free, number, at = gpus[place].free, gpus[place].number, place
        while at > 0 and gpus[at - 1].free > free:
            gpus[at].free, gpus[at].number = gpus[at - 1].free, gpus[at - 1].number
            at -= 1
        gpus[at].free, gpus[at].number = free, number
        idle += 1 if free == MILLI else 0
    node.idle, node.roomiest = idle, gpus[node.gpus - 1].free if node.gpus else 0


@rule
def rescore(mix: MixTables, node: Record, gpus: Table) -> None:
    node.level = _level(mix, node.cpu_free, np.uint32(len(mix.cpu_thresholds) - 1))
    node.usable = _usable(mix, node, gpus, node.level)


@rule
def usable_after(mix: MixTables, node: Record, gpus: Table, request: Record, free: int) -> int:
    """The node's `usable` with the pod on it, on GPUs that each have so much `free` now."""
    level, total = node.level, int(node.usable)
    if node.cpu_free - request.cpu < mix.cpu_thresholds[level]:
        level = _level(mix, node.cpu_free - request.cpu, level)
        total = _usable(mix, node, gpus, level)
    single, multiple = mix.single[np.uint32(node.model), level], mix.multiple[np.uint32(node.model), level]
    total += request.gpus * (_worth(mix, single, free - request.share) - _worth(mix, single, free))
    idle = node.idle - request.gpus * (free == MILLI)
    return int(total + multiple[np.uint64(idle)] - multiple[np.uint32(node.idle)])


@rule
def _usable(mix: MixTables, node: Record, gpus: Table, level: np.uint32) -> int:
    """The free GPUs that each pod of the mix could use, added up. What isn't usable is fragmentation."""
    model = np.uint32(node.model)
    single, total = mix.single[model, level], int(mix.multiple[model, level, np.uint32(node.idle)])
    # Over the whole row, since the processor would mispredict the end of a shorter loop.
    for place in range(len(gpus)):
        total += _worth(mix, single, int(gpus[place].free))
    return total


@rule
def _level(mix: MixTables, cpu: int, highest: np.uint32) -> np.uint32:
    while highest > 0 and mix.cpu_thresholds[highest] > cpu:
        highest = np.uint32(highest - 1)
    return highest


@rule
def _worth(mix: MixTables, single: Table, free: int) -> int:
    return free * int(single[mix.share_levels[np.uint64(free)]])
