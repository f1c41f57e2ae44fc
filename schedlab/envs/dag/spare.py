"""Spare executors: idle ones, which are offered again while a runnable task waits."""

from schedlab.envs.arrays import Record
from schedlab.envs.dag.jobs import until_runnable
from schedlab.envs.dag.state import IDLE, NEVER, NOBODY, State
from schedlab.envs.engine.jit import rule


@rule
def flag(state: State, job: int) -> None:
    """That job's idle executors, or the pool's, are due for an offer."""
    cluster = state.cluster
    if state.config.offers_spare:
        if job == NOBODY:
            cluster.pool_spare = 1
        else:
            state.jobs[job].spare = 1
        cluster.spare_at = cluster.now


@rule
def flag_all(state: State) -> None:
    flag(state, NOBODY)
    for job in state.listed[: state.cluster.listed]:
        flag(state, job)


@rule
def unflag(state: State, job: int) -> None:
    if job == NOBODY:
        state.cluster.pool_spare = 0
    else:
        state.jobs[job].spare = 0


@rule
def await_stage(state: State, executor: Record, stage: Record) -> None:
    """Its job keeps its idle executors for as long as a trip takes, if the stage is expected by then.

    Parents that are past their estimate get that much time only once from each executor.
    """
    wait, move = until_runnable(state, stage), state.config.move
    if wait <= move and (wait > 0 or executor.doing != IDLE):
        state.jobs[stage.job].kept_until = state.cluster.now + move


@rule
def next_group(state: State) -> tuple[int, int]:
    """The job, or NOBODY for the pool, and the size of a group to offer now. The pool goes first."""
    cluster = state.cluster
    job, size, cluster.spare_at = NOBODY, int(cluster.pooled * cluster.pool_spare), NEVER
    for index in state.listed[: cluster.listed]:
        each = state.jobs[index]
        if each.spare and each.idle > 0:
            if each.kept_until > cluster.now:
                cluster.spare_at = min(cluster.spare_at, each.kept_until)
            elif size == 0:
                job, size = int(index), int(each.idle)
    if size == 0 or not _has_runnable_task(state):
        return NOBODY, 0
    cluster.spare_at = cluster.now
    return job, size


@rule
def _has_runnable_task(state: State) -> bool:
    for place in range(state.cluster.frontier):
        if state.stages[state.frontier[place]].unfinished_parents == 0:
            return True
    return False
