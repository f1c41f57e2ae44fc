"""A job's life: it arrives, runs in stints of one size while its loss falls, and ends."""

import math

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.gpu.exclusive.placement import place, vacate
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.gpu.exclusive.twins import goes_behind_a_twin
from schedlab.envs.gpu.state import NEVER, NOBODY, entry_and_gap, squared_loss

SECONDS = 0.001
# The weight of a tenant's latest run time in its typical one.
RECENCY = 0.1
# A job has converged when its loss falls this much in a second at its best speed: 0.01 an hour.
CONVERGED_SLOPE = 0.01 / 3600
# The time in which a job loses half of its excess loss lies between these shares of its whole training.
LEAST_HALF_LIFE, MOST_HALF_LIFE = 0.05, 0.3
NOISE = 0.01
CURVE_STREAM, FLOOR_STREAM, NOISE_STREAM = 3, 4, 5


@rule
def draw_jobs(state: State) -> None:
    entries, episode, offset = state.tables.entries, state.turn, 0
    for index in range(episode.length):
        number, gap = entry_and_gap(entries, episode, index)
        offset += gap
        job, entry = state.jobs[index], entries[number]
        job.entry, job.profile, job.tenant, job.asked = number, entry.profile, entry.tenant, entry.asked
        job.workers = job.servers = job.type = job.spread = job.held_workers = job.held_servers = 0
        job.held_type = job.granted_in = job.touched_in = job.ran = job.preemptions = job.resizes = 0
        job.submit = job.changed = job.resumed = int(offset / episode.load)
        job.start, job.end, job.known = NOBODY, NEVER, entry.known
        job.left = job.work = entry.work
        job.spared = entry.spared
        job.speed = job.service = 0.0
        job.is_guarded = job.is_settled = job.next_twin = 0


@rule
def profile_of(state: State, job: Record) -> Record:
    profile: Record = state.tables.profiles[np.uint32(job.profile)]
    return profile


@rule
def shape_of(state: State, profile: Record, gpu_type: int, workers: int, servers: int) -> Record:
    row = gpu_type * (profile.most_servers + 1) + servers
    shape: Record = state.tables.shapes[np.uint64(profile.first + row * (profile.most_workers + 1) + workers)]
    return shape


@rule
def gang_speed(state: State, job: Record, gpu_type: int) -> float:
    """What a rigid job has on the type, or can count on there."""
    if job.held_workers and job.held_type == gpu_type:
        return float(job.speed)
    profile = profile_of(state, job)
    shape = shape_of(state, profile, gpu_type, 1, 0)
    is_packed = profile.gpus <= max(state.stocks[gpu_type].packable, 1)
    return float(shape.speed if is_packed else shape.spread_speed)


@rule
def cpus_for(profile: Record, workers: int, servers: int) -> int:
    return int(workers * profile.worker_cpus + servers * profile.server_cpus)


@rule
def least_servers(profile: Record) -> int:
    return 1 if profile.most_servers else 0


@rule
def overdue_at(state: State, job: Record) -> int:
    """For a job that waits, if it goes on waiting."""
    return int(job.submit + time_run(state, job) + state.config.guard)


@rule
def work_left(state: State, job: Record) -> float:
    return float(job.left - job.speed * max(state.cluster.now - job.resumed, 0))


@rule
def time_run(state: State, job: Record) -> int:
    return int(job.ran + (state.cluster.now - job.changed if job.held_workers else 0))


@rule
def seconds_left(state: State, job: Record) -> float:
    """At its best speed."""
    return float(work_left(state, job) * profile_of(state, job).per_best * SECONDS)


@rule
def catch_up(state: State, job: Record) -> None:
    """Time stands still in a round, so its many decisions share these."""
    job.remaining_s = seconds_left(state, job) if job.known else 0.0
    job.ran_s = time_run(state, job) * SECONDS


@rule
def service(state: State, job: Record) -> float:
    """GPUs times the milliseconds for which it has held them."""
    return float(
        job.service + job.held_workers * profile_of(state, job).gpus * (state.cluster.now - job.changed)
    )


@rule
def insert(ordered: Table, count: int, job: int) -> int:
    """Returns the list's new length."""
    at = np.uint64(count)
    while at > 0 and ordered[at - np.uint64(1)] > job:
        ordered[at] = ordered[at - np.uint64(1)]
        at -= np.uint64(1)
    ordered[at] = job
    return count + 1


@rule
def remove(ordered: Table, count: int, job: int) -> int:
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[middle] < job else (low, middle)
    tail = ordered[low:count]
    for at in range(len(tail) - 1):
        tail[at] = tail[at + 1]
    return count - 1


@rule
def stays_eligible(profile: Record) -> bool:
    """Whether a running job can still be offered anything: more tasks, or another type of GPU."""
    return bool(profile.elastic or profile.types & (profile.types - 1))


@rule
def arrive(state: State) -> None:
    cluster = state.cluster
    catch_up(state, state.jobs[cluster.arrived])
    cluster.active += 1
    if not goes_behind_a_twin(state, cluster.arrived):
        cluster.eligible = insert(state.eligible, cluster.eligible, cluster.arrived)
    cluster.arrived += 1
    cluster.job_time -= cluster.now
    cluster.next_overdue = min(cluster.next_overdue, cluster.now + state.config.guard)
    is_last = cluster.arrived >= state.turn.length
    cluster.next_arrival = NEVER if is_last else state.jobs[cluster.arrived].submit


