"""What a scheduler keeps track of: the queue, when running jobs should end, and the users' histories.

None of it decides anything, so it serves other simulators as well as this world's rules.
"""

from schedlab.envs.arrays import Record, Table
from schedlab.envs.batch import history, okcm, predictors
from schedlab.envs.batch.state import ALIKE, ESTIMATE, NOBODY, OKCM, USER, Queueing
from schedlab.envs.engine.jit import rule


@rule
def clear(state: Queueing) -> None:
    machine = state.machine
    machine.free = state.config.processors
    machine.arrived = machine.waiting = machine.holding = machine.groups = machine.revisions = 0
    machine.entries, machine.waiting_work = 0, 0.0
    okcm.forget(state.model)


@rule
def arrive(state: Queueing) -> None:
    """The table's next job joins the queue."""
    machine = state.machine
    index = machine.arrived
    job, row = state.jobs[index], state.table[state.turn.first + index]
    job.submit, job.limit, job.width, job.runtime = machine.now, row.estimate, row.width, row.runtime
    job.start, job.corrections, job.is_guessed = NOBODY, 0, row.estimate == 0
    history.note_arrival(state, index)
    job.estimate = predictors.predict(state, index)
    queued = state.queue[machine.entries]
    queued.job, queued.width, queued.estimate, queued.count = index, job.width, job.estimate, 1
    machine.entries += 1
    machine.waiting += 1
    machine.arrived += 1
    machine.waiting_work += float(job.width) * job.estimate


@rule
def fold(state: Queueing, first: int) -> None:
    """From that entry on, join neighbours whose features are equal, and will stay so while they wait."""
    queue, last = state.queue, first
    for position in range(first + 1, state.machine.entries):
        ahead, entry = queue[last], queue[position]
        if ahead.job + ahead.count == entry.job and _are_twins(state.jobs[ahead.job], state.jobs[entry.job]):
            ahead.count += entry.count
        else:
            last += 1
            queue[last] = entry
    state.machine.entries = last + 1


@rule
def _are_twins(one: Record, other: Record) -> bool:
    return bool(
        one.group[ALIKE] == other.group[ALIKE]
        and one.submit == other.submit
        and one.since_previous_submit == other.since_previous_submit
    )


@rule
def start(state: Queueing, index: int) -> None:
    machine, job = state.machine, state.jobs[index]
    job.start = machine.now
    machine.free -= job.width
    leave_queue(state, index)
    insert(state.holds, machine.holding, machine.now + job.estimate, index, job.width)
    machine.holding += 1
    history.note_start(state, job)


@rule
def leave_queue(state: Queueing, index: int) -> None:
    machine, job = state.machine, state.jobs[index]
    position = _position(state.queue, machine.entries, index)
    entry = state.queue[position]
    if entry.count == 1:
        _remove(state.queue, machine.entries, position)
        machine.entries -= 1
    else:
        entry.job, entry.count = index + 1, entry.count - 1
        state.jobs[index + 1].limit, state.jobs[index + 1].estimate = job.limit, job.estimate
        if state.config.predictor != ESTIMATE:
            state.forecasts[index + 1] = state.forecasts[index]
    machine.waiting -= 1
    machine.waiting_work -= float(job.width) * job.estimate
    for grouping in range(2):
        state.groups[job.group[grouping]].waiting -= 1


@rule
def move_clock(state: Queueing, time: int) -> None:
    """A job that ends as expected is free before its completion is handled. Others are given longer."""
    machine = state.machine
    machine.now = time
    while machine.holding > 0 and state.holds[machine.holding - 1].time <= time:
        machine.holding -= 1
        index = state.holds[machine.holding].job
        job = state.jobs[index]
        if job.runtime <= job.estimate:
            machine.free += job.width
        else:
            job.estimate = predictors.correct(state, index)
            insert(state.holds, machine.holding, job.start + job.estimate, index, job.width)
            machine.holding += 1
            machine.revisions += 1


@rule
def end(state: Queueing, index: int) -> None:
    machine, job = state.machine, state.jobs[index]
    if machine.now < job.start + job.estimate:
        machine.free += job.width
        _remove(state.holds, machine.holding, _position(state.holds, machine.holding, index))
        machine.holding -= 1
    history.note_end(state, job)
    if state.config.predictor == OKCM:
        okcm.learn(state, index)
    if state.config.predictor != ESTIMATE or job.is_guessed:
        _predict_again(state, job.group[USER])


@rule
def _predict_again(state: Queueing, user: int) -> None:
    machine = state.machine
    if state.groups[user].waiting == 0:
        return
    for position in range(machine.entries):
        queued = state.queue[position]
        job = state.jobs[queued.job]
        if job.group[USER] == user:
            job.estimate = predictors.predict(state, queued.job)
            machine.waiting_work += float(job.width) * (job.estimate - queued.estimate) * queued.count
            machine.revisions += job.estimate != queued.estimate
            queued.estimate = job.estimate


@rule
def insert(due: Table, count: int, time: int, job: int, width: int) -> None:
    """Of jobs due at the same time, the one that started first stays nearest the end."""
    while count > 0 and due[count - 1].time <= time:
        due[count] = due[count - 1]
        count -= 1
    due[count].time, due[count].job, due[count].width = time, job, width


@rule
def _position(entries: Table, count: int, job: int) -> int:
    position = count - 1
    while entries[position].job != job:
        position -= 1
    return position


@rule
def _remove(entries: Table, count: int, position: int) -> None:
    later = entries[position:count]
    for at in range(len(later) - 1):
        later[at] = later[at + 1]
