"""The published simulators' policies with their quirks, as planners."""

import heapq
from functools import cache

import numpy as np

from schedlab.agents.gpu.gavel import Gavel
from schedlab.agents.gpu.planner import Demands, Planner, add, start_plan
from schedlab.envs.arrays import record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.jobs import profile_of, shape_of, work_left
from schedlab.envs.gpu.state import NOBODY
from tests.solvers import matched

NODE_UNITS, UNITS_IN_A_GPU, MOST_TASKS = 8, 4, 16
GAVEL_RESET_MS = 1_920_000


@rule
def _as_written(state, plan, env, own):
    sizes, written_in = own
    if written_in[env] != state.cluster.rounds:
        return False
    start_plan(state, plan, True)
    for job in plan.active[: plan.notes.active]:
        add(state, plan, job, sizes[env, job, 0], sizes[env, job, 1], sizes[env, job, 2])
    return True


class Written(Planner):
    """`sizes` gives {job: (type, workers, servers)}. One of these plays one episode."""

    def planning(self, simulator):
        self.written = np.zeros((1, simulator.length, 3), np.int64), np.zeros(1, np.int64)
        return _as_written, self.written

    def play(self, simulator):
        chooser = self.whole_chooser(simulator)
        (plans, _), (sizes, written_in) = chooser.data, self.written
        simulator.play(linked := simulator.linked(chooser))
        while simulator.running.any():
            state = simulator.world.rules.view(simulator.batch, 0)
            active = plans.active[0, : plans.notes["active"][0]]
            sizes[0, active], written_in[0] = 0, state.cluster.rounds
            for job, size in self.sizes(state, active.tolist()).items():
                sizes[0, job] = size
            simulator.play(linked)


class TiresiasShortestGpu(Written):
    """Jobs that tie keep the order of the last sort, where `srsf` takes the earlier arrival."""

    standing = ()

    def sizes(self, state, active):
        gpus = {job: profile_of(state, state.jobs[job]).gpus for job in active}
        standing = [job for job in dict.fromkeys([*self.standing, *active]) if job in gpus]
        self.standing = sorted(standing, key=lambda job: gpus[job] * work_left(state, state.jobs[job]))
        free, sizes = state.config.gpus, {}
        for job in self.standing:
            if gpus[job] <= free:
                free, sizes[job] = free - gpus[job], (0, 1, 0)
        return sizes


class Dl2Slot:
    """DL2 tries a request on the least loaded node alone, and a misfit ends the slot."""

    def __init__(self, state):
        self.state, self.sizes = state, {}
        self.nodes = [(0, node, 0, 0) for node in range(len(state.tables.node_sizes))]

    def give(self, job, workers, servers):
        profile = profile_of(self.state, self.state.jobs[job])
        _, node, cpus, gpus = heapq.heappop(self.nodes)
        cpus += int(workers * profile.worker_cpus + servers * profile.server_cpus)
        gpus += int(workers * profile.gpus * UNITS_IN_A_GPU)
        if max(cpus, gpus) > NODE_UNITS:
            return False
        heapq.heappush(self.nodes, (cpus + gpus, node, cpus, gpus))
        _, has_workers, has_servers = self.sizes.get(job, (0, 0, 0))
        self.sizes[job] = (0, has_workers + workers, has_servers + servers)
        return True


class Dl2Fifo(Written):
    def sizes(self, state, active):
        slot = Dl2Slot(state)
        all(
            slot.give(job, 1, 1)
            for _, job in sorted((self.rank(pairs), job) for job in active for pairs in range(MOST_TASKS))
        )
        return slot.sizes

    def rank(self, pairs):
        return 0


class Dl2Drf(Dl2Fifo):
    def rank(self, pairs):
        """Every model's pair is half a node by its dominant resource."""
        return pairs


