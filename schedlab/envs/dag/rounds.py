"""Rounds, in which the policy hands out a group of executors while time stands still."""

import math

import numpy as np

from schedlab.envs.dag import spare, twins
from schedlab.envs.dag.jobs import cover, held, queued, rank_by_work
from schedlab.envs.dag.state import IDLE_GROUP, LIMIT_TURN, NEVER, NOBODY, STAGE_TURN, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.guard import GUARD_SHARE
from schedlab.envs.kinds import STOP


@rule
def open_round(state: State, source: int, job: int, group: int) -> None:
    cluster = state.cluster
    cluster.source, cluster.source_job, cluster.group = source, job, group
    cluster.rounds, cluster.is_spare = cluster.rounds + 1, 0
    rank_by_work(state)


@rule
def open_due_round(state: State) -> None:
    """Jobs' idle executors go before the pool's, which would have to travel."""
    cluster = state.cluster
    source_job, group = NOBODY, 0
    for place in range(cluster.listed):
        job = state.jobs[state.listed[place]]
        if job.offer_due:
            job.offer_due = 0
            if job.idle > 0:
                source_job, group = state.listed[place], job.idle
                break
    if group == 0:
        group = cluster.pooled * cluster.pool_due
        cluster.pool_due = cluster.offer_due = 0
    if group > 0:
        open_round(state, IDLE_GROUP, source_job, group)


@rule
def open_spare_round(state: State) -> None:
    """It lists only runnable stages."""
    state.cluster.now = max(state.cluster.now, state.cluster.spare_at)
    job, group = spare.next_group(state)
    if group > 0:
        open_round(state, IDLE_GROUP, job, group)
        state.cluster.is_spare = 1


@rule
def guard(state: State) -> None:
    """Overdue jobs take what they can use of the round's group, oldest first, up to their share.

    Only a job's own executors wait for a stage whose parents still run.
    """
    cluster, room = state.cluster, math.ceil(GUARD_SHARE * state.config.executors)
    for place in range(cluster.active):
        if place == cluster.listed:  # A promise may list another job.
            return
        job = state.jobs[state.listed[place]]
        if cluster.group == 0 or cluster.now - job.submit < state.config.guard:
            return
        if queued(state, job) < state.config.guard:
            continue
        is_local = state.listed[place] == cluster.source_job and not cluster.is_spare
        room -= held(state, state.listed[place])
        for index in range(job.first, job.last):
            stage = state.stages[index]
            count = min(cluster.group, stage.uncovered, room)
            if count > 0 and (stage.uncovered_parents if is_local else stage.unfinished_parents) == 0:
                promise(state, index, count)
                room -= count


@rule
def list_stages(state: State) -> bool:
    """Whether any stage can be picked. Stop is legal only if something else will still happen."""
    cluster, count = state.cluster, 0
    for place in range(cluster.frontier):
        stage = state.stages[state.frontier[place]]
        if stage.picked_in != cluster.rounds and not (cluster.is_spare and stage.unfinished_parents):
            state.legal[np.uint64(count)] = state.frontier[place]
            count += 1
    if count == 0:
        return False
    if cluster.occupied > 0 or cluster.promises > 0 or cluster.next_arrival < NEVER:
        state.legal[count] = STOP
        count += 1
    state.turn.kind, state.turn.choices = STAGE_TURN, count
    return True


@rule
def list_grants(state: State, chosen: int) -> None:
    """A candidate is a number of executors, and the most that the stage can use comes first."""
    cluster, stage = state.cluster, state.stages[chosen]
    cluster.chosen, stage.picked_in = chosen, cluster.rounds
    most = min(cluster.group, stage.uncovered)
    for place in range(most):
        state.legal[place] = most - place
    state.turn.kind, state.turn.choices = LIMIT_TURN, most


@rule
def promise(state: State, target: int, count: int) -> None:
    """Executors that are promised to NOBODY are declined."""
    cluster = state.cluster
    made = state.promises[cluster.promises]
    made.source, made.target, made.count = cluster.source, target, count
    cluster.promises += 1
    cluster.group -= count
    expect(state, cluster.source_job, target, count)
    if target != NOBODY and state.stages[target].job != cluster.source_job:
        job = int(state.stages[target].job)
        state.jobs[job].granted += count
        if state.twins[job].behind:
            twins.list_next(state, job)


@rule
def take_promise(state: State, source: int, job: int) -> int:
    """The target of the source's oldest promise, which one executor of `job` now keeps."""
    cluster, promises, place = state.cluster, state.promises, 0
    while promises[place].source != source:
        place += 1
    target: int = promises[place].target
    promises[place].count -= 1
    if promises[place].count == 0:
        cluster.promises -= 1
        for later in range(place, cluster.promises):
            promises[later] = promises[later + 1]
    expect(state, job, target, -1)
    return target


@rule
def expect(state: State, job: int, target: int, count: int) -> None:
    """That many more executors of `job`, or fewer, are bound for a stage."""
    if target == NOBODY:
        return
    stage = state.stages[target]
    cover(state, target, count)
    if stage.job != job:
        state.jobs[stage.job].incoming += count
        if job != NOBODY:
            state.jobs[job].leaving += count
