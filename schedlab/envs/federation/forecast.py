"""How long a job would wait in a cluster, if every job ran to its estimate and no other came."""

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.scheduler import add, can_backfill, fits, reserve, start_jobs
from schedlab.envs.federation.state import RESOURCES, State

# Playing a queue out takes time in the square of its length, so behind more jobs the backlog stands in.
LONGEST_PLAYED_QUEUE = 100


@rule
def at_speed(seconds: int, spec: Record) -> int:
    return int((1000 * seconds + spec.speed - 1) // spec.speed)


@rule
def enqueue(site: Record, queue: Table, spec: Record, job: int, row: Record, estimate: int) -> None:
    entry = queue[site.tail]
    entry.job, entry.limit, entry.end = job, at_speed(estimate, spec), at_speed(row.runtime, spec)
    for resource in range(RESOURCES):
        entry.need[resource] = row.need[resource]
    site.tail += 1


@rule
def backlog(site: Record, spec: Record) -> float:
    """The seconds that its busiest resource needs for the work at hand, by the estimates."""
    seconds = 0.0
    for resource in range(RESOURCES):
        seconds = max(seconds, site.work[resource] * spec.per_unit[resource])
    return seconds


@rule
def forecast_waits(state: State) -> None:
    """For the job that is being sent, in each cluster that is a candidate."""
    row = state.table[state.turn.first + state.broker.sent]
    for cluster in state.legal[: state.turn.choices]:
        state.sites[cluster].start_in = _wait(state, cluster, row)


@rule
def _wait(state: State, cluster: int, row: Record) -> int:
    site, spec, holds = state.sites[cluster], state.specs[cluster], state.holds[cluster]
    if site.head == site.tail:
        if fits(row.need, site.free):
            return 0
        reserve(site, holds, row.need)
        return int(site.shadow - site.now)
    if spec.backfills and fits(row.need, site.free):
        reserve(site, holds, state.queues[cluster, site.head].need)
        if can_backfill(site, row.need, at_speed(state.broker.estimate, spec)):
            return 0
    if site.tail - site.head > LONGEST_PLAYED_QUEUE:
        return max(1, int(backlog(site, spec)))
    return _played_out(state, cluster, row)


@rule
def _played_out(state: State, cluster: int, row: Record) -> int:
    """The cluster's own scheduler works through a copy of it, in which jobs end at their limits."""
    real, spec, spare, job = state.sites[cluster], state.specs[cluster], len(state.specs), state.broker.sent
    state.sites[spare] = real
    site, queue, holds = state.sites[spare], state.queues[spare], state.holds[spare]
    site.head, site.tail = 0, real.tail - real.head
    for position in range(site.tail):
        queue[position] = state.queues[cluster, real.head + position]
    for position in range(site.running):
        holds[position] = state.holds[cluster, position]
    enqueue(site, queue, spec, job, row, state.broker.estimate)
    while site.head < site.tail and queue[site.tail - 1].job == job:
        site.now = holds[site.running - 1].limit
        while site.running > 0 and holds[site.running - 1].limit == site.now:
            site.running -= 1
            add(site.free, holds[site.running].need, 1)
        start_jobs(site, queue, holds, spec.backfills)
    return int(site.now - real.now)
