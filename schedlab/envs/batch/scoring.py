"""The objective as it accrues, in either rule set. Waiting is charged as it passes."""

from typing import NamedTuple

from schedlab.envs.arrays import FINISHED
from schedlab.envs.batch import accounting
from schedlab.envs.batch.state import SLOWDOWN, SLOWDOWN_FLOOR_S, WAIT, Queueing
from schedlab.envs.engine.jit import rule

NEVER = 2**62


class Totals(NamedTuple):
    """What a reward may read. Means are over all the episode's jobs, and grow while jobs wait."""

    objective: float
    elapsed: float
    slowdown: float
    """The mean bounded slowdown."""
    wait_s: float
    """The mean wait."""
    utilisation: float
    """The share of the processors' time that jobs have used."""
    max_wait_s: float
    """The longest wait."""


@rule
def totals(state: Queueing) -> Totals:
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
def begin(state: Queueing) -> None:
    machine = state.machine
    machine.began = machine.now = state.table[state.turn.first].submit
    accounting.clear(state)
    machine.running = machine.longest_wait = 0
    machine.slowdown_rate = machine.slowdown_sum = machine.wait_sum = machine.work_done = 0.0
    machine.queue_wait = 0.0


@rule
def paced(state: Queueing, logged: int) -> int:
    """When what the log has at that time happens in this episode."""
    return int(state.machine.began + int((logged - state.machine.began) / state.turn.load))


@rule
def next_arrival(state: Queueing) -> int:
    machine, turn = state.machine, state.turn
    return (
        paced(state, state.table[turn.first + machine.arrived].submit)
        if machine.arrived < turn.length
        else NEVER
    )


@rule
def next_end(state: Queueing) -> int:
    return int(state.ends[state.machine.running - 1].time) if state.machine.running > 0 else NEVER


@rule
def pass_time(state: Queueing, time: int) -> None:
    machine = state.machine
    passed = float(time - machine.now)
    machine.slowdown_sum += machine.slowdown_rate * passed
    machine.wait_sum += machine.waiting * passed
    state.turn.delay_squares += (2 * machine.queue_wait + machine.waiting * passed) * passed
    machine.queue_wait += machine.waiting * passed
    machine.work_done += (state.config.processors - machine.free) * passed
    accounting.move_clock(state, time)


@rule
def arrive(state: Queueing) -> int:
    """The next job's index."""
    index: int = state.machine.arrived
    accounting.arrive(state)
    state.machine.slowdown_rate += 1 / max(state.jobs[index].runtime, SLOWDOWN_FLOOR_S)
    return index


@rule
def start(state: Queueing, index: int) -> None:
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


@rule
def complete(state: Queueing) -> int:
    """The index of the job that ends next."""
    state.machine.running -= 1
    index: int = state.ends[state.machine.running].job
    accounting.end(state, index)
    return index
