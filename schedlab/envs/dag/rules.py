"""The dag world's dynamics: events, and the rounds that they open. docs/dag.md gives the rules in words."""

from typing import NamedTuple

from schedlab.envs.dag.executors import land, leave_stage, offer, rest, send, set_event, start_task
from schedlab.envs.dag.jobs import arrive, draw_jobs, finish_job, finish_stage
from schedlab.envs.dag.rounds import (
    list_grants,
    list_stages,
    open_due_round,
    open_round,
    promise,
    take_promise,
)
from schedlab.envs.dag.state import (
    BUSY,
    EXECUTOR_BITS,
    IDLE,
    IDLE_GROUP,
    NEVER,
    NO_ROUND,
    NOBODY,
    REST,
    STAGE_TURN,
    State,
)
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP


class Totals(NamedTuple):
    objective: float
    elapsed: float
    job_seconds: float
    finished: float
    outlook: float
    """The score still to come, if the cluster did the jobs' unstarted work without loss, least first."""


@rule
def totals(state: State) -> Totals:
    cluster = state.cluster
    job_seconds = (cluster.job_time + cluster.active * cluster.now) / 1000
    finished = float(cluster.arrived - cluster.active)
    ahead = cluster.work_to_ends / (1000 * state.config.executors) if cluster.active else 0.0
    mean, outlook = job_seconds / cluster.length, -ahead / cluster.length
    return Totals(mean, cluster.now / 1000, job_seconds, finished, outlook)


@rule
def shaped_reward(before: Totals, after: Totals) -> float:
    """A wasted executor is charged at once, not when the jobs behind it end late."""
    return after.outlook - after.objective + before.objective - before.outlook


@rule
def reset(state: State) -> None:
    episode = state.turn
    cluster, turn, executors = state.cluster, state.turn, state.config.executors
    cluster.first, cluster.length = episode.first, episode.length
    cluster.now = cluster.arrived = cluster.next_arrival = cluster.active = cluster.wanting = 0
    cluster.occupied = cluster.pool_due = cluster.offer_due = cluster.rounds = cluster.promises = 0
    cluster.stints = cluster.tasks = cluster.job_time = turn.nodes = turn.edges = turn.parts = 0
    cluster.pooled, cluster.mover = executors, NOBODY
    for number in range(executors):
        executor = state.executors[number]
        executor.job, executor.stage, executor.doing = NOBODY, NOBODY, IDLE
        state.events[number] = state.events[executors + number] = NEVER << EXECUTOR_BITS
    draw_jobs(state, episode)
    while cluster.next_arrival == 0:
        arrive(state)
    open_round(state, IDLE_GROUP, NOBODY, executors)
    list_stages(state)


@rule
def act(state: State, candidate: int) -> None:
    cluster = state.cluster
    if state.turn.answered != STAGE_TURN:
        promise(state, cluster.chosen, candidate)
    elif candidate != STOP:
        list_grants(state, candidate)
        return
    declined = candidate == STOP
    while True:
        if cluster.group > 0:
            if not declined and list_stages(state):
                return
            promise(state, NOBODY, cluster.group)
        declined = False
        if cluster.source != NO_ROUND:
            _keep_promises(state)
        if cluster.active == 0 and cluster.next_arrival == NEVER:
            return
        _run_events(state)


@rule
def _keep_promises(state: State) -> None:
    """Idle executors go at once. A stage's go one by one, as each ends its last task."""
    cluster = state.cluster
    source, job = cluster.source, cluster.source_job
    cluster.source = NO_ROUND
    if source != IDLE_GROUP:
        send(state, cluster.mover, take_promise(state, source, job))
        return
    if job == NOBODY:
        cluster.pooled = 0
    else:
        state.jobs[job].idle = 0
    for number in range(state.config.executors):
        if state.executors[number].doing == IDLE and state.executors[number].job == job:
            send(state, number, take_promise(state, source, job))


@rule
def _run_events(state: State) -> None:
    """Up to a round, or to an executor that has a promise to keep. Arrivals go first at equal times."""
    cluster = state.cluster
    while cluster.source == NO_ROUND:
        time, number = state.events[1] >> EXECUTOR_BITS, state.events[1] & (1 << EXECUTOR_BITS) - 1
        if cluster.offer_due and min(time, cluster.next_arrival) > cluster.now:
            open_due_round(state)
        elif cluster.next_arrival <= time:
            if cluster.next_arrival < NEVER:
                cluster.now = cluster.next_arrival
                arrive(state)
            elif cluster.active == 0:
                return
            _offer_all(state)
        else:
            cluster.now, executor = time, state.executors[number]
            if executor.doing == BUSY:
                stage = state.stages[executor.stage]
                stage.unfinished -= 1
                if stage.unstarted > 0:
                    start_task(state, number, stage, REST)
                    continue
            set_event(state, number, NEVER)
            cluster.occupied -= 1
            if executor.doing == BUSY:
                _come_free(state, number)
            else:
                send(state, number, land(state, number))


@rule
def _come_free(state: State, number: int) -> None:
    """The executor's stage has no task left to start."""
    cluster, index = state.cluster, state.executors[number].stage
    stage = state.stages[index]
    group, job = stage.executors, int(stage.job)
    leave_stage(state, number)
    unlocked = stage.unfinished == 0 and finish_stage(state, stage)
    ended = state.jobs[job].stages_left == 0
    if ended:
        finish_job(state, job)
    if unlocked or ended:
        offer(state, job)
        offer(state, NOBODY)
    elif state.jobs[job].unstarted == 0:
        offer(state, job)

    cluster.mover = number
    if stage.promised:
        cluster.source, cluster.source_job = index, job
    elif unlocked or ended:
        rest(state, number)
    else:
        stage.promised = 1
        open_round(state, index, job, group)


@rule
def _offer_all(state: State) -> None:
    offer(state, NOBODY)
    for place in range(state.cluster.active):
        offer(state, state.active[place])