@rule
def resize(state: State, index: int, gpu_type: int, workers: int, servers: int) -> None:
    """Set aside that much for the job, in place of what it had."""
    cluster, job = state.cluster, state.jobs[index]
    profile = profile_of(state, job)
    gpus, added = workers * profile.gpus, (workers - job.workers) * profile.gpus
    state.stocks[job.type].free += gpus - added
    state.stocks[gpu_type].free -= gpus
    state.stocks[state.config.types].free -= cpus_for(profile, workers - job.workers, servers - job.servers)
    state.tenants[job.tenant].gpus += added
    cluster.free_gpus -= added
    before = shape_of(state, profile, job.type, job.workers, job.servers).speed
    cluster.promised += (
        shape_of(state, profile, gpu_type, workers, servers).speed - before
    ) * profile.per_best
    if workers and not job.workers:
        cluster.holding = insert(state.holding, cluster.holding, index)
        if job.next_twin:
            cluster.eligible, job.next_twin = insert(state.eligible, cluster.eligible, job.next_twin), 0
        if not stays_eligible(profile):
            cluster.eligible = remove(state.eligible, cluster.eligible, index)
    elif job.workers and not workers:
        cluster.holding = remove(state.holding, cluster.holding, index)
        if not stays_eligible(profile):
            cluster.eligible = insert(state.eligible, cluster.eligible, index)
    job.type, job.workers, job.servers = gpu_type, workers, servers
    job.is_settled = job.start != NOBODY and not is_changed(job)


@rule
def is_changed(job: Record) -> bool:
    moved = job.workers > 0 and job.type != job.held_type
    return bool(moved or job.workers != job.held_workers or job.servers != job.held_servers)


@rule
def end_stint(state: State, index: int) -> None:
    cluster, job = state.cluster, state.jobs[index]
    if cluster.stints < len(state.stints):
        stint = state.stints[cluster.stints]
        stint.start, stint.end, stint.job, stint.spread = job.changed, cluster.now, index, job.spread
        stint.workers, stint.servers, stint.type = job.held_workers, job.held_servers, job.held_type
    cluster.stints += 1
    if state.config.placement_matters:
        vacate(state, index, job.held_type)
    efficiency = job.speed * profile_of(state, job).per_best
    cluster.efficiency -= efficiency
    cluster.useful += efficiency * max(job.resumed - cluster.now, 0)
    job.left, job.service, job.ran = work_left(state, job), service(state, job), time_run(state, job)
    job.held_workers = job.held_servers = 0
    job.is_settled = job.workers == 0
    job.changed, job.speed, job.end = cluster.now, 0.0, NEVER


@rule
def begin_stint(state: State, index: int) -> None:
    """Every stint but a job's first begins with a restart."""
    cluster, job = state.cluster, state.jobs[index]
    profile = profile_of(state, job)
    job.spread = state.config.placement_matters and place(state, index, job.type, job.workers * profile.gpus)
    shape = shape_of(state, profile, job.type, job.workers, job.servers)
    job.speed = shape.spread_speed if job.spread else shape.speed
    job.held_workers, job.held_servers, job.held_type = job.workers, job.servers, job.type
    job.changed = job.resumed = cluster.now
    job.is_settled = 1
    if job.start == NOBODY:
        job.start = cluster.now
    else:
        job.resumed += state.config.restart
    # The margin keeps a rounding error from adding a tick.
    job.end = job.resumed + max(math.ceil(min((job.left - job.spared) / job.speed - 1e-4, NEVER / 4)), 1)
    cluster.efficiency += job.speed * profile.per_best
    cluster.useful -= job.speed * profile.per_best * (job.resumed - cluster.now)


@rule
def finish(state: State, index: int) -> None:
    cluster, job = state.cluster, state.jobs[index]
    end_stint(state, index)
    resize(state, index, job.type, 0, 0)
    cluster.eligible = remove(state.eligible, cluster.eligible, index)
    job.end = cluster.now
    cluster.active -= 1
    cluster.job_time += cluster.now
    cluster.guarded -= job.is_guarded
    state.turn.delay_squares += squared_loss(job, (job.work - job.spared) * profile_of(state, job).per_best)
    tenant = state.tenants[job.tenant]
    tenant.finished += 1
    tenant.last = job.ran / 1000
    tenant.typical *= math.pow(tenant.last / tenant.typical, max(RECENCY, 1 / tenant.finished))


@rule
def trained_seconds(state: State, job: Record) -> float:
    """Its work so far, as time at its best speed. It is rounded, or its last digits would tell the whole."""
    milliseconds: float = (job.work - work_left(state, job)) * profile_of(state, job).per_best
    return math.floor(milliseconds + 0.5) / 1000


@rule
def loss(state: State, job: Record) -> float:
    """It falls as 1 / (a x + b) + c. It is 0 for a job of unknown duration, which a curve would give away.

    A host's job is no entry of a workload, and has no curve either.
    """
    if not job.known or job.entry == NOBODY:
        return 0.0
    whole, trained = job.work * profile_of(state, job).per_best / 1000, trained_seconds(state, job)
    seed = int(job.entry)
    share = LEAST_HALF_LIFE + (MOST_HALF_LIFE - LEAST_HALF_LIFE) * uniform(seed, CURVE_STREAM, 0)
    excess = CONVERGED_SLOPE * (whole + share * whole) ** 2 / (trained + share * whole)
    error = NOISE * (2 * uniform(seed, NOISE_STREAM, int(trained)) - 1)
    return float(uniform(seed, FLOOR_STREAM, 0) + excess * (1 + error))
