"""Planners work out every job's size for a round, and then play that through the world's grants."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from schedlab.agents.heuristic import Tunable, choices_without_stop
from schedlab.envs.arrays import Record, Table, constants, record, records, rows
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import PAUSE, Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.gpu.exclusive.grants import Change, change_of
from schedlab.envs.gpu.exclusive.jobs import cpus_for, profile_of, shape_of
from schedlab.envs.gpu.exclusive.state import YIELD_TURN, State, Tables
from schedlab.envs.gpu.exclusive.twins import DEEP
from schedlab.envs.gpu.exclusive.world import ExclusiveWorld
from schedlab.envs.kinds import Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

TICK_WITHOUT_ROUNDS_MS = 600_000
TARGET = record(workers="i2", servers="i2", type="i4")
# `seen` counts the jobs that earlier plans knew of.
NOTES = record(episode="i8", planned="i8", active="i8", seen="i8", quantum="i8", time="i8", solved="i8")


class Plan(NamedTuple):
    """For a batch, or for one environment."""

    notes: Record
    knobs: Record
    active: Table
    """The unfinished jobs, in order of arrival."""
    targets: Table
    room: Table
    """What the targets leave of each type's GPUs, and last of the CPUs."""


# A planner's own arrays.
Own = TypeVar("Own")
# (state, its plan, env, the planner's own arrays): set the targets, or return False to pause the loop.
Replan = Callable[[State, Plan, int, Own], bool]


class Planner(Tunable, Generic[Own]):
    keeps_a_plan = True

    @abstractmethod
    def planning(self, simulator: Simulator) -> tuple[Replan[Own], Own]:
        """The rule that plans, and the arrays that it keeps."""

    def world_for(self, world: World) -> World:
        return world.listing_all() if isinstance(world, ExclusiveWorld) else world

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        envs, length = simulator.envs, simulator.length
        if isinstance(simulator.world, ExclusiveWorld) and simulator.world.hides_twins(length):
            raise SchedlabError(f"that baseline can't be followed in such a burst. Use under {DEEP} --jobs.")
        replan, own = self.planning(simulator)
        plans = Plan(
            records(envs, NOTES),
            constants(self.knob_record()),
            rows(envs, length, np.dtype(np.uint32)),
            rows(envs, length, TARGET),
            np.zeros((envs, len(simulator.batch.tables.types) + 1), np.int64),
        )
        return Chooser(_plan_and_follow(replan), (plans, own))

    def whole_chooser(self, simulator: Simulator) -> Chooser:
        """Both kinds of decision follow one plan."""
        return self.chooser(simulator, simulator.world.rules.kinds[0])


@cache
def _plan_and_follow(replan: Replan[Own]) -> Choose:
    @rule
    def plan_and_follow(state: State, env: int, data: tuple[Plan, Own]) -> int:
        plans, own = data
        notes = plans.notes[env]
        if notes.episode != state.turn.resets:
            notes.episode, notes.quantum = state.turn.resets, -1
            notes.planned = notes.seen = notes.time = notes.solved = 0
        if notes.planned != state.cluster.rounds:
            plan = Plan(notes, plans.knobs[0], plans.active[env], plans.targets[env], plans.room[env])
            _list_active(state, plan)
            if not replan(state, plan, env, own):
                return PAUSE
            cluster = state.cluster
            notes.planned, notes.seen, notes.time = cluster.rounds, cluster.arrived, cluster.now
        return _follow(state, plans.targets[env])

    return plan_and_follow


@rule
def _list_active(state: State, plan: Plan) -> None:
    cluster, eligible, holding = state.cluster, 0, 0
    for place in range(cluster.active):
        first = int(state.eligible[eligible]) if eligible < cluster.eligible else state.turn.length
        second = int(state.holding[holding]) if holding < cluster.holding else state.turn.length
        plan.active[place] = min(first, second)
        eligible, holding = eligible + int(first <= second), holding + int(second <= first)
    plan.notes.active = cluster.active


@rule
def _follow(state: State, targets: Table) -> int:
    """Elastic jobs past their targets let go first, and rigid ones when their GPUs are wanted."""
    count = choices_without_stop(state)
    if state.turn.kind == YIELD_TURN:
        for index in range(1, count):
            job = change_of(state, state.legal[index]).job
            if not _is_within(state.jobs[job], targets[job]):
                return index
        return 0
    best = count
    for index in range(count):
        change = change_of(state, state.legal[index])
        if change.workers == 0:
            if not _is_within(state.jobs[change.job], targets[change.job]):
                return index
        elif best == count and _is_within(change, targets[change.job]):
            best = index
    return int(best % state.turn.choices)


