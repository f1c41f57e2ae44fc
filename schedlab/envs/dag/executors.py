"""What one executor does: run a task, travel to another job, or idle."""

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.dag import spare
from schedlab.envs.dag.jobs import cover, queued
from schedlab.envs.dag.state import (
    BUSY,
    EXECUTOR_BITS,
    FIRST,
    FRESH,
    IDLE,
    NOBODY,
    REST,
    SAMPLE_BITS,
    TRAVELLING,
    State,
)
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.engine.streams import random_bits

_ONE = np.uint64(1)


@rule
def set_event(state: State, number: int, time: int) -> None:
    """Unsigned places spare the check for negative ones."""
    events, place = state.events, np.uint64(state.cluster.leaves + number)
    earliest = events[place] = (time << EXECUTOR_BITS) + number
    while place > _ONE:
        earliest = min(earliest, events[place ^ _ONE])
        place >>= _ONE
        events[place] = earliest


@rule
def run_tasks(state: State, until: int) -> tuple[int, int]:
    """Most events only start a stage's next task. Returns the first other one's time and executor."""
    while True:
        time, number = state.events[1] >> EXECUTOR_BITS, state.events[1] & (1 << EXECUTOR_BITS) - 1
        executor = state.executors[number]
        if time > until or executor.doing != BUSY:
            return time, number
        stage = state.stages[np.uint32(executor.stage)]
        if stage.unstarted == 0:
            return time, number
        state.cluster.now = time
        stage.unfinished -= 1
        start_task(state, number, executor.stage, REST)


@rule
def start_task(state: State, number: int, index: int, wave: int) -> None:
    stage = state.stages[np.uint32(index)]
    job, spec, now = state.jobs[stage.job], state.tables.specs[stage.spec], state.cluster.now
    set_event(state, number, now + _duration(state, stage, job.attached, wave))
    state.executors[number].tasks += 1
    stage.unstarted -= 1
    stage.last_start = now
    job.unstarted -= 1
    job.work -= spec.estimate
    cover(state, index, 1)


@rule
def _duration(state: State, stage: Record, attached: int, wave: int) -> int:
    """It draws the stage's next task too, so that no event waits for a sample to come from memory."""
    tables = state.tables
    spec = tables.specs[stage.spec]
    task = int(spec.tasks - stage.unstarted)
    if spec.profile == NOBODY:
        return int(spec.duration if spec.recorded == NOBODY else tables.samples[spec.recorded + task])
    attached, sample, extra = min(attached, len(tables.levels) - 1), int(stage.drawn), 0
    if wave != REST or stage.drawn_for != attached:
        sample, extra = _draw(state, stage, task, attached, wave)
    stage.drawn_for, stage.drawn = attached, _draw(state, stage, task + 1, attached, REST)[0]
    prefetch(tables.samples, stage.drawn, 0)
    return int(tables.samples[np.uint64(sample)]) + extra


@rule
def _draw(state: State, stage: Record, task: int, attached: int, wave: int) -> tuple[int, int]:
    """A sample's place, and what to add to it. A task has its own bits, so all policies have its luck."""
    bits, level = random_bits(int(stage.key), task), state.tables.levels[np.uint32(attached)]
    row = np.uint32(level.below + int(bits >> SAMPLE_BITS < level.upward))
    samples = state.tables.waves[np.uint32(state.tables.specs[stage.spec].profile), row, wave]
    sample = (bits & (1 << SAMPLE_BITS) - 1) * int(samples.count) >> SAMPLE_BITS
    return int(samples.first + sample), int(samples.extra)


@rule
def send(state: State, number: int, target: int) -> None:
    """Put a free executor to work on a stage, or as near to that as can be. Its `stage` is its last one."""
    cluster, executor = state.cluster, state.executors[number]
    if target != NOBODY and state.stages[target].unstarted == 0:
        target = _runnable_stage(state, executor.job)
        if target == NOBODY:
            rest(state, number)
            request_round(state, executor.job)
            return
    if target == NOBODY:
        rest(state, number)
        return
    stage = state.stages[target]
    job = state.jobs[stage.job]
    if executor.job != stage.job:
        _detach(state, executor)
        executor.doing, executor.stage = TRAVELLING, target
        job.incoming += 1
        cluster.occupied += 1
        cover(state, target, 1)
        set_event(state, number, cluster.now + state.config.move)
    elif stage.unfinished_parents > 0:
        spare.await_stage(state, executor, stage)
        rest(state, number)
    else:
        wave = FRESH if executor.stage == NOBODY else FIRST
        executor.doing, executor.stage, executor.since, executor.tasks = BUSY, target, cluster.now, 0
        job.start = min(job.start, cluster.now)
        job.queued = queued(state, job)
        job.running += 1
        stage.executors += 1
        cluster.occupied += 1
        start_task(state, number, target, wave)


@rule
def land(state: State, number: int) -> int:
    """Attach it to the job that it travelled to, and return the stage that it came for."""
    executor = state.executors[number]
    target: int = executor.stage
    stage = state.stages[target]
    job = state.jobs[stage.job]
    executor.job, executor.stage = stage.job, NOBODY
    job.incoming -= 1
    job.attached += 1
    cover(state, target, -1)
    return target


@rule
def leave_stage(state: State, number: int) -> None:
    cluster, executor = state.cluster, state.executors[number]
    stage, stint = state.stages[executor.stage], state.stints[cluster.stints]
    stint.start, stint.end, stint.tasks = executor.since, cluster.now, executor.tasks
    stint.executor, stint.stage = number, executor.stage
    cluster.stints += 1
    cluster.tasks += executor.tasks
    job = state.jobs[stage.job]
    job.busy += cluster.now - executor.since
    job.running, job.stalled_at = job.running - 1, cluster.now
    stage.executors -= 1


@rule
def rest(state: State, number: int) -> None:
    """It stays with its job while that has tasks to start, and otherwise joins the pool."""
    executor = state.executors[number]
    executor.doing, executor.stage = IDLE, NOBODY
    if executor.job != NOBODY and state.jobs[executor.job].unstarted > 0:
        state.jobs[executor.job].idle += 1
    else:
        _detach(state, executor)
        state.cluster.pooled += 1
    spare.flag(state, executor.job)


@rule
def request_round(state: State, job: int) -> None:
    """Of a job's idle executors, or of the pool's."""
    state.cluster.offer_due = 1
    if job == NOBODY:
        state.cluster.pool_due = 1
    else:
        state.jobs[job].offer_due = 1


@rule
def _detach(state: State, executor: Record) -> None:
    if executor.job != NOBODY:
        state.jobs[executor.job].attached -= 1
        executor.job = NOBODY


@rule
def _runnable_stage(state: State, job: int) -> int:
    if job != NOBODY:
        for index in range(state.jobs[job].first, state.jobs[job].last):
            if state.stages[index].uncovered > 0 and state.stages[index].unfinished_parents == 0:
                return index
    return NOBODY
