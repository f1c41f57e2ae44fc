"""The guard: a job that has been without GPUs for too long gets its least size, and keeps that to its end."""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.grants import Change, grant, lacks, touch, wide
from schedlab.envs.gpu.exclusive.jobs import cpus_for, least_servers, overdue_at, profile_of, resize, shape_of
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.gpu.state import NEVER, NOBODY
from schedlab.envs.guard import GUARD_SHARE


@rule
def guard(state: State) -> None:
    """As a round opens. Nothing has been granted yet, so what is contestable is all that isn't guarded."""
    cluster = state.cluster
    for index in state.holding[: cluster.holding if cluster.guarded else 0]:
        job = state.jobs[index]
        if job.is_guarded:
            profile = profile_of(state, job)
            state.stocks[job.type].contestable -= profile.gpus
            state.stocks[state.config.types].contestable -= cpus_for(profile, 1, least_servers(profile))
    while cluster.next_overdue <= cluster.now:
        index = _oldest_overdue(state)
        if index == NOBODY:
            return
        job = state.jobs[index]
        gpu_type = _type_for(state, job)
        if gpu_type == NOBODY:
            return  # Guarded jobs are in its way. If later ones passed it, that might never end.
        wanted = Change(index, gpu_type, 0, 0, gpu_type, 1, least_servers(profile_of(state, job)))
        _make_room(state, wanted)
        grant(state, wanted)
        job.is_guarded = 1
        cluster.guarded += 1


@rule
def _oldest_overdue(state: State) -> int:
    """If no waiting job is, it notes when the next will be."""
    cluster, earliest = state.cluster, NEVER
    for place in range(cluster.eligible):
        job = state.jobs[state.eligible[place]]
        if job.workers == 0:
            earliest = min(earliest, overdue_at(state, job))
            if earliest <= cluster.now:
                return wide(state.eligible[place])
    cluster.next_overdue = earliest
    return NOBODY


@rule
def _type_for(state: State, job: Record) -> int:
    """Among those that can be had: one that is free, and then the fastest."""
    profile, best, highest = profile_of(state, job), NOBODY, (False, -1.0)
    cpus = cpus_for(profile, 1, least_servers(profile))
    if not _may_take(state.stocks[state.config.types], state.config.cpus, cpus):
        return NOBODY
    for gpu_type in range(state.config.types):
        stock = state.stocks[gpu_type]
        if profile.types >> gpu_type & 1 and _may_take(
            stock, state.tables.types[gpu_type].gpus, profile.gpus
        ):
            shape = shape_of(state, profile, gpu_type, 1, least_servers(profile))
            rank = profile.gpus <= stock.free, shape.speed
            if rank > highest:
                best, highest = gpu_type, rank
    return best


@rule
def _may_take(stock: Record, capacity: int, amount: int) -> bool:
    has_share_left = capacity - stock.contestable < GUARD_SHARE * capacity
    return bool(amount == 0 or (has_share_left and amount <= stock.contestable))


@rule
def _make_room(state: State, wanted: Change) -> None:
    """From the latest job to the earliest. The policy may yet give them the place of others, at no cost."""
    for place in range(state.cluster.holding - 1, -1, -1):
        lacks_gpus, lacks_cpus = lacks(state, wanted)
        if not (lacks_gpus or lacks_cpus):
            return
        index = wide(state.holding[place])
        job = state.jobs[index]
        profile, kept = profile_of(state, job), wide(job.is_guarded)
        has_gpus = lacks_gpus and job.type == wanted.type and profile.gpus > 0
        if has_gpus or (lacks_cpus and cpus_for(profile, 1, 1) > 0):
            touch(state, index)
            resize(state, index, wide(job.type), kept, kept * least_servers(profile))
