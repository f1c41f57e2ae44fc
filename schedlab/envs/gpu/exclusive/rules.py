"""The gpu world's dynamics: events, and the rounds that they open. docs/worlds/gpu.md tells them in words."""

from typing import NamedTuple

from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive import jobs
from schedlab.envs.gpu.exclusive.grants import change_of, grant, lacks, list_grants, list_yields, needs, touch
from schedlab.envs.gpu.exclusive.guard import guard
from schedlab.envs.gpu.exclusive.jobs import profile_of, shape_of
from schedlab.envs.gpu.exclusive.placement import packable
from schedlab.envs.gpu.exclusive.state import GRANT_TURN, State
from schedlab.envs.gpu.state import NEVER, NOBODY
from schedlab.envs.kinds import STOP

# The shaped reward credits a grant at once with what it would achieve in this many seconds.
FORESIGHT_S = 1200
# What is assumed of a tenant until one of its jobs has ended.
UNKNOWN_RUN_S = 1000.0
WIDE_GANG = 4


class Totals(NamedTuple):
    objective: float
    elapsed: float
    job_seconds: float
    """The time that all jobs together have spent in the cluster."""
    finished: float
    """How many jobs have ended."""
    outlook: float
    """The part of the score's cost that no schedule could avoid: the work done, at each job's best speed."""
    speed_granted: float
    """What all decisions have added to the jobs' speeds, each as a share of its best."""


@rule
def totals(state: State) -> Totals:
    cluster, length = state.cluster, state.turn.length
    job_seconds = (cluster.job_time + cluster.active * cluster.now) / 1000
    outlook = (cluster.useful / 1000 + FORESIGHT_S * cluster.promised) / length
    finished = float(cluster.arrived - cluster.active)
    return Totals(job_seconds / length, cluster.now / 1000, job_seconds, finished, outlook, cluster.granted)


@rule
def shaped_reward(before: Totals, after: Totals) -> float:
    """Only the time that jobs lose is charged, and a grant is credited as it is made."""
    return after.outlook - after.objective + before.objective - before.outlook


@rule
def reset(state: State) -> None:
    cluster, config, tables = state.cluster, state.config, state.tables
    cluster.now = cluster.arrived = cluster.next_arrival = cluster.next_tick = cluster.ticks = 0
    cluster.rounds = cluster.active = cluster.eligible = cluster.holding = cluster.touched = 0
    cluster.stints = cluster.job_time = cluster.guarded = 0
    cluster.useful = cluster.efficiency = cluster.promised = cluster.granted = 0.0
    cluster.free_gpus, cluster.next_end, cluster.next_overdue = config.gpus, NEVER, NEVER
    for gpu_type in range(config.types + 1):
        state.stocks[gpu_type].free = _capacity(state, gpu_type)
    for tenant in state.tenants:
        tenant.gpus = tenant.finished = 0
        tenant.typical = tenant.last = UNKNOWN_RUN_S
    if config.placement_matters:
        for node in range(len(tables.node_sizes)):
            state.node_free[node] = tables.node_sizes[node]
        for gpu in range(config.gpus):
            state.gpu_owners[gpu] = NOBODY
    jobs.draw_jobs(state)
    while cluster.next_arrival == 0:
        jobs.arrive(state)
    open_round(state)
    list_grants(state, cluster.next_arrival < NEVER)


@rule
def act(state: State, candidate: int) -> None:
    cluster, stopped = state.cluster, candidate == STOP
    if not stopped:
        before, is_contested = cluster.promised, contest(state, candidate)
        cluster.granted += cluster.promised - before
        if is_contested:
            return
    # Stop is legal while anything else will happen, so every episode ends.
    while stopped or not list_grants(state, cluster.holding > 0 or cluster.next_arrival < NEVER):
        stopped = False
        close_round(state)
        _run_events(state)
        if cluster.active == 0:
            state.turn.choices = 0
            return
        open_round(state)
        guard(state)


@rule
def contest(state: State, candidate: int) -> bool:
    """Make the chosen grant if it fits. Tells whether somebody must yield first."""
    cluster = state.cluster
    if state.turn.answered == GRANT_TURN:
        cluster.chosen = candidate
    elif candidate != cluster.chosen:
        back = change_of(state, candidate)
        touch(state, back.job)
        jobs.resize(state, back.job, back.type, back.old_workers, back.old_servers)
    wanted = change_of(state, cluster.chosen)
    lacks_gpus, lacks_cpus = lacks(state, wanted)
    if not (lacks_gpus or lacks_cpus):
        grant(state, wanted)
        return False
    if state.turn.answered == GRANT_TURN or candidate != cluster.chosen:
        list_yields(state, wanted, lacks_gpus)
        return True
    gpus, cpus = needs(state, wanted)
    stock = state.stocks[wanted.type if lacks_gpus else state.config.types]
    stock.refused = min(stock.refused, gpus if lacks_gpus else cpus)
    return False


