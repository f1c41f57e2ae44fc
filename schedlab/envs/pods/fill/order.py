"""The pods of a fill episode: the split's once each, and then copies of them."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import random_bits, stream_key, uniform
from schedlab.envs.pods.state import BLOCK, State
from schedlab.traces.splits import DRAWN

ORDER_STREAM, COPY_STREAM, STRETCH_STREAM = 2, 3, 4
ROUNDS, PLACE = 8, 2**32 - 1


@rule
def draw_block(state: State, split: Record, start: int) -> None:
    """Give the next `BLOCK` pods their rows.

    A shorter episode keeps to a stretch of the split, so that learners meet the drift in its mix.
    """
    episode, end = state.turn, min(start + BLOCK, len(state.pods))
    count = min(episode.length, split.count) if episode.length < split.expected else split.count
    first = int(split.first + int(uniform(episode.seed, STRETCH_STREAM, 0) * (split.count - count + 1)))
    for pod in range(start, end):
        place = pod if pod < count else int(uniform(episode.seed, COPY_STREAM, pod) * count)
        state.pods[pod].row, state.pods[pod].submit = first + place, pod
    if episode.first == DRAWN:
        _shuffle(state, start, min(end, count), first, count)


@rule
def _shuffle(state: State, start: int, end: int, first: int, count: int) -> None:
    """The order of `shuffled`, for many pods at once: SIMD instructions then make it ten times as fast."""
    key, left, half = stream_key(state.turn.seed, ORDER_STREAM), end - start, 1
    walking = state.shortlist  # A pod, and in the lower half the place that it has reached.
    while 1 << 2 * half < count:
        half += 1
    for at in range(left):
        walking[at] = (start + at) << 32 | (start + at)
    while left > 0:
        for at in range(left):
            walking[at] = walking[at] & ~PLACE | _permuted(key, int(walking[at] & PLACE), half)
        unplaced = 0
        for each in walking[:left]:
            state.pods[np.uint64(each >> 32)].row = first + (each & PLACE)
            walking[np.uint64(unplaced)] = each
            unplaced += int(each & PLACE >= count)
        left = unplaced


@rule
def _permuted(key: int, place: int, half: int) -> int:
    mask = (1 << half) - 1
    high, low = place >> half, place & mask
    for turn in range(ROUNDS):
        high, low = low, high ^ (random_bits(key, low * ROUNDS + turn) & mask)
    return (high << half) | low
