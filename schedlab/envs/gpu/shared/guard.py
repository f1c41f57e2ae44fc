"""The guard: a job that has been without a worker for too long gets the next place, and keeps a worker."""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.shared.sharing import add_worker, can_take, pace
from schedlab.envs.gpu.shared.state import State
from schedlab.envs.gpu.state import NOBODY
from schedlab.envs.guard import GUARD_SHARE


@rule
def note_time(state: State, job: Record, now: int, later: int) -> None:
    """For each unfinished job, as time passes."""
    if job.workers:
        job.ran += later - now
    elif _is_overdue(state, job, later):
        state.cluster.has_overdue = 1


@rule
def _is_overdue(state: State, job: Record, time: int) -> bool:
    return bool(time - job.submit - job.ran >= state.config.guard)


@rule
def guard(state: State) -> None:
    """Start the overdue jobs, oldest first, up to one that finds no place."""
    cluster = state.cluster
    for number in state.active[: cluster.active]:
        job = state.jobs[number]
        if cluster.guarded >= GUARD_SHARE * len(state.devices) * state.config.jobs_per_gpu:
            break
        if job.workers == 0 and _is_overdue(state, job, cluster.now):
            index = _fastest_device(state, job)
            if index == NOBODY:
                return
            job.grown_in, job.is_guarded = cluster.rounds, 1
            cluster.guarded += 1
            add_worker(state, number, index)
    cluster.has_overdue = 0


@rule
def _fastest_device(state: State, job: Record) -> int:
    best, highest = NOBODY, 0.0
    for index in range(len(state.devices)):
        speed = pace(state.devices[index], job.intensity, 1)
        if speed > highest and can_take(state, index, job):
            best, highest = index, speed
    return best
