"""The federation world's dynamics.

As each job arrives, the policy sends it to a cluster, for good. Clusters share nothing else, so each runs
on by itself up to the next arrival. Jobs that end together, or as another arrives, all end first.
"""

from typing import Any, NamedTuple

from schedlab.envs.engine.jit import rule
from schedlab.envs.federation.balance import imbalance_between, imbalance_within, mean_utilisation
from schedlab.envs.federation.forecast import at_speed, enqueue, forecast_wait
from schedlab.envs.federation.scheduler import fits, release, start_jobs
from schedlab.envs.federation.state import NEVER, RESOURCES, State
from schedlab.envs.guesses import FIRST_GUESS_S, outlived


class Totals(NamedTuple):
    """What a reward may read. Times are means over all the episode's jobs, and the rest are as of now."""

    objective: float
    elapsed: float
    wait_s: float
    slowed_s: float
    """What the clusters' speeds add to the run times of the jobs sent so far."""
    utilisation: float
    imbalance_between: float
    imbalance_within: float


@rule
def totals(state: State) -> Totals:
    broker, waited, ran = state.broker, 0.0, 0.0
    for cluster in range(len(state.specs)):
        waited += state.sites[cluster].waited
        ran += state.sites[cluster].ran
    return Totals(
        (waited + ran) / broker.length,
        float(broker.now - broker.began),
        waited / broker.length,
        broker.slowed / broker.length,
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
    episode = state.turn
    broker = state.broker
    broker.first, broker.length, broker.load = episode.first, episode.length, episode.load
    broker.began = broker.now = state.table[episode.first].submit
    broker.sent, broker.latest, broker.slowed = 0, -1, 0.0
    broker.ended = broker.ended_s = 0
    for cluster in range(len(state.specs)):
        site = state.sites[cluster]
        site.now, site.next_end = broker.now, NEVER
        site.head = site.tail = site.running = site.start_in = 0
        site.waited = site.ran = 0.0
        for resource in range(RESOURCES):
            site.free[resource] = state.specs[cluster].capacity[resource]
            site.asked[resource], site.work[resource] = 0, 0.0
    _arrive(state)


@rule
def act(state: State, cluster: int) -> None:
    broker = state.broker
    _send(state, cluster)
    arrival = NEVER
    if broker.sent < broker.length:
        logged = state.table[broker.first + broker.sent].submit
        arrival = broker.began + int((logged - broker.began) / broker.load)
    for each in range(len(state.specs)):
        _run_until(state, each, arrival, each == cluster)
        broker.now = max(broker.now, state.sites[each].now)
    if arrival == NEVER:
        return
    _arrive(state)
    if state.turn.choices > 1:
        row = state.table[broker.first + broker.sent]
        for index in range(state.turn.choices):
            state.sites[state.legal[index]].start_in = forecast_wait(state, state.legal[index], row)


@rule
def _arrive(state: State) -> None:
    broker, count = state.broker, 0
    row = state.table[broker.first + broker.sent]
    broker.estimate = row.estimate
    if row.estimate == 0:
        broker.estimate = broker.ended_s // broker.ended if broker.ended else FIRST_GUESS_S
    for cluster in range(len(state.specs)):
        if fits(row.need, state.specs[cluster].capacity):
            state.legal[count] = cluster
            count += 1
    state.turn.choices = count


@rule
def _send(state: State, cluster: int) -> None:
    broker, site, spec = state.broker, state.sites[cluster], state.specs[cluster]
    row, job = state.table[broker.first + broker.sent], state.jobs[broker.sent]
    enqueue(site, state.queues[cluster], spec, broker.sent, row, broker.estimate)
    entry = state.queues[cluster, site.tail - 1]
    job.submit, job.cluster = broker.now, cluster
    for resource in range(RESOURCES):
        site.asked[resource] += entry.need[resource]
        site.work[resource] += float(entry.need[resource]) * entry.limit
    broker.slowed += entry.end - row.runtime
    broker.sent += 1
    broker.latest = cluster


@rule
def _run_until(state: State, cluster: int, time: int, has_changed: bool) -> None:
    site, spec = state.sites[cluster], state.specs[cluster]
    while True:
        if has_changed:
            start_jobs(site, state.queues[cluster], state.holds[cluster], spec.backfills)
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
        # The row for forecasts is free, and keeps the job while others move up.
        spare = state.holds[len(state.specs)]
        spare[0] = holds[site.running - 1]
        hold, position = spare[0], site.running - 1
        start = hold.end - at_speed(state.table[state.broker.first + hold.job].runtime, state.specs[cluster])
        limit = start + outlived(hold.limit - start)
        for resource in range(RESOURCES):
            site.work[resource] += float(hold.need[resource]) * (limit - hold.limit)
        hold.limit = limit
        while position > 0 and holds[position - 1].limit <= limit:
            holds[position] = holds[position - 1]
            position -= 1
        holds[position] = hold


@rule
def _pass_time(site: Any, spec: Any, time: int) -> None:
    passed = float(time - site.now)
    site.waited += (site.tail - site.head) * passed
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
        job, runtime = state.jobs[hold.job], state.table[state.broker.first + hold.job].runtime
        job.start, job.end = site.now - at_speed(runtime, state.specs[cluster]), site.now
        state.broker.ended += 1
        state.broker.ended_s += runtime
        release(site, hold)
        for resource in range(RESOURCES):
            site.asked[resource] -= hold.need[resource]
            site.work[resource] -= float(hold.need[resource]) * (hold.limit - site.now)
    site.running, site.next_end = kept, next_end
