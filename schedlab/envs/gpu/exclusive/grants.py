"""The candidates: grants that a job could get, and those that could be taken back to make room for one.

A candidate is a number that holds a job, a type of GPU, and the bits below.
"""

from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.jobs import cpus_for, gang_speed, profile_of, resize
from schedlab.envs.gpu.exclusive.state import GRANT_TURN, YIELD_TURN, State
from schedlab.envs.kinds import STOP

WORKER, SERVER, PAIR = 1, 2, 3
# All that the job has: moved, if the type is another, and otherwise released.
WHOLE = 4
TAKEN_BACK = 8
TYPE_SHIFT, JOB_SHIFT = 4, 7


class Change(NamedTuple):
    """A job's size without a grant, and with it."""

    job: int
    old_type: int
    old_workers: int
    old_servers: int
    type: int
    workers: int
    servers: int


@rule
def wide(number: int) -> int:
    """Compiled, `int` keeps a number's width."""
    return int(np.int64(number))


@rule
def change_of(state: State, candidate: int) -> Change:
    index, gpu_type = candidate >> JOB_SHIFT, candidate >> TYPE_SHIFT & 7
    job = state.jobs[np.uint64(index)]
    has_type, workers, servers = wide(job.type), wide(job.workers), wide(job.servers)
    more_workers, more_servers = candidate & 1, candidate >> 1 & 1
    if candidate & TAKEN_BACK:
        if candidate & WHOLE:
            more_workers, more_servers = workers, servers
        return Change(
            index, gpu_type, workers - more_workers, servers - more_servers, gpu_type, workers, servers
        )
    if candidate & WHOLE and gpu_type == has_type:
        more_workers, more_servers = -workers, -servers
    return Change(index, has_type, workers, servers, gpu_type, workers + more_workers, servers + more_servers)


@rule
def needs(state: State, change: Change) -> tuple[int, int]:
    """The GPUs and CPUs that a grant takes from the free ones."""
    profile = profile_of(state, state.jobs[np.uint64(change.job)])
    kept = change.old_workers if change.type == change.old_type else 0
    cpus = cpus_for(profile, change.workers - change.old_workers, change.servers - change.old_servers)
    return (change.workers - kept) * profile.gpus, cpus


@rule
def lacks(state: State, change: Change) -> tuple[bool, bool]:
    (gpus, cpus), stocks = needs(state, change), state.stocks
    return gpus > stocks[np.uint64(change.type)].free, cpus > stocks[np.uint64(state.config.types)].free


@rule
def grant(state: State, change: Change) -> None:
    job = state.jobs[change.job]
    touch(state, change.job)
    if change.workers > 0:
        gpus, cpus = needs(state, change)
        if job.granted_in != state.cluster.rounds:
            job.granted_in, profile = state.cluster.rounds, profile_of(state, job)
            gpus, cpus = change.workers * profile.gpus, cpus_for(profile, change.workers, change.servers)
        state.stocks[change.type].contestable -= gpus
        state.stocks[change.type].packable -= gpus if state.config.placement_matters else 0
        state.stocks[state.config.types].contestable -= cpus
    resize(state, change.job, change.type, change.workers, change.servers)


@rule
def touch(state: State, index: int) -> None:
    cluster = state.cluster
    if state.jobs[index].touched_in != cluster.rounds:
        state.jobs[index].touched_in = cluster.rounds
        state.touched[cluster.touched] = index
        cluster.touched += 1


@rule
def _within_reach(stock: Record, own: int) -> int:
    """The most that is free, or that others could be made to give up. The job's `own` isn't safe yet."""
    return int(max(stock.free, min(stock.refused - 1, stock.contestable - own)))


@rule
def list_grants(state: State, may_stop: bool) -> bool:
    """By job: pair, worker, server, release; or else by type. Tells whether there are any."""
    legal, count, cpu_stock = state.legal, np.uint64(0), state.stocks[state.config.types]
    one, rounds, most_cpus = np.uint64(1), state.cluster.rounds, _within_reach(cpu_stock, 0)
    for place in range(state.cluster.eligible):
        job, code = state.jobs[state.eligible[place]], state.eligible[place] << JOB_SHIFT
        profile, is_safe = profile_of(state, job), job.granted_in == rounds
        if job.workers == 0 or not profile.elastic:
            bits = WHOLE if job.workers else PAIR if profile.most_servers else WORKER
            if is_safe if job.workers else cpus_for(profile, 1, bits >> 1) > most_cpus:
                continue
            for gpu_type in range(state.config.types):
                if (
                    profile.types >> gpu_type & 1
                    and profile.gpus <= _within_reach(state.stocks[gpu_type], 0)
                    and (job.workers == 0 or gang_speed(state, job, gpu_type) > job.speed)
                ):
                    legal[count] = code | gpu_type << TYPE_SHIFT | bits
                    count += one
            continue
        code |= job.type << TYPE_SHIFT
        stock, own_gpus, cpus = state.stocks[np.uint16(job.type)], 0, most_cpus
        if not is_safe:
            own_gpus = job.workers * profile.gpus
            cpus = _within_reach(cpu_stock, cpus_for(profile, job.workers, job.servers))
        can_add = SERVER if job.servers < profile.most_servers else 0
        has_gpus = profile.gpus <= stock.free or profile.gpus <= _within_reach(stock, own_gpus)
        if job.workers < profile.most_workers and has_gpus:
            can_add |= WORKER
        for bits in (PAIR, WORKER, SERVER):
            if can_add & bits == bits and cpus_for(profile, bits & 1, bits >> 1) <= cpus:
                legal[count] = code | bits
                count += one
        if job.touched_in != rounds and not job.is_guarded:
            legal[count] = code | WHOLE
            count += one
    legal[count] = STOP
    state.turn.kind, state.turn.choices = GRANT_TURN, count + np.uint64(may_stop)
    return bool(count > 0)


@rule
def list_yields(state: State, wanted: Change, lacks_gpus: bool) -> None:
    """The chosen grant, then whatever frees some of what it lacks, from the latest job to the earliest."""
    legal, count, holding = state.legal, 1, state.holding[: state.cluster.holding]
    legal[0] = state.cluster.chosen
    for place in range(len(holding) - 1, -1, -1):
        index = holding[np.uint64(place)]
        job = state.jobs[index]
        if job.granted_in == state.cluster.rounds or index == wanted.job:
            continue
        profile = profile_of(state, job)
        if (profile.gpus == 0 or job.type != wanted.type) if lacks_gpus else cpus_for(profile, 1, 1) == 0:
            continue
        code = index << JOB_SHIFT | job.type << TYPE_SHIFT | TAKEN_BACK
        legal[np.uint64(count)] = code | (WHOLE if job.workers == 1 else WORKER)
        count += int(job.workers > job.is_guarded)
        if job.servers > 1:
            if job.workers > 1:
                legal[count] = code | PAIR
                count += 1
            if not lacks_gpus:
                legal[count] = code | SERVER
                count += 1
    state.turn.kind, state.turn.choices = YIELD_TURN, count
