"""Conservative backfilling: every job gets a reservation on arrival, and none ever moves later.

The world asks only when a job could start, so the planner first catches up on the events since it
was last asked. Where the guard has overruled the plan, or a prediction has changed, it plans the whole
queue anew.
"""

from schedlab.agents.batch.plan import Plan, add_free, allocate, earliest_start, forget_before
from schedlab.agents.policy import CompiledPolicy
from schedlab.envs.batch.state import ARRIVED, NOBODY, STARTED, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import STOP, Kind


class Conservative(CompiledPolicy):
    """Conservative backfilling: a reservation for every job."""

    keeps_a_plan = True

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_choose, allocate(simulator.envs, simulator.length))


@rule
def _choose(state: State, env: int, plans: Plan) -> int:
    plan = Plan(plans.counts[env], plans.steps[env], plans.bookings[env], plans.planned[env])
    is_stale = plan.counts.resets != state.turn.resets or plan.counts.predictions != state.machine.revisions
    if is_stale or not _catch_up(state, plan):
        _plan_anew(state, plan)
    due, earliest = NOBODY, plan.counts.revisions + 1
    for job in plan.planned[: plan.counts.planned]:
        if plan.bookings[job].start == state.machine.now and plan.bookings[job].revision < earliest:
            due, earliest = job, plan.bookings[job].revision
    wanted = due if due != NOBODY and state.jobs[due].width <= state.machine.free else STOP
    for index in range(state.turn.choices):
        if state.legal[index] == wanted:
            return index
    return int(state.turn.choices - 1)


@rule
def _catch_up(state: State, plan: Plan) -> bool:
    """Follow the events since the last call. False if one of them broke the plan."""
    counts = plan.counts
    while counts.events < state.machine.events:
        event = state.events[counts.events]
        counts.events += 1
        job = state.jobs[event.job]
        if event.what == STARTED:
            if plan.bookings[event.job].start != job.start:
                return False
            counts.planned -= 1
            for position in range(counts.planned):
                if plan.planned[position] >= event.job:
                    plan.planned[position] = plan.planned[position + 1]
            continue
        time = job.submit if event.what == ARRIVED else job.start + job.runtime
        for waiting in plan.planned[: counts.planned]:
            if plan.bookings[waiting].start < time:
                return False
        forget_before(plan, time)
        if event.what == ARRIVED:
            _add(state, plan, event.job)
        else:
            add_free(plan, time, job.start + job.estimate, job.width)
            _compress(state, plan, time)
    return True


@rule
def _compress(state: State, plan: Plan, now: int) -> None:
    for index in plan.planned[: plan.counts.planned]:
        job, start = state.jobs[index], plan.bookings[index].start
        if start > now:
            add_free(plan, start, start + job.estimate, job.width)
            _book(state, plan, index)


@rule
def _plan_anew(state: State, plan: Plan) -> None:
    machine, counts = state.machine, plan.counts
    counts.resets, counts.events, counts.planned, counts.steps = state.turn.resets, machine.events, 0, 1
    counts.predictions = machine.revisions
    plan.steps[0].time, plan.steps[0].free = machine.now, state.config.processors
    for position in range(machine.holding):
        hold = state.holds[position]
        add_free(plan, machine.now, hold.time, -hold.width)
    for position in range(machine.waiting):
        _add(state, plan, state.queue[position].job)


@rule
def _add(state: State, plan: Plan, index: int) -> None:
    plan.planned[plan.counts.planned] = index
    plan.counts.planned += 1
    plan.bookings[index].start = NOBODY
    _book(state, plan, index)


@rule
def _book(state: State, plan: Plan, index: int) -> None:
    counts, job, booking = plan.counts, state.jobs[index], plan.bookings[index]
    start = earliest_start(plan, job.width, job.estimate)
    add_free(plan, start, start + job.estimate, -job.width)
    if start != booking.start:
        counts.revisions += 1
        booking.start, booking.revision = start, counts.revisions
