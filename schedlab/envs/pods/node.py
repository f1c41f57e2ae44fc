"""One node's resources: what fits, and taking and giving back."""

from typing import Any

import numpy as np

from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.state import NONE, MixTables
from schedlab.traces.pods.model import MILLI

LAST_CLASS = 62


@rule
def fits(node: Any, request: Any) -> bool:
    if node.roomiest < request.share or (request.gpus > 1 and node.idle < request.gpus):
        return False
    if node.cpu_free < request.cpu or node.memory_free < request.memory or node.pods >= node.max_pods:
        return False
    return bool((request.models >> node.model) & 1) and has_extended(node, request)


@rule
def has_extended(node: Any, request: Any) -> bool:
    lacking = 0
    for kind in range(node.kinds):
        lacking += 1 if node.extended[kind] < request.extended[kind] else 0
    return lacking == 0


@rule
def count_extended(node: Any, request: Any, sign: int) -> None:
    for kind in range(node.kinds):
        node.extended[kind] -= sign * request.extended[kind]


@rule
def is_fraction(request: Any) -> bool:
    return bool(0 < request.share < MILLI)


@rule
def class_bit(request: Any) -> int:
    """GPU pods fall into classes: those with a share, and those with each number of whole cards."""
    if request.gpus == 0:
        return 0
    return 1 if is_fraction(request) else 1 << min(request.gpus, LAST_CLASS)


@rule
def place_of(node: Any, cards: Any, number: int) -> int:
    """Where the shared card with a number lies, or else the first idle one."""
    for place in range(node.gpus - node.idle):
        if number != NONE and cards[place].number == number:
            return place
    return int(node.gpus - node.idle)


@rule
def unused_number(node: Any, cards: Any) -> int:
    number = 0
    while place_of(node, cards, number) < node.gpus - node.idle:
        number += 1
    return number


@rule
def occupy(node: Any, cards: Any, request: Any, number: int) -> None:
    """`number` is the shared card's, or `NONE`."""
    first = place_of(node, cards, number)
    for place in range(first, first + request.gpus):
        cards[place].free -= request.share
        cards[place].number = number
    _count(node, cards, request, 1)


@rule
def release(node: Any, cards: Any, request: Any, number: int) -> None:
    left = request.gpus
    for place in range(node.gpus - node.idle):
        card = cards[place]
        if left > 0 and card.number == number:
            left -= 1
            card.free += request.share
            if card.free == MILLI:
                card.number = NONE
    _count(node, cards, request, -1)


@rule
def _count(node: Any, cards: Any, request: Any, sign: int) -> None:
    node.pods += sign
    node.cpu_free -= sign * request.cpu
    node.memory_free -= sign * request.memory
    count_extended(node, request, sign)
    node.gpu_free -= sign * request.gpus * request.share
    node.without_cpu += sign if request.cpu == 0 else 0
    node.without_memory += sign if request.memory == 0 else 0
    idle = 0
    for place in range(node.gpus):
        free, number, at = cards[place].free, cards[place].number, place
        while at > 0 and cards[at - 1].free > free:
            cards[at].free, cards[at].number = cards[at - 1].free, cards[at - 1].number
            at -= 1
        cards[at].free, cards[at].number = free, number
        idle += 1 if free == MILLI else 0
    node.idle, node.roomiest = idle, cards[node.gpus - 1].free if node.gpus else 0


@rule
def usable(mix: MixTables, node: Any, cards: Any, cpu: int, first: int, last: int, share: int) -> int:
    """The free GPUs that each pod of the mix could use, added up, once more is taken from the node.

    That is `cpu`, and `share` of each card from `first` up to `last`. What isn't usable is fragmentation.
    """
    level, size = 0, len(mix.cpu_thresholds)
    while size > 1:
        half = size >> 1
        level += half if mix.cpu_thresholds[np.uint64(level + half)] <= node.cpu_free - cpu else 0
        size -= half
    single, total, idle = mix.single[node.model, level], 0, 0
    for place in range(node.gpus):
        free = int(cards[place].free) - (share if first <= place < last else 0)
        total += free * int(single[np.uint16(mix.share_levels[np.uint64(free)])])
        idle += 1 if free == MILLI else 0
    return total + idle * MILLI * int(mix.multiple[node.model, level, idle])
