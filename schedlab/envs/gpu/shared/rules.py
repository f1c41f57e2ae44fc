"""The dynamics of the `shared` scenario. docs/worlds/gpu.md gives the rules in words."""

import math
from typing import NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.shared import sharing
from schedlab.envs.gpu.shared.guard import guard, note_time
from schedlab.envs.gpu.shared.sharing import (
    add_worker,
    believed_work,
    can_take,
    done_by,
    is_among,
    note_deadline,
    remove_worker,
)
from schedlab.envs.gpu.shared.state import DEVICE_TURN, GROW, LIFT, SHRINK, STEP_BITS, STEP_TURN, State
from schedlab.envs.gpu.state import NEVER, NOBODY, entry_and_gap, squared_loss
from schedlab.envs.kinds import STOP


class Totals(NamedTuple):
    objective: float
    elapsed: float
    job_seconds: float
    """The time that all jobs together have spent in the cluster."""
    finished: float
    """How many jobs have ended."""


@rule
def totals(state: State) -> Totals:
    cluster = state.cluster
    seconds, finished = cluster.job_time / 1000, float(cluster.arrived - cluster.active)
    return Totals(seconds / state.turn.length, cluster.now / 1000, seconds, finished)


@rule
def reset(state: State) -> None:
    cluster, episode, entries, offset = state.cluster, state.turn, state.tables.entries, 0
    cluster.job_time, cluster.rounds = 0.0, 1
    cluster.guarded = cluster.has_overdue = 0
    cluster.now = cluster.arrived = cluster.active = cluster.workers = cluster.stints = 0
    for index in range(len(state.devices)):
        state.devices[index] = state.tables.devices[index]
    for index in range(episode.length):
        number, gap = entry_and_gap(entries, episode, index)
        offset += gap
        state.jobs[index] = entries[number]
        job = state.jobs[index]
        job.submit = int(offset / episode.load)
        # By the estimate, or it would tell of the true work.
        job.deadline = job.submit + max(1, int(job.slack * job.error * believed_work(job)))
    admit(state)
    list_steps(state)


@rule
def act(state: State, candidate: int) -> None:
    cluster, stopped = state.cluster, candidate == STOP
    if not stopped and take(state, candidate):
        return
    while stopped or not list_steps(state):
        stopped = False
        close_round(state)
        is_due = False
        while not is_due:
            is_due = _pass_time(state)
        if cluster.active == 0:
            state.turn.choices = 0
            return
        cluster.rounds += 1


@rule
def take(state: State, candidate: int) -> bool:
    """A step, or a device for a new worker. Tells whether a device must be picked next."""
    cluster = state.cluster
    if state.turn.answered == DEVICE_TURN:
        state.jobs[cluster.chosen].grown_in = cluster.rounds
        add_worker(state, cluster.chosen, candidate)
        return False
    number, step = candidate >> STEP_BITS, candidate & (1 << STEP_BITS) - 1
    if step == GROW:
        _list_devices(state, number)
        return True
    state.jobs[number].cut_in = cluster.rounds
    for _ in range(state.jobs[number].workers if step == LIFT else 1):
        remove_worker(state, number)
    return False


@rule
def _offer(state: State, candidate: int) -> None:
    state.legal[state.turn.choices] = candidate
    state.turn.choices += 1


@rule
def list_steps(state: State) -> bool:
    """A job that has grown in this round isn't cut again, so every round ends."""
    cluster, roomiest = state.cluster, -1
    state.turn.kind, state.turn.choices = STEP_TURN, 0
    if cluster.has_overdue:
        guard(state)
    # While an overdue job has no place, there is room for no other.
    for index in range(0 if cluster.has_overdue else len(state.devices)):
        if state.devices[index].jobs < state.config.jobs_per_gpu:
            roomiest = max(roomiest, sharing.FULL_MEMORY - state.devices[index].memory)
    for number in state.active[: cluster.active]:
        job = state.jobs[number]
        if (
            job.workers < job.asked
            and (state.config.migration or job.cut_in != cluster.rounds)
            and job.memory <= roomiest
            and (job.workers == 0 or _has_a_device(state, job))
        ):
            _offer(state, number << STEP_BITS | GROW)
        if job.workers > 1 and job.grown_in != cluster.rounds:
            _offer(state, number << STEP_BITS | SHRINK)
        if (
            job.workers > 0
            and job.grown_in != cluster.rounds
            and state.config.migration
            and not job.is_guarded
        ):
            _offer(state, number << STEP_BITS | LIFT)
    found = state.turn.choices > 0
    if cluster.workers > 0 or cluster.arrived < state.turn.length:
        _offer(state, STOP)
    return bool(found)


