"""What a policy sees in the gpu world. A speed is a share of the highest that the job can have."""

from typing import Annotated, NamedTuple

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive import jobs
from schedlab.envs.gpu.exclusive.grants import PAIR, TAKEN_BACK, WHOLE, Change, change_of, lacks, needs
from schedlab.envs.gpu.exclusive.jobs import SECONDS, gang_speed, loss, profile_of, shape_of, trained_seconds
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.kinds import Feature, Kind

# The part of its gain that a rigid job's slope keeps, however good the other types are.
LEAST_EDGE = 0.01
# A grant's `speed`, `gain`, `slope` and `forgone`.
Speeds = tuple[float, float, float, float]


class Grant(NamedTuple):
    """Something that a job could get, or has got and could lose."""

    fits: Annotated[float, Feature("flag", 1, "whether it needs nobody to yield")]
    starts: Annotated[float, Feature("flag", 1, "whether the job has nothing without it")]
    running: Annotated[float, Feature("flag", 1, "whether the job was running when the round began")]
    restarts: Annotated[float, Feature("flag", 1, "whether it would cost the job a restart")]
    more_workers: Annotated[float, Feature("workers", 1, "those it adds: 0 in a move, negative in a release")]
    more_servers: Annotated[float, Feature("servers", 1, "the parameter servers that it adds")]
    gpus: Annotated[float, Feature("GPUs", 1, "those that the job then has")]
    speed: Annotated[float, Feature("of its best", 0.3, "the job's speed with it")]
    gain: Annotated[float, Feature("of its best", 0.02, "the change in that speed")]
    slope: Annotated[
        float,
        Feature(
            "of its best", 0.005, "the most gain a GPU, by growing through it or over any other free type"
        ),
    ]
    forgone: Annotated[
        float, Feature("of its best", 0.005, "the fall in the highest speed that the job can grow to")
    ]
    remaining: Annotated[float, Feature("s", 60, "the job's work left, at its best speed; 0 if unknown")]
    ran: Annotated[float, Feature("s", 60, "how long the job has held anything")]
    share: Annotated[
        float, Feature("of cluster", 0.001, "its dominant share of GPUs and CPUs, without the grant")
    ]
    free_of_type: Annotated[float, Feature("of type", 0.05, "the free GPUs of the grant's type")]
    tenant_typical: Annotated[float, Feature("s", 60, "the geometric mean of its tenant's recent run times")]
    tenant_last: Annotated[float, Feature("s", 60, "the last of those")]
    tenant_share: Annotated[float, Feature("of cluster", 0.1, "the GPUs that its tenant then has")]
    rigid: Annotated[float, Feature("flag", None, "whether the job has only one size")]
    asked_for: Annotated[
        float, Feature("flag", None, "whether it starts the job, or adds a pair up to the size asked")
    ]
    workers: Annotated[float, Feature("workers", None, "those that the job then has; a rigid gang is one")]
    servers: Annotated[float, Feature("servers", None, "the same")]
    more_gpus: Annotated[float, Feature("GPUs", None, "those that it takes")]
    more_cpus: Annotated[float, Feature("CPUs", None, "the same")]
    service: Annotated[float, Feature("GPU s", None, "what the job has had so far")]
    since_change: Annotated[float, Feature("s", None, "time since the job arrived, started or stopped")]
    age: Annotated[float, Feature("s", None, "time since the job arrived")]
    order: Annotated[float, Feature("jobs", None, "jobs that arrived before it")]
    trained: Annotated[float, Feature("s", None, "the job's work done, at its best speed")]
    loss: Annotated[float, Feature("loss", None, "its last reading; 0 if the duration is unknown")]
    gpu_type: Annotated[float, Feature("index", None, "in the order of the cluster's file")]
    tenant: Annotated[float, Feature("index", None, "in the order of the trace")]


class Cluster(NamedTuple):
    free_gpus: Annotated[float, Feature("of cluster", 0.05, "those that no job has been given")]
    free_cpus: Annotated[float, Feature("of cluster", 0.05, "the same")]
    crowding: Annotated[float, Feature("jobs", 0.1, "unfinished jobs for each GPU")]
    waiting: Annotated[float, Feature("jobs", 1, "those that have been given nothing")]
    first_waiting: Annotated[
        float, Feature("jobs", None, "the `order` of the earliest; infinite if none waits")
    ]
    gpus: Annotated[float, Feature("GPUs", None, "the cluster's size")]
    cpus: Annotated[float, Feature("CPUs", None, "the same")]


class Future(NamedTuple):
    remaining: float
    """Seconds at the job's best speed."""


@rule
def describe_offer(state: State, candidate: int) -> Grant:
    """No offer is taken back, and most aren't whole. The masks let the compiler drop the code for those."""
    if candidate & WHOLE:
        return describe_grant(state, candidate & ~TAKEN_BACK)
    return describe_grant(state, candidate & ~(TAKEN_BACK | WHOLE))


