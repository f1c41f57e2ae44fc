"""Gavel's max-min fairness: a linear program picks each job's share of time on each type of GPU."""

from typing import NamedTuple

import numpy as np

from schedlab.agents.gpu import planner
from schedlab.agents.gpu.planner import (
    TICK_WITHOUT_ROUNDS_MS,
    Demands,
    Plan,
    Planner,
    Replan,
    can_start,
    has_several_types,
    start,
)
from schedlab.envs.arrays import Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.world import World

# For a job on a type: its share, and the time that its shares have promised and that it got.
ACCOUNT = record(share="f8", owed="f8", received="f8")
# Among the allocations with the highest minimum, this weight picks one with a high sum.
SURPLUS_WEIGHT = 1e-3


class Accounting(NamedTuple):
    accounts: Table
    fastest_types: Table
    demands: Demands


class Gavel(Planner[Accounting]):
    """Max-min fair throughput over the types of GPU, by a linear program, in turns of a tuned length."""

    def suits(self, world: World) -> bool:
        return has_several_types(world)

    def planning(self, simulator: Simulator) -> tuple[Replan[Accounting], Accounting]:
        demands = Demands.of(simulator.batch.tables)
        accounts = np.zeros((simulator.envs, simulator.length, demands.speeds.shape[1]), ACCOUNT)
        return _by_priority, Accounting(accounts, demands.fastest_types, demands)

    def help(self, state: State, active: np.ndarray, env: int, own: Accounting) -> None:
        entries = state.jobs["entry"][active]
        own.accounts["share"][env, active] = fair_shares(
            own.demands.speeds[entries],
            own.demands.gpus[entries],
            state.tables.entries["weight"][entries],
            state.tables.types["gpus"],
        )


def fair_shares(
    speeds: np.ndarray, gpus: np.ndarray, weights: np.ndarray, capacity: np.ndarray
) -> np.ndarray:
    """[jobs, types]. It maximises the least of GPUs * speed / (weight * speed on an equal share)."""
    from scipy import sparse  # It is slow to import, and most runs solve nothing.
    from scipy.optimize import LinearConstraint, milp

    jobs, types = speeds.shape
    favourites = np.eye(types)[speeds.argmax(1)]
    if (gpus @ favourites <= capacity).all():
        return np.asarray(favourites)
    relative = speeds / (speeds @ capacity / capacity.sum())[:, None]
    values = relative * (np.maximum(gpus, 1) / weights * weights.min())[:, None]
    # The variables are the shares, then the least value. Each share is in three rows.
    job, gpu_type = np.indices(speeds.shape).reshape(2, -1)
    places = np.stack([job, jobs + job, 2 * jobs + gpu_type], 1).ravel()
    factors = np.stack([-values.ravel(), np.ones(speeds.size), gpus[job]], 1).ravel()
    starts = np.append(np.arange(0, len(places) + 1, 3), len(places) + jobs)
    matrix = sparse.csc_array((np.append(factors, np.ones(jobs)), np.append(places, np.arange(jobs)), starts))
    limits = np.concatenate([np.zeros(jobs), np.ones(jobs), capacity])
    costs = np.append(-SURPLUS_WEIGHT / jobs * relative.ravel(), -1)
    # Without integer variables this is HiGHS's simplex, at half the overhead of `linprog`.
    solution = milp(costs, constraints=LinearConstraint(matrix, ub=limits), options={"presolve": False})
    return np.asarray(solution.x[:-1].reshape(speeds.shape).round(9) * (speeds > 0))


@rule
def _by_priority(state: State, plan: Plan, env: int, accounting: Accounting) -> bool:
    """One type after another, for the jobs that got least of what they were promised."""
    cluster, notes, accounts = state.cluster, plan.notes, accounting.accounts[env]
    quantum = planner.quantum_now(state, plan)
    afresh = quantum != notes.quantum
    for index in plan.active[: notes.active]:
        job = state.jobs[index]
        for gpu_type in range(state.config.types):
            account = accounts[index, gpu_type]
            if index >= notes.seen:
                account.share = account.owed = account.received = 0.0
            else:
                account.owed += account.share * (cluster.now - notes.time)
                if job.held_workers and job.held_type == gpu_type:
                    account.received += cluster.now - notes.time
    notes.seen, notes.time = cluster.arrived, cluster.now
    arrivals_and_ends = 2 * cluster.arrived - cluster.active
    if afresh and notes.solved != arrivals_and_ends:
        if notes.helped != cluster.rounds:
            return False
        notes.solved = arrivals_and_ends
    notes.quantum = quantum
    planner.start_plan(state, plan, afresh)
    # What the jobs with a share of a type leave of it goes to those without.
    for floor in (0.0, -1.0):
        for gpu_type in accounting.fastest_types:
            _fill(state, plan, accounts, gpu_type, floor)
    return True


@rule
def _fill(state: State, plan: Plan, accounts: Table, gpu_type: int, floor: float) -> None:
    half_turn = plan.knobs.quantum * (state.config.round_time or TICK_WITHOUT_ROUNDS_MS) / 2
    while True:
        best, highest = -1, floor
        for index in plan.active[: plan.notes.active]:
            account = accounts[index, gpu_type]
            promised = account.owed + account.share * half_turn if account.share > 0 else 0.0
            priority = promised / (account.received + half_turn)
            if priority > highest and can_start(state, plan, index, gpu_type):
                best, highest = int(index), priority
        if best < 0:
            return
        start(state, plan, best, gpu_type)