@rule
def _is_within(size: Record | Change, target: Record) -> bool:
    return bool(
        size.type == target.type and size.workers <= target.workers and size.servers <= target.servers
    )


@rule
def start_plan(state: State, plan: Plan, afresh: bool) -> None:
    """From what the jobs have, or `afresh` from only the gangs that can't be taken off."""
    for gpu_type in range(state.config.types):
        plan.room[gpu_type] = state.tables.types[gpu_type].gpus
    plan.room[state.config.types] = state.config.cpus
    for index in plan.active[: plan.notes.active]:
        job = state.jobs[index]
        plan.targets[index].workers = plan.targets[index].servers = 0
        if job.workers and (not afresh or (job.is_guarded and not profile_of(state, job).elastic)):
            add(state, plan, index, job.type, job.workers, job.servers)


@rule
def has_room(state: State, plan: Plan, index: int, gpu_type: int, workers: int, servers: int) -> bool:
    profile = profile_of(state, state.jobs[index])
    fits = workers * profile.gpus <= plan.room[gpu_type]
    return bool(fits and cpus_for(profile, workers, servers) <= plan.room[state.config.types])


@rule
def add(state: State, plan: Plan, index: int, gpu_type: int, workers: int, servers: int) -> None:
    profile, target = profile_of(state, state.jobs[index]), plan.targets[index]
    plan.room[gpu_type] -= workers * profile.gpus
    plan.room[state.config.types] -= cpus_for(profile, workers, servers)
    target.type, target.workers, target.servers = gpu_type, target.workers + workers, target.servers + servers


@rule
def asked_servers(state: State, job: Record) -> int:
    return int(min(job.asked, profile_of(state, job).most_servers))


@rule
def asked_gpus(state: State, job: Record) -> int:
    return int(job.asked * profile_of(state, job).gpus)


@rule
def asked_speed(state: State, job: Record, gpu_type: int) -> float:
    shape = shape_of(state, profile_of(state, job), gpu_type, job.asked, asked_servers(state, job))
    return float(shape.speed)


@rule
def can_start(state: State, plan: Plan, index: int, gpu_type: int) -> bool:
    """It has no target yet, and there is room for the size that it asks for."""
    job = state.jobs[index]
    if plan.targets[index].workers:
        return False
    fits = has_room(state, plan, index, gpu_type, job.asked, asked_servers(state, job))
    return fits and asked_speed(state, job, gpu_type) > 0


@rule
def start(state: State, plan: Plan, index: int, gpu_type: int) -> None:
    add(state, plan, index, gpu_type, state.jobs[index].asked, asked_servers(state, state.jobs[index]))


@rule
def quantum_now(state: State, plan: Plan) -> int:
    """For planners that take turns every `quantum` ticks, and only fill free GPUs in between."""
    ticks = state.cluster.ticks if state.config.round_time else state.cluster.now // TICK_WITHOUT_ROUNDS_MS
    return int(ticks // int(plan.knobs.quantum))


class Demands(NamedTuple):
    """What jobs ask for, by entry of the workload."""

    speeds: np.ndarray
    """[entries, types]"""

    @classmethod
    def of(cls, tables: Tables) -> "Demands":
        profiles, workers = tables.profiles[tables.entries["profile"]], tables.entries["asked"]
        servers, types = np.minimum(workers, profiles["most_servers"]), np.arange(len(tables.types))[:, None]
        row = types * (profiles["most_servers"] + 1) + servers
        shapes = profiles["first"] + row * (profiles["most_workers"] + 1) + workers
        return cls(tables.shapes["speed"][shapes].T)

    @property
    def fastest_types(self) -> np.ndarray:
        """All types, the fastest on average first."""
        return np.argsort(-(self.speeds / self.speeds.max(1, keepdims=True)).mean(0), kind="stable")


def has_elastic_jobs(world: World) -> bool:
    return isinstance(world, ExclusiveWorld) and bool(world.log.jobs.elastic.any())


def has_several_types(world: World) -> bool:
    return isinstance(world, ExclusiveWorld) and len(world.cluster.types) > 1