@rule
def _has_a_device(state: State, job: Record) -> bool:
    index = 0
    while index < len(state.devices) and not can_take(state, index, job):
        index += 1
    return index < len(state.devices)


@rule
def _list_devices(state: State, number: int) -> None:
    state.turn.kind, state.turn.choices, state.cluster.chosen = DEVICE_TURN, 0, number
    for index in range(len(state.devices)):
        if can_take(state, index, state.jobs[number]):
            _offer(state, index)


@rule
def close_round(state: State) -> None:
    """A job that ends the round on the devices that it began it on has lost nothing."""
    now = state.cluster.now
    for number in state.active[: state.cluster.active]:
        job, kept = state.jobs[number], 0
        if job.grown_in != state.cluster.rounds and job.cut_in != state.cluster.rounds:
            continue
        for worker in range(job.workers):
            kept += 1 if is_among(job.devices[worker], job.held, job.held_workers) else 0
        if kept < max(job.workers, job.held_workers):
            if job.held_workers:
                job.resizes += 1 if 0 < kept == min(job.workers, job.held_workers) else 0
                job.preemptions += 0 if 0 < kept == min(job.workers, job.held_workers) else 1
            job.resumed = now if job.start == NOBODY else now + state.config.restart
            job.start = now if job.start == NOBODY else job.start
            _note_stints(state, number)


@rule
def _note_stints(state: State, number: int) -> None:
    """Those that end now. The job's present devices begin the next."""
    cluster, job = state.cluster, state.jobs[number]
    for worker in range(job.held_workers):
        if cluster.stints < len(state.stints):
            stint = state.stints[cluster.stints]
            stint.start, stint.end, stint.job, stint.gpu = job.since, cluster.now, number, job.held[worker]
        cluster.stints += 1
    job.service += job.held_workers * (cluster.now - job.since)
    job.since, job.held_workers = cluster.now, job.workers
    for worker in range(job.workers):
        job.held[worker] = job.devices[worker]


@rule
def _pass_time(state: State) -> bool:
    """To the next event, where ends go before arrivals. Tells whether a round opens, or all is over."""
    cluster, config, now = state.cluster, state.config, state.cluster.now
    has_ticks = config.round_time > 0 and cluster.active > 0
    tick = (now // config.round_time + 1) * config.round_time if has_ticks else NEVER
    later = min(tick, state.jobs[cluster.arrived].submit if cluster.arrived < state.turn.length else NEVER)
    for number in state.active[: cluster.active]:
        job = state.jobs[number]
        job.speed, job.end = sharing.speed_of(state, job), NEVER
        if job.workers:
            # The margin keeps a rounding error from adding a millisecond.
            job.end = max(now, job.resumed) + max(1, math.ceil((job.work - job.done) / job.speed - 1e-4))
            later = min(later, job.end)
    cluster.job_time += cluster.active * float(later - now)
    cluster.now, was_empty, kept = later, cluster.active == 0, 0
    for at in range(cluster.active):
        number = state.active[at]
        job = state.jobs[number]
        if config.deadlines:
            note_deadline(job, now, later)
        job.done = done_by(job, now, later)
        note_time(state, job, now, later)
        if job.end == later:
            state.turn.delay_squares += squared_loss(job, job.work)
            vacate(state, number)
        else:
            state.active[kept], kept = number, kept + 1
    cluster.active = kept
    admit(state)
    if cluster.active == 0:
        return bool(cluster.arrived == state.turn.length)
    return bool(config.react or later == tick or was_empty)


@rule
def vacate(state: State, number: int) -> None:
    state.cluster.guarded -= state.jobs[number].is_guarded
    while state.jobs[number].workers:
        remove_worker(state, number)
    _note_stints(state, number)


@rule
def admit(state: State) -> None:
    cluster = state.cluster
    while cluster.arrived < state.turn.length and state.jobs[cluster.arrived].submit == cluster.now:
        state.active[cluster.active] = cluster.arrived
        cluster.active, cluster.arrived = cluster.active + 1, cluster.arrived + 1
