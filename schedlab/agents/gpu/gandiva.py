"""Gandiva_fair: tenants take turns in proportion to their tickets, and trade slow GPUs for fast ones.

Under `gandiva-fair`, the tenant that gains most from fast GPUs buys them at the next highest gain. What a
tenant can't use goes to the others.
"""

import math
from typing import NamedTuple

import numpy as np

from schedlab.agents.gpu import planner
from schedlab.agents.gpu.planner import (
    Demands,
    Plan,
    Planner,
    Replan,
    asked_gpus,
    asked_speed,
    can_start,
    start,
)
from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.jobs import service
from schedlab.envs.gpu.exclusive.state import State

TENANT = record(demand="f8", least_pass="f8", is_left_waiting="i8")
# A tenant on one type. `credit` is the GPU-turns that it is owed, and `speed` its jobs' mean.
HOLDING = record(entitled="f8", speed="f8", credit="f8", planned="f8")


class Market(NamedTuple):
    tenants: Table
    holdings: Table
    head_starts: Table
    """By job: what its pass is above its attained service."""
    fastest_types: Table
    trades: bool


class GandivaFair(Planner[Market]):
    """Equal shares for tenants, in turns of a tuned length. They trade slow GPUs for fast ones."""

    trades = True

    def planning(self, simulator: Simulator) -> tuple[Replan[Market], Market]:
        tables, envs = simulator.batch.tables, simulator.envs
        tenants = tables.entries["tenant"].max() + 1
        return _by_stride, Market(
            np.zeros((envs, tenants), TENANT),
            np.zeros((envs, tenants, len(tables.types)), HOLDING),
            np.zeros((envs, simulator.length)),
            Demands.of(tables).fastest_types,
            self.trades,
        )


@rule
def trade(tenants: Table, holdings: Table, fast: int, slow: int) -> None:
    """The tenant that gains most from `fast` buys it from the one that gains least, and so on inwards.

    The price is the next highest gain, or midway between the last two. A seller sells no more than its jobs
    can use the proceeds of.
    """
    for _ in range(2 * len(tenants)):
        buyer = seller = -1
        highest, second, lowest = 0.0, 0.0, math.inf
        for tenant in range(len(tenants)):
            own = holdings[tenant]
            if tenants[tenant].demand == 0 or own[slow].speed == 0:
                continue
            gain = own[fast].speed / own[slow].speed
            if own[slow].entitled > 1e-9 and own[fast].entitled < tenants[tenant].demand - 1e-9:
                second = max(second, min(gain, highest))
                if gain > highest:
                    buyer, highest = tenant, gain
            if own[fast].entitled > 1e-9 and gain < lowest and _unmet(tenants[tenant], own) > 1e-9:
                seller, lowest = tenant, gain
        if buyer < 0 or seller < 0 or highest <= lowest:
            return
        price = second if lowest < second < highest else (highest + lowest) / 2
        sold = min(
            holdings[seller, fast].entitled,
            holdings[buyer, slow].entitled / price,
            tenants[buyer].demand - holdings[buyer, fast].entitled,
            _unmet(tenants[seller], holdings[seller]) / max(price - 1, 1e-9),
        )
        holdings[seller, fast].entitled -= sold
        holdings[buyer, fast].entitled += sold
        holdings[buyer, slow].entitled -= sold * price
        holdings[seller, slow].entitled += sold * price


@rule
def _unmet(tenant: Record, own: Table) -> float:
    unmet: float = tenant.demand
    for holding in own:
        unmet -= holding.entitled
    return unmet


