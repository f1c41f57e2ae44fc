"""Which nodes have room for a job, and what running jobs hold of them."""

from schedlab.envs.arrays import Record
from schedlab.envs.batch.nodes import choosing
from schedlab.envs.batch.nodes.state import HOLDER_KINDS, SLURM, State
from schedlab.envs.batch.state import NOBODY
from schedlab.envs.engine.jit import rule

Amounts = tuple[int, int, int]


@rule
def request_of(state: State, index: int) -> Record:
    request: Record = state.requests[state.turn.first + index]
    return request


@rule
def first_placement(state: State, index: int) -> int:
    return int(request_of(state, index).offset - state.sweep.first_offset)


@rule
def demand(state: State, request: Record, node: int) -> Amounts:
    if not request.is_exclusive:
        return request.cores, request.memory, request.gpus
    size = state.nodes[node]
    return max(request.cores, size.cores), max(request.memory, size.memory), max(request.gpus, size.gpus)


@rule
def clear(state: State) -> None:
    state.sweep.number += 1  # Every reservation is now stale.
    for number in range(state.site.islands):
        island, tally = state.islands[number], state.tallies[number]
        tally.opened, tally.cores, tally.memory, tally.gpus = (
            island.nodes,
            island.cores,
            island.memory,
            island.gpus,
        )
        tally.waiting = tally.is_due = tally.was_stopped = tally.awaits_backfill = 0
        for node in range(island.first, island.first + island.nodes):
            size, free, diary = state.nodes[node], state.free[node], state.diaries[node]
            free.cores, free.memory, free.gpus, free.slot = size.cores, size.memory, size.gpus, node
            state.opened[node] = node
            diary.down_from = diary.down_until = 0
    for holder in range(state.site.holders):
        held = state.held[holder]
        held.jobs = held.cores = held.gpus = 0


@rule
def has_room(state: State, request: Record, node: int, room: Record, start: int, end: int) -> bool:
    """From `start` to `end`, where running jobs leave it `room`, beside its outage and its reservations."""
    cores, memory, gpus = demand(state, request, node)
    if (
        room.cores < cores
        or room.memory < memory
        or room.gpus < gpus
        or not state.allowed[request.place, node]
    ):
        return False
    diary = state.diaries[node]
    if start < diary.down_until and end > diary.down_from:
        return False
    at, taken = first_booking(state, node), (0, 0, 0)
    # The compiler drops a loop for `fits` that nobody reads only if it is sure to end.
    for _ in range(len(state.bookings)):
        if at == NOBODY:
            break
        other = state.bookings[at]
        if other.start <= start < other.end:
            taken = taken[0] + other.cores, taken[1] + other.memory, taken[2] + other.gpus
        elif start < other.start < end and (
            other.spare_cores < cores or other.spare_memory < memory or other.spare_gpus < gpus
        ):
            return False
        at = other.next
    return bool(
        room.cores - taken[0] >= cores and room.memory - taken[1] >= memory and room.gpus - taken[2] >= gpus
    )


@rule
def first_booking(state: State, node: int) -> int:
    diary = state.diaries[node]
    return int(diary.booking) if diary.sweep == state.sweep.number else NOBODY


@rule
def is_too_large(state: State, request: Record) -> bool:
    """For all that is free on its island together."""
    tally, nodes = state.tallies[request.island], int(request.nodes)
    return bool(
        (nodes > tally.opened)
        | (nodes * request.cores > tally.cores)
        | (nodes * request.memory > tally.memory)
        | (nodes * request.gpus > tally.gpus)
    )


@rule
def can_start(state: State, index: int, duration: int) -> bool:
    """For a `duration` of 0, only reservations that have begun count."""
    request, now = request_of(state, index), state.machine.now
    if is_too_large(state, request):
        return False
    first, lacking = state.islands[request.island].first, request.nodes
    for slot in range(first, first + state.tallies[request.island].opened):
        node = state.opened[slot]
        lacking -= has_room(state, request, node, state.free[node], now, now + max(duration, 1))
        if lacking == 0:
            return True
    return False


@rule
def place(state: State, index: int) -> bool:
    """Choose its nodes, if it can start now."""
    request, now, found = request_of(state, index), state.machine.now, 0
    if is_too_large(state, request):
        return False
    state.sweep.search += 1
    first, end = state.islands[request.island].first, now + state.jobs[index].estimate
    for slot in range(first, first + state.tallies[request.island].opened):
        node = state.opened[slot]
        if has_room(state, request, node, state.free[node], now, end):
            outlook = state.outlooks[node]
            outlook.search, outlook.is_listed, outlook.cores = state.sweep.search, 1, state.free[node].cores
            state.found[found] = node
            found += 1
    if found < request.nodes:
        return False
    if state.site.backfill == SLURM:
        choosing.consecutive(state, request, found, first_placement(state, index))
    else:
        choosing.fullest(state, request, found, first_placement(state, index))
    return True


@rule
def occupy(state: State, index: int, sign: int) -> None:
    """Its nodes and its holders' limits: 1 takes them, and -1 gives them back."""
    request, at = request_of(state, index), first_placement(state, index)
    tally, first = state.tallies[request.island], state.islands[request.island].first
    for each in range(at, at + request.nodes):
        node = state.placements[each]
        free, (cores, memory, gpus) = state.free[node], demand(state, request, node)
        was_open = free.cores > 0
        free.cores, free.memory, free.gpus = (
            free.cores - sign * cores,
            free.memory - sign * memory,
            free.gpus - sign * gpus,
        )
        tally.cores -= sign * cores
        tally.memory -= sign * memory
        tally.gpus -= sign * gpus
        if was_open and free.cores <= 0:
            tally.opened -= 1
            last = state.opened[first + tally.opened]
            state.opened[free.slot], state.free[last].slot = last, free.slot
        elif free.cores > 0 and not was_open:
            free.slot = first + tally.opened
            state.opened[free.slot] = node
            tally.opened += 1
    for kind in range(HOLDER_KINDS):
        if request.holders[kind] != NOBODY:
            held = state.held[request.holders[kind]]
            held.jobs += sign
            held.cores += sign * int(request.nodes) * request.cores
            held.gpus += sign * int(request.nodes) * request.gpus


@rule
def is_at_limit(state: State, request: Record) -> bool:
    """A job that is over a limit all by itself may run while its holder has no other."""
    for kind in range(HOLDER_KINDS):
        if request.holders[kind] != NOBODY:
            held, most = state.held[request.holders[kind]], state.limits[request.holders[kind]]
            cores, gpus = int(request.nodes) * request.cores, int(request.nodes) * request.gpus
            is_over = held.jobs >= most.jobs or held.cores + cores > most.cores
            if held.jobs > 0 and (is_over or (gpus > 0 and held.gpus + gpus > most.gpus)):
                return True
    return False
