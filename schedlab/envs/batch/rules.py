"""The batch world's dynamics.

Events are handled one at a time, arrivals before completions, with a scheduling pass after each.
In a pass the policy picks waiting jobs. One that fits starts. The first that doesn't takes the
reservation, after which only jobs that can't delay it are legal. Stop ends the pass.

In a deep queue, only the first of a row of jobs with equal features is a candidate. A score would tie them,
and ties go to the first.
"""

from schedlab.envs.batch import accounting, scoring
from schedlab.envs.batch.state import ARRIVED, ENDED, NOBODY, STARTED, State
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP


@rule
def reset(state: State) -> None:
    machine = state.machine
    scoring.begin(state)
    machine.narrowest, machine.events, machine.reserved = state.config.processors, 0, NOBODY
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
    for position in range(machine.entries):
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
    scoring.start(state, index)
    _log(state, STARTED, index)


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
def _next_event(state: State) -> None:
    state.machine.reserved = NOBODY
    arrival, end = scoring.next_arrival(state), scoring.next_end(state)
    scoring.pass_time(state, min(arrival, end))
    if arrival <= end:
        _arrive(state)
    else:
        _log(state, ENDED, scoring.complete(state))


@rule
def _arrive(state: State) -> None:
    index = scoring.arrive(state)
    state.machine.narrowest = min(state.machine.narrowest, state.jobs[index].width)
    if state.machine.waiting > state.config.deep:
        was_deep = state.machine.waiting - 1 > state.config.deep
        accounting.fold(state, state.machine.entries - 2 if was_deep else 0)
    _log(state, ARRIVED, index)


@rule
def _log(state: State, what: int, index: int) -> None:
    event = state.events[state.machine.events]
    event.what, event.job = what, index
    state.machine.events += 1
