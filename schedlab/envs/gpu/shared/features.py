"""What a policy sees in the `shared` scenario. A job's remaining time is an estimate, with an error."""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.shared.sharing import FULL_MEMORY, is_among, learning, pace, speed_of
from schedlab.envs.gpu.shared.state import GROW, LIFT, SHRINK, STEP_BITS, State
from schedlab.envs.gpu.state import NOBODY
from schedlab.envs.kinds import Feature, Kind

NO_WAITING_S = 1e7


class Step(NamedTuple):
    starts: Annotated[float, Feature("flag", 1, "whether it gives a waiting job its first worker")]
    grows: Annotated[float, Feature("flag", 1, "whether it adds a further one")]
    shrinks: Annotated[float, Feature("flag", 1, "whether it takes the slowest one")]
    lifts: Annotated[float, Feature("flag", 1, "whether it takes them all, to suspend the job or to move it")]
    workers: Annotated[float, Feature("workers", 1, "the job's now")]
    asked: Annotated[float, Feature("workers", 1, "what it asks for, and the most that it takes")]
    remaining: Annotated[float, Feature("s", 3600, "estimated, alone and at that size")]
    service: Annotated[float, Feature("GPU s", 3600, "what it has held")]
    age: Annotated[float, Feature("s", 3600, "since it arrived")]
    to_deadline: Annotated[float, Feature("s", 3600, "0 once that has passed")]
    learning: Annotated[float, Feature("ratio", 0.1, "how fast its accuracy rises, against its first rate")]
    intensity: Annotated[float, Feature("of a GPU", 0.5, "how busy a worker keeps one")]
    speed: Annotated[float, Feature("ratio", 0.5, "against its speed alone, at the size asked for")]
    crowding: Annotated[float, Feature("of a GPU", 0.5, "the others' intensity on its most crowded device")]
    rivals_learning: Annotated[float, Feature("ratio", 0.1, "the highest `learning` of a job beside it")]
    was_grown: Annotated[float, Feature("flag", 1, "whether this round has given it a worker")]
    was_cut: Annotated[float, Feature("flag", 1, "whether this round has taken one")]
    preemptions: Annotated[float, Feature("times", 1, "how often it has been suspended or moved")]
    order: Annotated[float, Feature("", None, "its place among the episode's arrivals")]


class Pool(NamedTuple):
    idle: Annotated[float, Feature("GPUs", 2, "those with no job")]
    single: Annotated[float, Feature("GPUs", 4, "those with one, and a slot for another")]
    open: Annotated[float, Feature("GPUs", 4, "all that have a slot")]
    least_load: Annotated[float, Feature("of a GPU", 0.5, "the lowest intensity on one of those")]
    waiting: Annotated[float, Feature("jobs", 2, "those without a worker")]
    shortest_waiting: Annotated[float, Feature("s", 3600, "the least `remaining` among them; 10⁷ for none")]
    longest_wait: Annotated[float, Feature("s", 3600, "the highest `age` among them")]
    first_waiting: Annotated[float, Feature("", None, "the lowest `order` among them; -1 for none")]


class Device(NamedTuple):
    load: Annotated[float, Feature("of a GPU", 0.5, "its jobs' intensities")]
    jobs: Annotated[float, Feature("jobs", 1, "those on it")]
    memory_left: Annotated[float, Feature("of a GPU", 0.5, "with this worker")]
    pace: Annotated[float, Feature("ratio", 0.5, "what it would give each of them, with this worker")]
    harm: Annotated[float, Feature("ratio", 0.2, "the pace that its jobs would lose, added up")]
    contention: Annotated[float, Feature("s", 3600, "their intensities, times how long they would overlap")]
    learning: Annotated[float, Feature("ratio", 0.1, "their `learning`, added up")]
    beside: Annotated[float, Feature("flag", 1, "whether the job's first worker is on its node")]
    node_idle: Annotated[float, Feature("GPUs", 1, "those of its node that have no job")]
    was_here: Annotated[float, Feature("flag", 1, "whether the job had it when the round began")]