@rule
def describe_grant(state: State, candidate: int) -> Grant:
    change, config, now = change_of(state, candidate), state.config, state.cluster.now
    job = state.jobs[np.uint64(change.job)]
    profile, tenant = profile_of(state, job), state.tenants[np.uint32(job.tenant)]
    more_workers, more_servers = change.workers - change.old_workers, change.servers - change.old_servers
    gpus, cpus = needs(state, change)
    old = shape_of(state, profile, change.type, change.old_workers, change.old_servers)
    if profile.elastic:
        speed, gain, slope, forgone = _growth(state, profile, old, change, candidate)
    else:
        speed, gain, slope, forgone = _gang(state, job, profile, change)
    lacks_gpus, lacks_cpus = lacks(state, change)
    was_paired = change.old_servers == min(change.old_workers, profile.most_servers)
    is_pair = was_paired and more_workers == 1 and change.servers == min(change.workers, profile.most_servers)
    is_new = candidate & TAKEN_BACK == 0
    # Numba takes no branch inside a call with this many arguments.
    return Grant(
        1.0 * (not is_new & (lacks_gpus | lacks_cpus)),
        1.0 * (change.old_workers == 0),
        1.0 * (job.held_workers > 0),
        float(np.int16(job.is_settled * is_new)),
        float(np.int32(more_workers)),
        float(np.int32(more_servers)),
        float(np.int32(change.workers * profile.gpus)),
        speed,
        gain,
        slope,
        forgone,
        job.remaining_s,
        job.ran_s,
        old.share,
        state.stocks[np.uint64(change.type)].free / state.tables.types[np.uint64(change.type)].gpus,
        tenant.typical,
        tenant.last,
        (tenant.gpus + is_new * more_workers * profile.gpus) * config.per_gpu,
        1.0 - profile.elastic,
        1.0 * (is_pair & (change.workers <= job.asked)),
        float(change.workers),
        float(change.servers),
        float(gpus),
        float(cpus),
        jobs.service(state, job) * SECONDS,
        (now - job.changed) * SECONDS,
        (now - job.submit) * SECONDS,
        float(change.job),
        trained_seconds(state, job),
        loss(state, job),
        float(change.type),
        float(job.tenant),
    )


@rule
def _growth(state: State, profile: Record, old: Record, change: Change, candidate: int) -> Speeds:
    """An elastic job's."""
    new = shape_of(state, profile, change.type, change.workers, change.servers)
    gain = (new.speed - old.speed) * profile.per_best
    gpus = abs(change.workers - change.old_workers) * profile.gpus
    slope = gain / max(gpus, 1) if candidate & WHOLE else old.slope[np.uint64((candidate & PAIR) - 1)]
    return new.speed * profile.per_best, gain, float(slope), old.reach - new.reach


@rule
def _gang(state: State, job: Record, profile: Record, change: Change) -> Speeds:
    """A rigid job's."""
    speed, elsewhere = gang_speed(state, job, change.type) * profile.per_best, 0.0
    old = job.speed * profile.per_best if change.old_workers else 0.0
    for other in range(state.config.types):
        if other != change.type and state.stocks[other].free >= profile.gpus:
            elsewhere = max(elsewhere, gang_speed(state, job, other) * profile.per_best)
    edge = max(speed - max(old, elsewhere), LEAST_EDGE * (speed - old))
    return speed, speed - old, edge / max(profile.gpus, 1), (old if change.old_workers else 1.0) - speed


@rule
def survey_cluster(state: State) -> Cluster:
    cluster, config = state.cluster, state.config
    waiting, first_waiting = cluster.active - cluster.holding, np.inf
    for place in range(cluster.eligible if waiting else 0):
        if state.jobs[state.eligible[place]].workers == 0:
            first_waiting = float(state.eligible[place])
            break
    return Cluster(
        cluster.free_gpus * config.per_gpu,
        state.stocks[config.types].free * config.per_cpu,
        cluster.active * config.per_gpu,
        float(waiting),
        first_waiting,
        float(config.gpus),
        float(config.cpus),
    )


@rule
def foresee(state: State, candidate: int) -> Future:
    job = state.jobs[np.uint64(change_of(state, candidate).job)]
    return Future(jobs.seconds_left(state, job))


def is_idle(cluster: Cluster) -> bool:
    return cluster.free_gpus >= 0.5 and cluster.waiting > 0


PICK_GRANT = Kind("grant", Grant, Cluster, describe_offer, survey_cluster, foresee=foresee, is_idle=is_idle)
PICK_YIELD = Kind(
    "yield", Grant, Cluster, describe_grant, survey_cluster, foresee=foresee, follow_up=True, contest=True
)
