"""The dag world's dynamics: events, and the rounds that they open. docs/worlds/dag.md tells them in words."""

from typing import NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.dag import executors, jobs, rounds, spare
from schedlab.envs.dag.state import (
    BUSY,
    EXECUTOR_BITS,
    IDLE,
    IDLE_GROUP,
    NEVER,
    NO_ROUND,
    NOBODY,
    STAGE_TURN,
    State,
    leaves_for,
)
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP


class Totals(NamedTuple):
    objective: float
    elapsed: float
    job_seconds: float
    """The time that all jobs together have spent in the cluster."""
    finished: float
    """How many jobs have ended."""
    outlook: float
    """The score still to come, if the cluster did the jobs' unstarted work without loss, least first."""


@rule
def totals(state: State) -> Totals:
    cluster = state.cluster
    job_seconds = (cluster.job_time + cluster.active * cluster.now) / 1000
    finished = float(cluster.arrived - cluster.active)
    ahead = cluster.work_to_ends / (1000 * state.config.executors) if cluster.active else 0.0
    mean, outlook = job_seconds / state.turn.length, -ahead / state.turn.length
    return Totals(mean, cluster.now / 1000, job_seconds, finished, outlook)


@rule
def shaped_reward(before: Totals, after: Totals) -> float:
    """A wasted executor is charged at once, not when the jobs behind it end late."""
    return after.outlook - after.objective + before.objective - before.outlook


@rule
def reset(state: State) -> None:
    cluster, turn, size = state.cluster, state.turn, state.config.executors
    cluster.now = cluster.arrived = cluster.next_arrival = cluster.active = cluster.wanting = 0
    cluster.listed = cluster.frontier = 0
    cluster.occupied = cluster.pool_due = cluster.offer_due = cluster.rounds = cluster.promises = 0
    cluster.stints = cluster.tasks = cluster.job_time = turn.nodes = turn.edges = turn.parts = 0
    cluster.pooled, cluster.mover, cluster.pool_spare, cluster.spare_at = size, NOBODY, 0, NEVER
    for number in range(size):
        executor = state.executors[number]
        executor.job, executor.stage, executor.doing = NOBODY, NOBODY, IDLE
    cluster.leaves = leaves_for(size)
    for place in range(2 * cluster.leaves):
        state.events[place] = NEVER << EXECUTOR_BITS
    jobs.draw_jobs(state)
    while cluster.next_arrival == 0:
        jobs.arrive(state)
    rounds.open_round(state, IDLE_GROUP, NOBODY, size)
    rounds.list_stages(state)


@rule
def act(state: State, candidate: int) -> None:
    cluster = state.cluster
    if state.turn.answered != STAGE_TURN:
        rounds.promise(state, cluster.chosen, candidate)
    elif candidate != STOP:
        rounds.list_grants(state, candidate)
        return
    declined = candidate == STOP
    while True:
        if cluster.group > 0:
            if not declined and rounds.list_stages(state):
                return
            rounds.promise(state, NOBODY, cluster.group)
        if cluster.source != NO_ROUND:
            _keep_promises(state, declined)
        declined = False
        if cluster.active == 0 and cluster.next_arrival == NEVER:
            return
        _run_events(state)
        rounds.guard(state)


@rule
def _keep_promises(state: State, declined: bool) -> None:
    """Idle executors go at once. A stage's go one by one, as each ends its last task."""
    cluster = state.cluster
    source, job = cluster.source, cluster.source_job
    cluster.source = NO_ROUND
    if source != IDLE_GROUP:
        executors.send(state, cluster.mover, rounds.take_promise(state, source, job))
        return
    if job == NOBODY:
        cluster.pooled = 0
    else:
        state.jobs[job].idle = 0
    for number in range(state.config.executors):
        if state.executors[number].doing == IDLE and state.executors[number].job == job:
            executors.send(state, number, rounds.take_promise(state, source, job))
    if declined:
        spare.unflag(state, job)


@rule
def _run_events(state: State) -> None:
    """Up to a round, or to an executor that has a promise to keep. Arrivals go first at equal times."""
    cluster = state.cluster
    while cluster.source == NO_ROUND:
        next_offer = cluster.now if cluster.offer_due else max(cluster.now, cluster.spare_at)
        time, number = executors.run_tasks(state, min(next_offer, cluster.next_arrival - 1))
        if cluster.offer_due and min(time, cluster.next_arrival) > cluster.now:
            rounds.open_due_round(state)
        elif cluster.active > 0 and max(cluster.now, cluster.spare_at) < min(time, cluster.next_arrival):
            rounds.open_spare_round(state)
        elif cluster.next_arrival <= time:
            if cluster.next_arrival < NEVER:
                cluster.now = cluster.next_arrival
                jobs.arrive(state)
            elif cluster.active == 0:
                return
            executors.request_round(state, NOBODY)
            for job in state.listed[: cluster.listed]:
                executors.request_round(state, job)
        else:
            cluster.now = time
            executors.set_event(state, number, NEVER)
            cluster.occupied -= 1
            if state.executors[number].doing == BUSY:
                _come_free(state, number)
            else:
                executors.send(state, number, executors.land(state, number))


@rule
def _come_free(state: State, number: int) -> None:
    """The executor's stage has no task left to start."""
    cluster, index = state.cluster, state.executors[number].stage
    stage = state.stages[index]
    group, job = int(stage.executors), int(stage.job)
    stage.unfinished -= 1
    executors.leave_stage(state, number)
    unlocked = stage.unfinished == 0 and jobs.finish_stage(state, stage)
    ended = state.jobs[job].stages_left == 0
    if ended:
        jobs.finish_job(state, job)
    if unlocked or ended:
        executors.request_round(state, job)
        executors.request_round(state, NOBODY)
        spare.flag_all(state)
    elif state.jobs[job].unstarted == 0:
        executors.request_round(state, job)

    cluster.mover = number
    if stage.promised:
        cluster.source, cluster.source_job = index, job
    elif unlocked or ended or _has_stragglers(state, stage):
        executors.rest(state, number)
    else:
        stage.promised = 1
        rounds.open_round(state, index, job, group)


@rule
def _has_stragglers(state: State, stage: Record) -> bool:
    """Then its executors are offered as they come free, since a promise would keep others from the task."""
    end = stage.last_start + state.tables.specs[stage.spec].estimate
    is_late = stage.unfinished > 0 and end > state.cluster.now + state.config.move
    return bool(is_late and state.config.offers_spare)
