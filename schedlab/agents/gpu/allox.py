"""AlloX: a min-cost matching of waiting jobs to places in each GPU's queue."""

import math
from typing import NamedTuple

import numpy as np

from schedlab.agents.gpu.matching import PLACE, WAITER, add_gpu, match
from schedlab.agents.gpu.planner import (
    Plan,
    Planner,
    Replan,
    asked_gpus,
    asked_speed,
    can_start,
    has_several_types,
    start,
    start_plan,
)
from schedlab.envs.arrays import Record, Table, record, rows
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.jobs import profile_of, shape_of, work_left
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.gpu.state import NOBODY
from schedlab.envs.world import World

# The matching's cost can grow with the cube of the jobs. Longer ones are matched once all these start.
MOST_MATCHED = 256
UNKNOWN_MS = 3_600_000
RANKED = record(key="f8", job="i8")


class Matching(NamedTuple):
    ranked: Table
    """Room for sorting the shortest waiting jobs, or the running ones."""
    waiters: Table
    places: Table


class Allox(Planner[Matching]):
    """The matching of jobs to GPUs with the least total completion time. It never preempts."""

    def suits(self, world: World) -> bool:
        return has_several_types(world)

    def planning(self, simulator: Simulator) -> tuple[Replan[Matching], Matching]:
        envs, most = simulator.envs, min(simulator.length, MOST_MATCHED)
        gpus = simulator.batch.tables.types["gpus"]
        return _start_matched, Matching(
            rows(envs, max(most, int(gpus.max())), RANKED),
            rows(envs, most, WAITER),
            rows(envs, most + int(np.minimum(gpus, most).sum()), PLACE),
        )


@rule
def _start_matched(state: State, plan: Plan, env: int, matching: Matching) -> bool:
    cluster = state.cluster
    start_plan(state, plan, False)
    arrivals_and_ends = 2 * cluster.arrived - cluster.active
    if plan.notes.solved == arrivals_and_ends or cluster.active == cluster.holding or not cluster.free_gpus:
        return True
    started, left_out = MOST_MATCHED, False
    while started == MOST_MATCHED:
        started, left_out = _start_shortest(state, plan, env, matching)
    # Gangs that were matched to the same free GPUs are matched again in the next round.
    if not (started > 0 and left_out):
        plan.notes.solved = arrivals_and_ends
    return True


@rule
def _start_shortest(state: State, plan: Plan, env: int, matching: Matching) -> tuple[int, bool]:
    """Returns how many start, and whether one that should have found no room."""
    ranked, places, count = matching.ranked[env], matching.places[env], 0
    waiters = matching.waiters[env, : _list_waiters(state, plan, ranked, matching.waiters[env])]
    for gpu_type in range(state.config.types):
        count = _add_gpus(state, plan, gpu_type, ranked, waiters, places, count)
    match(waiters, places, count)
    started, left_out = 0, False
    for waiter in waiters:
        if waiter.starts_on == NOBODY:
            continue
        if can_start(state, plan, waiter.job, waiter.starts_on):
            start(state, plan, waiter.job, waiter.starts_on)
            started += 1
        else:
            left_out = True
    return started, left_out


@rule
def _list_waiters(state: State, plan: Plan, ranked: Table, waiters: Table) -> int:
    """The jobs that need least GPU time, in that order. Returns how many."""
    count = 0
    for index in plan.active[: plan.notes.active]:
        job = state.jobs[index]
        if plan.targets[index].workers == 0:
            best = _best_speed(state, job)
            gpu_time = _work(job, best) / best * max(asked_gpus(state, job), 1)
            count = _rank(ranked[:MOST_MATCHED], count, gpu_time, index)
    for place in range(count):
        waiter, job = waiters[place], state.jobs[ranked[place].job]
        waiter.job, waiter.gpus = ranked[place].job, max(asked_gpus(state, job), 1)
        work = _work(job, _best_speed(state, job))
        for gpu_type in range(state.config.types):
            speed = asked_speed(state, job, gpu_type)
            waiter.time[gpu_type] = work / speed if speed > 0 else math.inf
            waiter.ready[gpu_type] = math.inf
    return count


@rule
def _add_gpus(
    state: State, plan: Plan, gpu_type: int, ranked: Table, waiters: Table, places: Table, count: int
) -> int:
    """A type's GPUs, as they come free. Returns how many places there are now."""
    running = 0
    for index in plan.active[: plan.notes.active]:
        job, target = state.jobs[index], plan.targets[index]
        if target.workers and target.type == gpu_type and profile_of(state, job).gpus:
            running = _rank(ranked, running, _time_left(state, job, target), index)
    before, free, delay = 0, plan.room[gpu_type], 0.0
    for place in range(running + 1):
        for _ in range(before, min(free, len(waiters))):
            count = add_gpu(places, count, gpu_type, delay)
        for waiter in waiters:
            if before < waiter.gpus <= free:
                waiter.ready[gpu_type] = delay
        if place < running:
            ending = ranked[place].job
            freed = plan.targets[ending].workers * profile_of(state, state.jobs[ending]).gpus
            before, free, delay = free, free + freed, ranked[place].key
    return count


@rule
def _rank(ranked: Table, count: int, key: float, job: int) -> int:
    """Insert in order, after its equals. A full list drops its last. Returns the list's new length."""
    if count == len(ranked) and key >= ranked[count - 1].key:
        return count
    at = min(count, len(ranked) - 1)
    while at > 0 and ranked[at - 1].key > key:
        ranked[at].key, ranked[at].job = ranked[at - 1].key, ranked[at - 1].job
        at -= 1
    ranked[at].key, ranked[at].job = key, job
    return min(count + 1, len(ranked))


@rule
def _best_speed(state: State, job: Record) -> float:
    best = 0.0
    for gpu_type in range(state.config.types):
        best = max(best, asked_speed(state, job, gpu_type))
    return best


@rule
def _work(job: Record, best_speed: float) -> float:
    return float(job.left if job.known else UNKNOWN_MS * best_speed)


@rule
def _time_left(state: State, job: Record, size: Record) -> float:
    """Nobody knows that a job will be stopped early. One that starts in this round has no speed yet."""
    if not job.known:
        return float(UNKNOWN_MS)
    speed = job.speed or shape_of(state, profile_of(state, job), size.type, size.workers, size.servers).speed
    return float(max(job.resumed - state.cluster.now, 0) + max(work_left(state, job) / speed, 1))
