"""The batch world's dynamics.

Events are handled one at a time, arrivals before completions, with a scheduling pass after each.
In a pass the policy picks waiting jobs. One that fits starts. The first that doesn't takes the
reservation, after which only jobs that can't delay it are legal. Stop ends the pass.
"""

from typing import NamedTuple

from schedlab.envs.arrays import FINISHED
from schedlab.envs.batch import accounting
from schedlab.envs.batch.state import ARRIVED, ENDED, NOBODY, SLOWDOWN, SLOWDOWN_FLOOR_S, STARTED, WAIT, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP

NEVER = 2**62


class Totals(NamedTuple):
    """What a reward may read. Means are over all the episode's jobs, and grow while jobs wait."""

    objective: float
    elapsed: float
    slowdown: float
    wait_s: float
    utilisation: float
    max_wait_s: float


@rule
def totals(state: State) -> Totals:
    machine, objective, jobs = state.machine, state.config.objective, state.turn.length
    elapsed = float(machine.now - machine.began)
    # A job's least slowdown, 1, is charged as the next job arrives. Charged at its start, it would teach a
    # learner that discounts to put starts off.
    least = machine.arrived - (state.turn.status != FINISHED)
    slowdown = (least + machine.slowdown_sum) / jobs
    wait = machine.wait_sum / jobs
    utilisation = machine.work_done / (state.config.processors * max(elapsed, 1.0))
    chosen = slowdown if objective == SLOWDOWN else wait if objective == WAIT else utilisation
    return Totals(chosen, elapsed, slowdown, wait, utilisation, float(machine.longest_wait))


@rule
def reset(state: State) -> None:
    machine = state.machine
    machine.began = machine.now = state.table[state.turn.first].submit
    accounting.clear(state)
    machine.narrowest = state.config.processors
    machine.running = machine.events = machine.longest_wait = 0
    machine.slowdown_rate = machine.slowdown_sum = machine.wait_sum = machine.work_done = 0.0
    machine.queue_wait = 0.0
    machine.reserved = NOBODY
    _arrive(state)
    _offer(state)


@rule
def act(state: State, job: int) -> None:
    while True:
        if job != STOP:
            _pick(state, job)
        elif _something_is_due(state):
            _next_event(state)
        else:
            return
        if _oldest_is_overdue(state):
            job = state.queue[0].job
        elif _offer(state):
            return
        else:
            job = STOP


@rule
def _oldest_is_overdue(state: State) -> bool:
    machine, guard_s = state.machine, state.config.guard_s
    if guard_s == 0 or machine.waiting == 0 or machine.reserved != NOBODY:
        return False
    return bool(machine.now - state.jobs[state.queue[0].job].submit >= guard_s)


@rule
def _offer(state: State) -> bool:
    """List the legal candidates, unless no job could start: then no choice would change anything."""
    machine, queue, legal = state.machine, state.queue, state.legal
    free, extra, until_shadow = machine.free, machine.extra, machine.shadow - machine.now
    if machine.waiting == 0 or free < machine.narrowest:
        return False
    count, narrowest = 0, state.config.processors
    everyone = machine.reserved == NOBODY
    # Without branches, which the processor would mispredict.
    for position in range(machine.waiting):
        job = queue[position]
        legal[count] = job.job
        count += everyone | ((job.width <= free) & ((job.estimate <= until_shadow) | (job.width <= extra)))
        narrowest = min(narrowest, job.width)
    machine.narrowest = narrowest
    if count == 0 or free < narrowest:
        return False
    if _something_is_due(state):
        legal[count] = STOP
        count += 1
    state.turn.choices = count
    return True


@rule
def _something_is_due(state: State) -> bool:
    return bool(state.machine.arrived < state.turn.length or state.machine.running > 0)


@rule
def _pick(state: State, index: int) -> None:
    machine, job = state.machine, state.jobs[index]
    if job.width > machine.free:
        _reserve(state, index)
        return
    if machine.reserved != NOBODY and machine.now + job.estimate > machine.shadow:
        machine.extra -= job.width
    _start(state, index)


@rule
def _reserve(state: State, index: int) -> None:
    machine, width = state.machine, state.jobs[index].width
    free, shadow = machine.free, machine.now
    for position in range(machine.holding - 1, -1, -1):
        hold = state.holds[position]
        if free >= width and hold.time > shadow:
            break
        free += hold.width
        shadow = hold.time
    machine.reserved, machine.shadow, machine.extra = index, shadow, free - width


@rule
def _start(state: State, index: int) -> None:
    machine, job = state.machine, state.jobs[index]
    accounting.start(state, index)
    accounting.insert(state.ends, machine.running, machine.now + job.runtime, index, job.width)
    machine.running += 1

    wait, floored = machine.now - job.submit, max(job.runtime, SLOWDOWN_FLOOR_S)
    # The job's wait has been charged as it passed, which is too much for a job shorter than the floor.
    machine.slowdown_sum -= min(wait, floored - job.runtime) / floored
    machine.slowdown_rate = machine.slowdown_rate - 1 / floored if machine.waiting else 0.0
    machine.queue_wait -= wait
    machine.longest_wait = max(machine.longest_wait, wait)
    _log(state, STARTED, index)


@rule
def _next_event(state: State) -> None:
    machine, turn = state.machine, state.turn
    machine.reserved, arrival = NOBODY, NEVER
    if machine.arrived < turn.length:
        logged = state.table[turn.first + machine.arrived].submit
        arrival = machine.began + int((logged - machine.began) / turn.load)
    end = state.ends[machine.running - 1].time if machine.running > 0 else NEVER
    _pass_time(state, min(arrival, end))
    if arrival <= end:
        _arrive(state)
    else:
        _complete(state)


@rule
def _pass_time(state: State, time: int) -> None:
    machine = state.machine
    passed = float(time - machine.now)
    machine.slowdown_sum += machine.slowdown_rate * passed
    machine.wait_sum += machine.waiting * passed
    state.turn.delay_squares += (2 * machine.queue_wait + machine.waiting * passed) * passed
    machine.queue_wait += machine.waiting * passed
    machine.work_done += (state.config.processors - machine.free) * passed
    accounting.move_clock(state, time)


@rule
def _arrive(state: State) -> None:
    machine = state.machine
    index = machine.arrived
    accounting.arrive(state)
    machine.narrowest = min(machine.narrowest, state.jobs[index].width)
    machine.slowdown_rate += 1 / max(state.jobs[index].runtime, SLOWDOWN_FLOOR_S)
    _log(state, ARRIVED, index)


@rule
def _complete(state: State) -> None:
    state.machine.running -= 1
    index = state.ends[state.machine.running].job
    accounting.end(state, index)
    _log(state, ENDED, index)


@rule
def _log(state: State, what: int, index: int) -> None:
    event = state.events[state.machine.events]
    event.what, event.job = what, index
    state.machine.events += 1