@rule
def _entitle(state: State, plan: Plan, tenants: Table, holdings: Table) -> None:
    """Equal parts of each type for the tenants that have jobs."""
    sharing = 0
    for index in plan.active[: plan.notes.active]:
        job = state.jobs[index]
        gpus, tenant = max(asked_gpus(state, job), 1), tenants[job.tenant]
        sharing += tenant.demand == 0
        tenant.demand += gpus
        for gpu_type in range(state.config.types):
            holding = holdings[job.tenant, gpu_type]
            speed = asked_speed(state, job, gpu_type) * state.tables.profiles[job.profile].per_best
            holding.speed += (speed - holding.speed) * gpus / tenant.demand
    for number in range(len(tenants)):
        for gpu_type in range(state.config.types):
            share = state.tables.types[gpu_type].gpus / sharing
            holdings[number, gpu_type].entitled = share if tenants[number].demand else 0.0


@rule
def _admit(state: State, plan: Plan, tenants: Table, head_starts: Table) -> None:
    """A new job's pass is the least of its tenant's."""
    for tenant in tenants:
        tenant.least_pass = math.inf
    for index in plan.active[: plan.notes.active]:
        tenant = tenants[state.jobs[index].tenant]
        if index >= plan.notes.seen:
            head_starts[index] = tenant.least_pass if tenant.least_pass < math.inf else 0.0
        tenant.least_pass = min(tenant.least_pass, head_starts[index] + service(state, state.jobs[index]))


@rule
def _fill(state: State, plan: Plan, holdings: Table, head_starts: Table, gpu_type: int) -> None:
    while True:
        best, lowest = -1, (math.inf, math.inf)
        for index in plan.active[: plan.notes.active]:
            if can_start(state, plan, index, gpu_type):
                job = state.jobs[index]
                holding = holdings[job.tenant, gpu_type]
                excess = holding.planned - holding.entitled - holding.credit
                rank = excess, head_starts[index] + service(state, job)
                if rank < lowest:
                    best, lowest = int(index), rank
        if best < 0:
            return
        start(state, plan, best, gpu_type)
        holdings[state.jobs[best].tenant, gpu_type].planned += asked_gpus(state, state.jobs[best])


@rule
def _settle(state: State, plan: Plan, tenants: Table, holdings: Table, gpu_type: int) -> None:
    """Credit counts from the most deprived tenant with a job left over, so none is saved up while idle."""
    for tenant in tenants:
        tenant.is_left_waiting = 0
    for index in plan.active[: plan.notes.active]:
        if plan.targets[index].workers == 0 and asked_speed(state, state.jobs[index], gpu_type) > 0:
            tenants[state.jobs[index].tenant].is_left_waiting = 1
    most = -math.inf
    for number in range(len(tenants)):
        holding = holdings[number, gpu_type]
        holding.credit += holding.entitled - holding.planned
        if tenants[number].is_left_waiting:
            most = max(most, holding.credit)
    for number in range(len(tenants)):
        holdings[number, gpu_type].credit = min(holdings[number, gpu_type].credit - most, 0.0)


@rule
def _by_stride(state: State, plan: Plan, env: int, market: Market) -> bool:
    tenants, holdings, types = market.tenants[env], market.holdings[env], market.fastest_types
    quantum = planner.quantum_now(state, plan)
    afresh, plan.notes.quantum = quantum != plan.notes.quantum, quantum
    planner.start_plan(state, plan, afresh)
    _admit(state, plan, tenants, market.head_starts[env])
    for number in range(len(tenants)):
        tenants[number].demand = 0.0
        for holding in holdings[number]:
            holding.planned = 0.0
            if plan.notes.seen == 0:
                holding.credit = holding.speed = 0.0
    for index in plan.active[: plan.notes.active]:
        job, target = state.jobs[index], plan.targets[index]
        if target.workers:
            holdings[job.tenant, target.type].planned += asked_gpus(state, job)
    _entitle(state, plan, tenants, holdings)
    for fast in range(len(types) if market.trades else 0):
        for slow in range(len(types) - 1, fast, -1):
            trade(tenants, holdings, types[fast], types[slow])
    for gpu_type in types:
        _fill(state, plan, holdings, market.head_starts[env], gpu_type)
        if afresh:
            _settle(state, plan, tenants, holdings, gpu_type)
    return True