class Worker(NamedTuple):
    workers: Annotated[float, Feature("workers", 1, "the job's now")]
    asked: Annotated[float, Feature("workers", 1, "what it asks for")]
    remaining: Annotated[float, Feature("s", 3600, "estimated, alone and at that size")]
    intensity: Annotated[float, Feature("of a GPU", 0.5, "how busy a worker keeps one")]


@rule
def _remaining(job: Record) -> float:
    """The longer that a job of unknown length has run, the longer it is likely to go on."""
    return float((job.guess + job.done if job.guess > 0 else job.error * (job.work - job.done)) / 1000)


@rule
def describe_step(state: State, candidate: int) -> Step:
    number, step, cluster = candidate >> STEP_BITS, candidate & (1 << STEP_BITS) - 1, state.cluster
    job, crowding, rivals = state.jobs[number], 0.0, 0.0
    for worker in range(job.workers):
        device = state.devices[job.devices[worker]]
        crowding = max(crowding, device.load - job.intensity)
        for at in range(device.jobs):
            if device.residents[at] != number:
                rivals = max(rivals, learning(state.jobs[device.residents[at]]))
    return Step(
        1.0 if step == GROW and job.workers == 0 else 0.0,
        1.0 if step == GROW and job.workers > 0 else 0.0,
        1.0 if step == SHRINK else 0.0,
        1.0 if step == LIFT else 0.0,
        float(job.workers),
        float(job.asked),
        _remaining(job),
        (job.service + job.held_workers * (cluster.now - job.since)) / 1000,
        (cluster.now - job.submit) / 1000,
        max(0, job.deadline - cluster.now) * state.config.deadlines / 1000,
        learning(job),
        job.intensity,
        speed_of(state, job),
        crowding,
        rivals,
        1.0 if job.grown_in == cluster.rounds else 0.0,
        1.0 if job.cut_in == cluster.rounds else 0.0,
        float(job.preemptions),
        float(number),
    )


@rule
def survey_pool(state: State) -> Pool:
    idle = single = have_slots = waiting = 0
    least, shortest, first = float(state.config.jobs_per_gpu), NO_WAITING_S, NOBODY
    for index in range(len(state.devices)):
        device = state.devices[index]
        if device.jobs < state.config.jobs_per_gpu:
            idle, single = idle + (1 if device.jobs == 0 else 0), single + (1 if device.jobs == 1 else 0)
            have_slots, least = have_slots + 1, min(least, device.load)
    for number in state.active[: state.cluster.active]:
        if state.jobs[number].workers == 0:
            waiting, shortest = waiting + 1, min(shortest, _remaining(state.jobs[number]))
            first = int(number) if first == NOBODY else first
    age = (state.cluster.now - state.jobs[first].submit) / 1000 if waiting else 0.0
    return Pool(
        float(idle), float(single), float(have_slots), least, float(waiting), shortest, age, float(first)
    )


@rule
def describe_device(state: State, index: int) -> Device:
    job, device = state.jobs[state.cluster.chosen], state.devices[index]
    contention = rising = 0.0
    for at in range(device.jobs):
        other = state.jobs[device.residents[at]]
        contention += other.intensity * min(_remaining(other), _remaining(job))
        rising += learning(other)
    idle = 0
    for other_index in range(device.node, device.node_end):
        idle += 1 if state.devices[other_index].jobs == 0 else 0
    shared = pace(device, job.intensity, 1)
    return Device(
        device.load,
        float(device.jobs),
        1 - (device.memory + job.memory) / FULL_MEMORY,
        shared,
        device.jobs * (pace(device, 0.0, 0) - shared),
        contention,
        rising,
        1.0 if job.workers > 0 and state.devices[job.devices[0]].node == device.node else 0.0,
        float(idle),
        1.0 if is_among(index, job.held, job.held_workers) else 0.0,
    )


@rule
def survey_worker(state: State) -> Worker:
    job = state.jobs[state.cluster.chosen]
    return Worker(float(job.workers), float(job.asked), _remaining(job), job.intensity)


def is_idle(pool: Pool) -> bool:
    """One GPU is enough for any job to start."""
    return pool.idle > 0 and pool.waiting > 0


PICK_STEP = Kind("step", Step, Pool, describe_step, survey_pool, is_idle=is_idle)
PICK_DEVICE = Kind("device", Device, Worker, describe_device, survey_worker, follow_up=True)
