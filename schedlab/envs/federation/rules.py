"""The federation world's dynamics.

As each job arrives, the policy sends it to a cluster, for good. Clusters share nothing else, so each runs
on by itself up to the next arrival. Jobs that end together, or as another arrives, all end first.
"""

from typing import NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.federation.features import imbalance_between, imbalance_within, mean_utilisation
from schedlab.envs.federation.forecast import forecast_waits
from schedlab.envs.federation.scheduler import add, at_speed, enqueue, fits, hold_until, schedule
from schedlab.envs.federation.state import NEVER, RESOURCES, State
from schedlab.envs.guesses import FIRST_GUESS_S, outlived
from schedlab.envs.rules import offer


class Totals(NamedTuple):
    """What a reward may read. Times are means over all the episode's jobs, and the rest are as of now."""

    objective: float
    elapsed: float
    wait_s: float
    """The mean wait."""
    slowed_s: float
    """What the clusters' speeds add to the run times of the jobs sent so far."""
    utilisation: float
    """The mean of the clusters'."""
    imbalance_between: float
    """As the measure."""
    imbalance_within: float
    """As the measure."""


@rule
def totals(state: State) -> Totals:
    broker, jobs, waited, ran = state.broker, state.turn.length, 0.0, 0.0
    for cluster in range(len(state.specs)):
        waited += state.sites[cluster].waited
        ran += state.sites[cluster].ran
    return Totals(
        (waited + ran) / jobs,
        float(broker.now - broker.began),
        waited / jobs,
        broker.slowed / jobs,
        mean_utilisation(state),
        imbalance_between(state),
        imbalance_within(state),
    )


@rule
def shaped_reward(before: Totals, after: Totals) -> float:
    """A cluster's speed is charged as a job is sent, and the run time that no choice changes is left out."""
    return before.wait_s + before.slowed_s - after.wait_s - after.slowed_s


@rule
def reset(state: State) -> None:
    broker = state.broker
    broker.began = broker.now = state.table[state.turn.first].submit
    broker.sent, broker.latest, broker.slowed = 0, -1, 0.0
    broker.ended = broker.ended_s = 0
    for cluster in range(len(state.specs)):
        site = state.sites[cluster]
        site.now, site.next_end, site.guard = broker.now, NEVER, state.specs[cluster].guard
        site.head = site.tail = site.waiting = site.running = site.passes = site.start_in = 0
        site.waited = site.ran = 0.0
        for resource in range(RESOURCES):
            site.free[resource] = state.specs[cluster].capacity[resource]
            site.asked[resource], site.work[resource] = 0, 0.0
    _arrive(state)


@rule
def act(state: State, cluster: int) -> None:
    broker, turn = state.broker, state.turn
    _prefetch(state)
    _send(state, cluster)
    arrival = NEVER
    if broker.sent < turn.length:
        logged = state.table[turn.first + broker.sent].submit
        arrival = broker.began + int((logged - broker.began) / turn.load)
    for each in range(len(state.specs)):
        _run_until(state, each, arrival, each == cluster)
        broker.now = max(broker.now, state.sites[each].now)
    if arrival != NEVER:
        _arrive(state)
        if turn.choices > 1:
            forecast_waits(state)


@rule
def _prefetch(state: State) -> None:
    """A step reads a little of many tables, and would wait for each in turn."""
    prefetch(state.jobs, state.broker.sent + 2, 0)
    prefetch(state.table, state.turn.first + state.broker.sent + 2, 0)
    for cluster in range(len(state.specs)):
        site = state.sites[cluster]
        if site.waiting > 0:
            prefetch(state.queues[cluster], site.head, 0)
            prefetch(state.queues[cluster], site.tail - 1, 0)
            for row in range(0, 16, 2):
                prefetch(state.holds[cluster], row, 0)
                prefetch(state.future_holds[cluster], row, 0)
                prefetch(state.future_queues[cluster], row, 0)
                prefetch(state.openings[cluster], row // 2, 0)


@rule
def _arrive(state: State) -> None:
    broker = state.broker
    row = state.table[state.turn.first + broker.sent]
    broker.estimate = row.estimate
    if row.estimate == 0:
        broker.estimate = broker.ended_s // broker.ended if broker.ended else FIRST_GUESS_S
    for cluster in range(len(state.specs)):
        if fits(row.need, state.specs[cluster].capacity) and not _has_overdue(state, cluster):
            offer(state, cluster)
    for cluster in range(0 if state.turn.choices else len(state.specs)):
        if fits(row.need, state.specs[cluster].capacity):
            offer(state, cluster)


@rule
def _has_overdue(state: State, cluster: int) -> bool:
    site = state.sites[cluster]
    if site.waiting == 0:
        return False
    return bool(site.now - state.jobs[state.queues[cluster, site.head].first].submit >= site.guard)


@rule
def _send(state: State, cluster: int) -> None:
    broker, spec = state.broker, state.specs[cluster]
    row, job = state.table[state.turn.first + broker.sent], state.jobs[broker.sent]
    job.submit, job.run, job.cluster = broker.now, at_speed(row.runtime, spec), cluster
    job.start = job.end = NEVER
    enqueue(state, cluster, broker.sent, row.need, at_speed(broker.estimate, spec))
    broker.slowed += job.run - row.runtime
    broker.sent += 1
    broker.latest = cluster


@rule
def _run_until(state: State, cluster: int, time: int, has_changed: bool) -> None:
    site, spec = state.sites[cluster], state.specs[cluster]
    while True:
        if has_changed:
            schedule(state, cluster, spec.backfills)
            site.passes = 0
        if site.running == 0 or site.next_end > time:
            break
        _pass_time(site, spec, site.next_end)
        _complete(state, cluster)
        _extend_guesses(state, cluster)
        has_changed = True
    if time != NEVER:
        _pass_time(site, spec, time)
        _extend_guesses(state, cluster)


@rule
def _extend_guesses(state: State, cluster: int) -> None:
    site, holds = state.sites[cluster], state.holds[cluster]
    while site.running > 0 and holds[site.running - 1].limit <= site.now:
        index, old_limit = holds[site.running - 1].job, holds[site.running - 1].limit
        job, need = state.jobs[index], state.table[state.turn.first + index].need
        limit = job.start + outlived(old_limit - job.start)
        add(site.work, need, float(limit - old_limit))
        hold = holds[hold_until(holds, site.running - 1, need, limit)]
        hold.job, hold.end, site.passes = index, job.end, 0


@rule
def _pass_time(site: Record, spec: Record, time: int) -> None:
    passed = float(time - site.now)
    site.waited += site.waiting * passed
    site.ran += site.running * passed
    for resource in range(RESOURCES):
        site.work[resource] -= (spec.capacity[resource] - site.free[resource]) * passed
    site.now = time


@rule
def _complete(state: State, cluster: int) -> None:
    site, holds, kept, next_end = state.sites[cluster], state.holds[cluster], 0, NEVER
    for position in range(site.running):
        hold = holds[position]
        if hold.end > site.now:
            next_end = min(next_end, hold.end)
            if kept < position:
                holds[kept] = hold
            kept += 1
            continue
        job, runtime = state.jobs[hold.job], state.table[state.turn.first + hold.job].runtime
        wait = float(job.start - job.submit)
        state.turn.delay_squares += wait * wait
        state.broker.ended += 1
        state.broker.ended_s += runtime
        add(site.free, hold.need, 1)
        add(site.asked, hold.need, -1)
        add(site.work, hold.need, float(site.now - hold.limit))
    site.running, site.next_end = kept, next_end