class Dl2Optimus(Written):
    """It knows speeds and remaining work, and ignores what a task costs."""

    def sizes(self, state, active):
        slot = Dl2Slot(state)
        if all(slot.give(job, 1, 0) and slot.give(job, 0, 1) for job in active):
            moves = sorted(self.best_move(state, job, 1, 1) for job in active)
            while moves and moves[0][0] < 0:
                _, job, is_worker = heapq.heappop(moves)
                if slot.sizes[job][2 - is_worker] < MOST_TASKS:
                    if not slot.give(job, is_worker, 1 - is_worker):
                        break
                    heapq.heappush(moves, self.best_move(state, job, *slot.sizes[job][1:]))
        return {job: size for job, size in slot.sizes.items() if size[2]}

    def best_move(self, state, index, workers, servers):
        job = state.jobs[index]

        def time(workers, servers):
            return work_left(state, job) / shape_of(state, profile_of(state, job), 0, workers, servers).speed

        now = time(workers, servers)
        return min((time(workers, servers + 1) - now, index, 0), (time(workers + 1, servers) - now, index, 1))


@cache
def _on_gavels_clock(replan):
    @rule
    def on_gavels_clock(state, plan, env, own):
        cluster, clock = state.cluster, own[1][env]
        changes, is_last = 2 * cluster.arrived - cluster.active, cluster.arrived == state.turn.length
        is_due = cluster.now - clock.reset >= GAVEL_RESET_MS or clock.reset == 0
        is_due = is_due or (is_last and cluster.holding == 0)
        if is_due and changes != clock.changes and (is_last or cluster.arrived != clock.asleep_at):
            clock.reset, clock.changes, clock.known = cluster.now, changes, cluster.arrived
        plan.notes.solved = changes * (clock.reset != cluster.now)
        while plan.notes.active and plan.active[plan.notes.active - 1] >= clock.known:
            plan.notes.active -= 1
        if plan.notes.active == 0:
            clock.asleep_at = cluster.arrived
            return True
        return replan(state, plan, env, own[0])

    return on_gavels_clock


class GavelsClock:
    """Gavel's simulator solves at most every 1,920 s. If none of those it knows is left, it sleeps until
    the next arrival, however many wait: for 25 hours, once, in ed69ec200.
    """

    def planning(self, simulator):
        replan, own = super().planning(simulator)
        self.clocks = np.zeros(simulator.envs, record(reset="i8", changes="i8", known="i8", asleep_at="i8"))
        return _on_gavels_clock(replan), (own, self.clocks)


class GavelsMaxMin(GavelsClock, Gavel):
    pass


class GavelsAllox(GavelsClock, Written):
    """It matches only the GPUs that no job has been matched to. Any job borrows those that are left."""

    def __init__(self):
        super().__init__()
        self.matched = {}

    def sizes(self, state, active):
        speeds = Demands.of(state.tables).speeds[state.jobs["entry"]]
        self.matched = {job: gpu_type for job, gpu_type in self.matched.items() if job in active}
        waiting, free = (
            np.setdiff1d(active, list(self.matched)).astype(int),
            state.tables.types["gpus"].copy(),
        )
        idle = free - np.bincount(list(self.matched.values()), minlength=len(free))
        if self.clocks["reset"][0] == state.cluster.now and len(waiting) and idle.any():
            left = np.array([work_left(state, state.jobs[job]) for job in waiting])
            times = left[:, None] / speeds[waiting].clip(min=1e-10)
            order = times.min(1).argsort(kind="stable")
            types = matched(times[order], 1, list(map(np.zeros, idle)))[0]["starts_on"]
            starts = zip(waiting[order].tolist(), types.tolist(), strict=True)
            self.matched |= {job: gpu_type for job, gpu_type in starts if gpu_type != NOBODY}
        sizes = {}
        for gpu_type, gpus in enumerate(free):
            able = [job for job in active if job not in sizes and speeds[job, gpu_type]]
            able.sort(key=lambda job: self.matched.get(job) != gpu_type)
            sizes |= dict.fromkeys(able[:gpus], (gpu_type, 1, 0))
        return sizes