@rule
def _capacity(state: State, stock: int) -> int:
    return int(state.tables.types[stock].gpus if stock < state.config.types else state.config.cpus)


@rule
def _pass_ticks(state: State) -> None:
    cluster, round_time = state.cluster, state.config.round_time
    if round_time == 0:
        cluster.next_tick = NEVER
    elif cluster.next_tick <= cluster.now:
        passed = (cluster.now - cluster.next_tick) // round_time + 1
        cluster.ticks += passed
        cluster.next_tick += passed * round_time


@rule
def open_round(state: State) -> None:
    state.cluster.rounds += 1
    _pass_ticks(state)
    for index in state.holding[: state.cluster.holding]:
        jobs.catch_up(state, state.jobs[index])
    for stock in range(state.config.types + 1):
        state.stocks[stock].contestable, state.stocks[stock].refused = _capacity(state, stock), NEVER
    for gpu_type in range(state.config.types):
        room = packable(state, gpu_type, NOBODY) if state.config.placement_matters else NEVER
        state.stocks[gpu_type].packable = room


@rule
def close_round(state: State) -> None:
    """A job that ends the round as it began it has lost nothing."""
    cluster, is_stale = state.cluster, False
    for index in state.touched[: cluster.touched]:
        job = state.jobs[index]
        if job.held_workers and jobs.is_changed(job):
            if job.workers and job.type == job.held_type:
                job.resizes += 1
            else:
                job.preemptions += 1
            is_stale |= job.end == cluster.next_end
            jobs.end_stint(state, index)
            cluster.next_overdue = min(cluster.next_overdue, jobs.overdue_at(state, job))
    # Wide gangs are placed first.
    for least in (WIDE_GANG, 2, 0):
        for index in state.touched[: cluster.touched]:
            job = state.jobs[index]
            if job.workers and not job.held_workers and job.workers * profile_of(state, job).gpus >= least:
                jobs.begin_stint(state, index)
                cluster.next_end = min(cluster.next_end, job.end)
    if state.config.placement_matters:
        is_stale |= _repack(state)
    cluster.touched, cluster.promised = 0, cluster.efficiency
    if is_stale:
        _finish_due(state)


@rule
def _repack(state: State) -> bool:
    """Move the spread jobs that have room to run faster. Tells whether there were any."""
    moved = False
    for index in state.holding[: state.cluster.holding]:
        job = state.jobs[index]
        if job.spread and job.changed < state.cluster.now:
            profile = profile_of(state, job)
            is_slowed = job.speed < shape_of(state, profile, job.type, job.workers, job.servers).speed
            if is_slowed and job.workers * profile.gpus <= packable(state, job.type, index):
                jobs.end_stint(state, index)
                jobs.begin_stint(state, index)
                job.preemptions += 1
                moved = True
    return moved


@rule
def _run_events(state: State) -> None:
    """Up to the next round. Ends go before arrivals. An arrival at an empty cluster restarts the ticks."""
    cluster, is_due = state.cluster, False
    while not is_due and (cluster.active or cluster.next_arrival < NEVER):
        if cluster.active == 0:
            cluster.next_tick = cluster.next_arrival
        tick = cluster.next_tick if cluster.eligible or not state.config.react else NEVER
        time = min(cluster.next_arrival, cluster.next_end, tick)
        cluster.useful += cluster.efficiency * (time - cluster.now)
        cluster.now = time
        if cluster.next_end == time:
            _finish_due(state)
        while cluster.next_arrival == time:
            jobs.arrive(state)
        may_change = cluster.eligible > 0 or (cluster.holding > 0 and state.config.placement_matters)
        is_due = bool(may_change and (state.config.react or time == tick))
        if time == tick and not is_due:
            _pass_ticks(state)
    cluster.promised = cluster.efficiency


@rule
def _finish_due(state: State) -> None:
    """And find the next end."""
    cluster, due, earliest = state.cluster, 0, NEVER
    for index in state.holding[: cluster.holding]:
        end = state.jobs[index].end
        if end == cluster.now:
            state.touched[due] = index
            due += 1
        else:
            earliest = min(earliest, end)
    cluster.next_end = earliest
    for index in state.touched[:due]:
        jobs.finish(state, index)
