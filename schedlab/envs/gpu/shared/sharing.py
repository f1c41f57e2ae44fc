"""Workers on devices, and the accuracy that their jobs reach.

A worker keeps a GPU busy for a share of the time, so light ones lose little by sharing. Accuracy rises
quickly at first and then slowly, and counts as it stands at the job's deadline.
"""

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.shared.state import State

FULL_MEMORY = 100
# What each further job on a device costs all of them in switching.
SWITCHING = 0.08
# Each worker adds this share of what the first does, so a job is most efficient when it is smallest.
SCALING = 0.85


@rule
def pace(device: Record, more_load: float, more_jobs: int) -> float:
    switching = 1 + SWITCHING * (device.jobs + more_jobs - 1)
    return float(device.speed / (max(device.load + more_load, 1.0) * switching))


@rule
def speed_of(state: State, job: Record) -> float:
    """Workers wait for the slowest among them."""
    if job.workers == 0:
        return 0.0
    first = state.devices[job.devices[0]]
    slowest, spread = pace(first, 0.0, 0), 1.0
    for worker in range(1, job.workers):
        device = state.devices[job.devices[worker]]
        slowest = min(slowest, pace(device, 0.0, 0))
        spread = spread if device.node == first.node else state.config.spread_speed
    return float(slowest * spread * (1 + SCALING * (job.workers - 1)) / (1 + SCALING * (job.asked - 1)))


@rule
def is_among(index: int, indices: Table, count: int) -> bool:
    found = False
    for at in range(count):
        found = found or indices[at] == index
    return found


@rule
def can_take(state: State, index: int, job: Record) -> bool:
    device = state.devices[index]
    has_room = device.jobs < state.config.jobs_per_gpu and device.memory + job.memory <= FULL_MEMORY
    return bool(has_room and not is_among(index, job.devices, job.workers))


@rule
def add_worker(state: State, number: int, index: int) -> None:
    job, device = state.jobs[number], state.devices[index]
    job.devices[job.workers], device.residents[device.jobs] = index, number
    job.workers, device.jobs = job.workers + 1, device.jobs + 1
    state.cluster.workers += 1
    _add_up(state, device)


@rule
def remove_worker(state: State, number: int) -> None:
    """The one on its slowest device, and of those the latest."""
    job, devices, worst = state.jobs[number], state.devices, 0
    for worker in range(1, job.workers):
        if pace(devices[job.devices[worker]], 0.0, 0) <= pace(devices[job.devices[worst]], 0.0, 0):
            worst = worker
    device = state.devices[job.devices[worst]]
    job.workers, device.jobs = job.workers - 1, device.jobs - 1
    job.devices[worst] = job.devices[job.workers]
    for at in range(device.jobs):
        if device.residents[at] == number:
            device.residents[at] = device.residents[device.jobs]
    state.cluster.workers -= 1
    _add_up(state, device)


@rule
def _add_up(state: State, device: Record) -> None:
    device.load, device.memory = 0.0, 0
    for at in range(device.jobs):
        device.load += state.jobs[device.residents[at]].intensity
        device.memory += state.jobs[device.residents[at]].memory


@rule
def accuracy_at(job: Record, done: float) -> float:
    """In percent. It is about half of the best after a `half_life`, which is a share of the work."""
    share = min(done / job.work, 1.0)
    return float(job.best_accuracy * (1 + job.half_life) * share / (share + job.half_life))


@rule
def believed_work(job: Record) -> float:
    return float(job.guess if job.guess > 0 else job.work)


@rule
def learning(job: Record) -> float:
    """How fast its accuracy rises with work, as a share of how fast it did at first."""
    slowed = job.half_life / (job.done / believed_work(job) + job.half_life)
    return float(slowed * slowed)


@rule
def done_by(job: Record, now: int, later: int) -> float:
    """At its present speed, once it has restarted."""
    return float(job.done + job.speed * max(0, later - max(now, job.resumed)))


@rule
def note_deadline(job: Record, now: int, later: int) -> None:
    """Before the job's work is brought forward to `later`."""
    if now < job.deadline <= later:
        job.accuracy = accuracy_at(job, done_by(job, now, job.deadline))
