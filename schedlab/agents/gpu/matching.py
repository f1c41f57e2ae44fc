"""AlloX's min-cost matching of jobs to places in GPUs' queues, by shortest augmenting paths.

A job that is k-th from last holds up the k - 1 behind it, on each GPU of its gang. It can't start before its
whole gang is free. So a place costs every job more than the one behind it, and joins the matching only once
that one is taken.
"""

import math

from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.cluster import MAX_TYPES
from schedlab.envs.gpu.state import NOBODY

# Of the matchings that tie, this picks one that gives idle GPUs the shorter jobs.
IDLE_WEIGHT = 1e-9

WAITER = record(
    job="i8",
    gpus="i8",
    time=f"{MAX_TYPES}f8",  # Infinite where it can't run.
    ready=f"{MAX_TYPES}f8",  # When enough GPUs are free for its gang.
    dual="f8",
    starts_on="i8",  # The type of the idle GPU whose queue it heads, or NOBODY.
)
PLACE = record(
    type="i4",
    behind="i4",
    delay="f8",  # When its GPU is free.
    waiter="i4",
    follower="i4",  # The place just behind it, or NOBODY.
    dual="f8",
    distance="f8",
    via="i4",  # The place from which the shortest path reaches it.
    is_reached="i4",
)


@rule
def add_gpu(places: Table, count: int, gpu_type: int, delay: float) -> int:
    """As the last place in its queue. Returns how many places there are now."""
    place = places[count]
    place.type, place.delay, place.behind, place.dual = gpu_type, delay, 0, 0.0
    place.waiter = place.follower = NOBODY
    return count + 1


@rule
def match(waiters: Table, places: Table, count: int) -> None:
    """Set each waiter's `starts_on`. After the `count` GPUs, `places` has room for one for each waiter.

    The waiters come shortest first. Paths are short from the other end, as few jobs move for a shorter one.
    """
    for waiter in range(len(waiters) - 1, -1, -1):
        waiters[waiter].starts_on = NOBODY
        taken = _augment(waiters, places[:count], waiter)
        if taken != NOBODY:
            opened = places[count]
            count = add_gpu(places, count, places[taken].type, places[taken].delay)
            opened.behind, opened.follower = places[taken].behind + 1, taken
    for place in places[:count]:
        if place.waiter == NOBODY and place.follower != NOBODY and place.delay == 0:
            waiters[places[place.follower].waiter].starts_on = place.type


@rule
def cost(waiter: Record, place: Record) -> float:
    weight = 1 + place.behind * waiter.gpus + IDLE_WEIGHT * (place.delay == 0)
    return float(weight * waiter.time[place.type] + max(place.delay, waiter.ready[place.type]))


@rule
def _augment(waiters: Table, places: Table, newcomer: int) -> int:
    """Dijkstra's search to a free place, which it returns, or NOBODY if the newcomer can run nowhere."""
    for place in places:
        place.distance, place.is_reached = math.inf, 0
    waiters[newcomer].dual = 0.0
    mover, last, length = newcomer, NOBODY, 0.0
    while mover != NOBODY:
        waiter, nearest, least = waiters[mover], NOBODY, math.inf
        for index in range(len(places)):
            place = places[index]
            if not place.is_reached:
                distance = length + cost(waiter, place) - waiter.dual - place.dual
                if distance < place.distance:
                    place.distance, place.via = distance, last
                if place.distance < least or (place.distance == least and place.waiter == NOBODY):
                    nearest, least = index, place.distance
        if least == math.inf:
            return NOBODY
        places[nearest].is_reached = 1
        mover, last, length = places[nearest].waiter, nearest, least
    waiters[newcomer].dual = length
    for place in places:
        if place.is_reached and place.waiter != NOBODY:
            place.dual -= length - place.distance
            waiters[place.waiter].dual += length - place.distance
    index = last
    while index != NOBODY:
        via = places[index].via
        places[index].waiter = newcomer if via == NOBODY else places[via].waiter
        index = via
    return last
