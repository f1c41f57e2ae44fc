"""The pods world in a scenario with mechanisms, put together."""

from copy import copy
from functools import cached_property

import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.composed import bounds, measures
from schedlab.envs.pods.composed.audit import audit
from schedlab.envs.pods.composed.cluster import preset_cluster, read_cluster
from schedlab.envs.pods.composed.rules import composed_rules
from schedlab.envs.pods.composed.state import DAY_S, State, allocate
from schedlab.envs.pods.composed.workload import estimates, load_workload, make_tables, pod_table
from schedlab.envs.pods.options import PodsOptions
from schedlab.envs.pods.tables import machine_table, request_table
from schedlab.envs.rules import Act, Reset, Totalling
from schedlab.envs.world import Objective

# Room for stays, beside those that failures cause, and at most. A play that runs out of it is unfinished.
STAYS_PER_POD, MOST_STAYS_PER_POD = 8, 1000
# Pods may last this many times their lifetimes before either limit is in their way.
SLOWDOWN = 4


class ComposedWorld(PodsWorld):
    state_type = State
    baselines = "schedlab.agents.pods.heuristics:COMPOSED_BASELINES"
    observer = "schedlab.envs.pods.composed.observer:Observer"
    job_times = "schedlab.envs.pods.job_times:composed_times"
    picture = "schedlab.envs.pods.composed.pictures:draw"
    # Each cluster composes its own.
    reset: Reset = NotImplemented
    act: Act = NotImplemented
    totals: Totalling = NotImplemented

    def __init__(self, options: PodsOptions) -> None:
        cluster = read_cluster(options.cluster) if options.cluster else preset_cluster(options.scenario)
        load = options.load or (None if options.trace else cluster.load)
        workload, self.splits = load_workload(options, cluster, load)
        super().__init__(options, workload)
        self.description = workload.description + ("" if options.cluster else f" of {options.scenario}")
        self.workload_id = f"{workload.identity}-{cluster.digest}-{load or 'own'}"
        self.cluster, self.mechanisms, main = cluster, cluster.composition.names, cluster.main_measure
        self.objective, self.kinds = Objective(main.name, main.label, main.sign), cluster.composition.kinds
        self.reset, self.act, self.totals = composed_rules(cluster.composition, main)
        pods, nodes, models, by_gpu = workload.pods, workload.nodes, workload.models, workload.by_gpu
        self.tables = make_tables(
            cluster,
            pod_table(cluster, request_table(pods, models, by_gpu), pods),
            machine_table(nodes, models, by_gpu),
            nodes.group,
            estimates(pods, self.splits, self.reveals_future),
            self.guard_hours,
        )

    @cached_property
    def with_bids(self) -> "ComposedWorld":
        """The same, where nodes bid for pods."""
        world = copy(self)
        world.tables = self.tables._replace(cluster=self.tables.cluster.copy())
        world.tables.cluster["bids"] = 1
        return world

    def allocate(self, envs: int, length: int) -> State:
        rate = self.tables.nodes["failures_per_day"].max() if "failures" in self.mechanisms else 0
        failures = int(rate * self._longest_lives_s(length) / DAY_S)
        stays = min(STAYS_PER_POD * length + failures, MOST_STAYS_PER_POD * length)
        return allocate(self.tables, envs, length, stays)

    def step_limit(self, length: int) -> int:
        """Each period may ask about moving, and about each queue's pod that was left waiting."""
        periods = int(self._longest_lives_s(length) / self.cluster.period_s)
        return super().step_limit(length) + periods * (1 + len(self.tables.apps))

    def _longest_lives_s(self, pods: int) -> float:
        return float(SLOWDOWN * self.workload.pods.runtime.nlargest(pods).sum())

    def timeline(self, state: State) -> pd.DataFrame:
        return measures.timeline(state, self.workload, self.cluster.composition)

    def schedule(self, state: State) -> pd.DataFrame:
        stays = self.timeline(state)
        jobs = measures.schedule(stays, self.workload, self.cluster.composition)
        return jobs.assign(**bounds.at_best(self.cluster, self.tables, stays.row.unique()))

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        found = measures.measure(schedule, self.cluster.composition.measures.values())
        return found | bounds.bound(self.cluster, self.tables, schedule)

    def meanings(self) -> list[str]:
        own = (f"`{each.name}` is the {each.label}." for each in self.cluster.composition.own_measures)
        return [*super().meanings(), *own]

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        return audit(timeline, self.workload, self.cluster, episode)
