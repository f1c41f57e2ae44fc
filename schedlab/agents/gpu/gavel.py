"""Gavel's max-min fairness: a linear program picks each job's share of time on each type of GPU."""

from typing import NamedTuple

import numpy as np

from schedlab.agents.gpu import planner, shares
from schedlab.agents.gpu.planner import (
    TICK_WITHOUT_ROUNDS_MS,
    Demands,
    Plan,
    Planner,
    Replan,
    asked_gpus,
    asked_speed,
    can_start,
    has_several_types,
    start,
)
from schedlab.envs.arrays import Record, Table, record, rows
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.world import World

# For a job on a type: its share, and the time that its shares have promised and that it got.
ACCOUNT = record(share="f8", owed="f8", received="f8")


class Accounting(NamedTuple):
    accounts: Table
    fastest_types: Table
    groups: Table
    group_of: Table
    """By job."""
    columns: Table


class Gavel(Planner[Accounting]):
    """Max-min fair throughput over the types of GPU, by a linear program, in turns of a tuned length."""

    def suits(self, world: World) -> bool:
        return has_several_types(world)

    def planning(self, simulator: Simulator) -> tuple[Replan[Accounting], Accounting]:
        tables, envs, length = simulator.batch.tables, simulator.envs, simulator.length
        return _by_priority, Accounting(
            np.zeros((envs, length, len(tables.types)), ACCOUNT),
            Demands.of(tables).fastest_types,
            rows(envs, length, shares.GROUP),
            rows(envs, length, np.uint32),
            rows(envs, shares.MOST_COLUMNS, shares.COLUMN),
        )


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
        _share_out(state, plan, env, accounting)
        notes.solved = arrivals_and_ends
    notes.quantum = quantum
    planner.start_plan(state, plan, afresh)
    # What the jobs with a share of a type leave of it goes to those without.
    for floor in (0.0, -1.0):
        for gpu_type in accounting.fastest_types:
            _fill(state, plan, accounts, gpu_type, floor)
    return True


@rule
def _share_out(state: State, plan: Plan, env: int, accounting: Accounting) -> None:
    groups, group_of, count = accounting.groups[env], accounting.group_of[env], 0
    for index in plan.active[: plan.notes.active]:
        job, number = state.jobs[index], 0
        weight = state.tables.entries[job.entry].weight
        while number < count and not _belongs(job, weight, groups[number]):
            number += 1
        group = groups[number]
        if number == count:
            group.profile, group.asked, group.weight = job.profile, job.asked, weight
            group.jobs, group.gpus = 0, asked_gpus(state, job)
            for gpu_type in range(state.config.types):
                group.speed[gpu_type] = asked_speed(state, job, gpu_type)
            count += 1
        group.jobs += 1
        group_of[index] = number
    shares.solve(groups[:count], state.tables.types, accounting.columns[env])
    for index in plan.active[: plan.notes.active]:
        for gpu_type in range(state.config.types):
            share = groups[group_of[index]].share[gpu_type]
            accounting.accounts[env, index, gpu_type].share = share if share > shares.LEAST_SHARE else 0.0


@rule
def _belongs(job: Record, weight: float, group: Record) -> bool:
    return bool(job.profile == group.profile and job.asked == group.asked and weight == group.weight)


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
