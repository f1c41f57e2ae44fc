"""What a policy sees in the federation world, and the balance that rewards see. No true run time is read."""

from typing import Annotated, NamedTuple

from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.scheduler import at_speed, backlog
from schedlab.envs.federation.state import CPUS, GPUS, MEMORY, RESOURCES, State
from schedlab.envs.kinds import Feature, Kind


class Cluster(NamedTuple):
    """A cluster that is large enough for the job. A share without a resource is that of the scarcest one."""

    start_in: Annotated[float, Feature("s", 60, "the forecast of the job's wait here")]
    duration: Annotated[float, Feature("s", 60, "the job's estimate at this cluster's speed")]
    finish_in: Annotated[float, Feature("s", 60, "the sum of those two")]
    speed: Annotated[float, Feature("times", 0.1, "how fast it runs jobs")]
    size: Annotated[float, Feature("of all", 0.05, "its CPUs")]
    share: Annotated[float, Feature("of cluster", 0.02, "what the job asks for")]
    cpus_used: Annotated[float, Feature("of cluster", 0.2, "what running jobs hold")]
    memory_used: Annotated[float, Feature("of cluster", 0.2, "the same")]
    gpus_used: Annotated[float, Feature("of cluster", 0.2, "the same")]
    has_gpus: Annotated[float, Feature("flag", 1, "whether it has any that jobs could use")]
    load: Annotated[float, Feature("of cluster", 0.2, "what running and waiting jobs ask for")]
    load_with: Annotated[float, Feature("of cluster", 0.2, "that with the job, among the resources it needs")]
    backlog: Annotated[float, Feature("s", 300, "estimated work at hand, in whole-cluster time")]
    waiting: Annotated[float, Feature("jobs", 1, "its queue's length")]
    turn: Annotated[float, Feature("clusters", None, "how far it is listed after the one chosen last")]


class Job(NamedTuple):
    """The job to send, and the federation as a whole."""

    estimate: Annotated[float, Feature("s", 60, "the user's limit on its run time, at a speed of 1")]
    cpus: Annotated[float, Feature("of all", 0.002, "what it asks for")]
    memory: Annotated[float, Feature("of all", 0.002, "the same")]
    gpus: Annotated[float, Feature("of all", 0.01, "the same")]
    all_load: Annotated[float, Feature("of all", 0.2, "what running and waiting jobs ask for")]
    all_waiting: Annotated[float, Feature("jobs", 1, "the queues' lengths together")]


@rule
def describe(state: State, cluster: int) -> Cluster:
    broker, site, spec = state.broker, state.sites[cluster], state.specs[cluster]
    row = state.table[state.turn.first + broker.sent]
    share = load = load_with = 0.0
    for resource in range(RESOURCES):
        per_unit, need = spec.per_unit[resource], row.need[resource]
        share, load = max(share, need * per_unit), max(load, site.asked[resource] * per_unit)
        if need > 0:
            load_with = max(load_with, (site.asked[resource] + need) * per_unit)
    duration = float(at_speed(broker.estimate, spec))
    return Cluster(
        float(site.start_in),
        duration,
        site.start_in + duration,
        spec.speed / 1000,
        spec.capacity[CPUS] * spec.per_federal_unit[CPUS],
        share,
        in_use(state, cluster, CPUS),
        in_use(state, cluster, MEMORY),
        in_use(state, cluster, GPUS),
        1.0 if spec.capacity[GPUS] > 0 else 0.0,
        load,
        load_with,
        backlog(site, spec),
        float(site.waiting),
        float((cluster - broker.latest - 1) % len(state.specs)),
    )


@rule
def survey(state: State) -> Job:
    row, per_unit = state.table[state.turn.first + state.broker.sent], state.specs[0].per_federal_unit
    load, waiting = 0.0, 0
    for resource in range(RESOURCES):
        asked = 0
        for cluster in range(len(state.specs)):
            asked += state.sites[cluster].asked[resource]
        load = max(load, asked * per_unit[resource])
    for cluster in range(len(state.specs)):
        waiting += state.sites[cluster].waiting
    return Job(
        float(state.broker.estimate),
        row.need[CPUS] * per_unit[CPUS],
        row.need[MEMORY] * per_unit[MEMORY],
        row.need[GPUS] * per_unit[GPUS],
        load,
        float(waiting),
    )


PICK_CLUSTER = Kind("cluster", Cluster, Job, describe, survey)


@rule
def in_use(state: State, cluster: int, resource: int) -> float:
    """The share of a cluster's resource that running jobs hold, or 0 where it has none."""
    spec = state.specs[cluster]
    return float((spec.capacity[resource] - state.sites[cluster].free[resource]) * spec.per_unit[resource])


@rule
def utilisation(state: State, cluster: int) -> float:
    total = 0.0
    for resource in range(RESOURCES):
        total += in_use(state, cluster, resource)
    return float(total / state.specs[cluster].resources)


@rule
def mean_utilisation(state: State) -> float:
    total = 0.0
    for cluster in range(len(state.specs)):
        total += utilisation(state, cluster)
    return total / len(state.specs)


@rule
def imbalance_between(state: State) -> float:
    """The mean difference in utilisation between two clusters."""
    clusters, total = len(state.specs), 0.0
    for one in range(clusters):
        for other in range(one):
            total += abs(utilisation(state, one) - utilisation(state, other))
    return total / max(1, clusters * (clusters - 1) // 2)


@rule
def imbalance_within(state: State) -> float:
    """The mean difference in use between two resources of a cluster, averaged over the clusters."""
    total = 0.0
    for cluster in range(len(state.specs)):
        spec, gaps = state.specs[cluster], 0.0
        for one in range(RESOURCES):
            for other in range(one):
                if spec.capacity[one] > 0 and spec.capacity[other] > 0:
                    gaps += abs(in_use(state, cluster, one) - in_use(state, cluster, other))
        total += gaps / max(1, spec.resources * (spec.resources - 1) // 2)
    return total / len(state.specs)
