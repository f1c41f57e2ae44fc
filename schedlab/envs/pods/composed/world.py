"""The pods world in a scenario with mechanisms, put together."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schedlab.envs.pods import pacing
from schedlab.envs.pods.composed import records
from schedlab.envs.pods.composed.audit import audit
from schedlab.envs.pods.composed.cluster import preset_cluster, read_cluster
from schedlab.envs.pods.composed.rules import composed_rules
from schedlab.envs.pods.composed.state import State, allocate
from schedlab.envs.pods.composed.tables import make_tables, with_apps
from schedlab.envs.pods.mechanisms.failures import DAY_S
from schedlab.envs.pods.options import COMPOSED_WINDOW, PodsOptions
from schedlab.envs.pods.workload import OfPods, assembled
from schedlab.envs.rules import Act, Reset, Totalling
from schedlab.envs.world import Objective
from schedlab.traces.pods.deployments import generate_deployments
from schedlab.traces.pods.formats import read_pods
from schedlab.traces.splits import Splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GENERATED_PODS = 60_000
DRAWN_TRAITS = (
    "a list of pods doesn't say what the mechanisms need to know of them, so that is drawn at random."
)
# Room for stays, beside those that failures cause, and at most. A play that runs out of it is unfinished.
STAYS_PER_POD, MOST_STAYS_PER_POD = 8, 1000
# Pods may last this many times their lifetimes before either limit is in their way.
SLOWDOWN = 4
# Fewer would make a mean that jumps.
FIRST_PODS_DRAWN = 50


class ComposedWorld(OfPods):
    state_type = State
    baselines = "schedlab.agents.pods.heuristics:COMPOSED_BASELINES"
    # Each cluster composes its own.
    reset: Reset = NotImplemented
    act: Act = NotImplemented
    totals: Totalling = NotImplemented

    def __init__(self, options: PodsOptions) -> None:
        self.options = options
        self.cluster = cluster = (
            read_cluster(options.cluster) if options.cluster else preset_cluster(options.scenario)
        )
        if options.trace:
            log = read_pods(options.trace)
        else:
            log = generate_deployments(GENERATED_PODS, cluster.services, cluster.gpu_pods)
        workload = assembled(log, cluster.node_list(), options)
        self._take(workload)
        self.splits = Splits(len(workload.pods), options.window or COMPOSED_WINDOW, workload.source, 1)
        known = self.splits.span("train" if self.splits.can_split else "all")
        batch_priority = workload.pods.priority.iloc[known].min() if options.trace else 0
        workload = workload._replace(pods=with_apps(workload.pods, known, batch_priority))
        if load := options.load or (None if options.trace else cluster.load):
            self.workload, self.offered_load = pacing.paced(workload, self.splits, load), load
        else:
            self.workload, self.offered_load = workload, pacing.window_load(workload, self.splits)
            workload.caveats.extend(pacing.notes_on_load(self.offered_load))
        self.caveats = [*workload.caveats, *[DRAWN_TRAITS] * bool(options.trace)]
        self.caveats += pacing.notes_on_overload(self.workload, self.splits, self.offered_load)
        self.description = workload.description + ("" if options.cluster else f" of {options.scenario}")
        self.workload_id = f"{workload.identity}-{cluster.digest}-{load or 'own'}"
        self.mechanisms, main = cluster.parts.names, cluster.main_measure
        self.objective = Objective(main.name, main.label, main.sign)
        self.reset, self.act, self.totals = composed_rules(cluster.parts, main)
        self.kinds = cluster.parts.kinds
        self.tables = make_tables(self.workload, cluster, self._known_lives())

    def _known_lives(self) -> pd.Series:
        """By row. A pod that still runs as the test part begins counts for what it has lived by then."""
        pods = self.workload.pods
        if self.options.statistics == "all":
            return pods.runtime
        if not self.splits.can_split:
            return pods.runtime[:0]
        seen, now = pods.iloc[self.splits.span("train")], pods.submit.iloc[self.splits.span("validation")[-1]]
        return seen.runtime.clip(upper=now - seen.submit + 1)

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
        return records.timeline(state, self.workload, self.cluster.parts)

    def schedule(self, state: State) -> pd.DataFrame:
        return records.schedule(self.timeline(state), self.workload, self.cluster.parts)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return records.measured(schedule, self.cluster.parts.measures.values())

    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        logged = self.workload.pods.iloc[episode.first : episode.first + episode.length]
        return audit(timeline, logged, self.workload.nodes, self.cluster, episode.load)

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.pods.pictures import Curve, draw_timed  # matplotlib is slow to import.

        return draw_timed(timelines, self.workload, Curve(f"{self.objective.label},\nso far", self._so_far))

    def _so_far(self, times: pd.Series, stays: pd.DataFrame) -> np.ndarray:
        """The objective of the pods that have arrived by each time."""
        jobs, main = records.schedule(stays, self.workload, self.cluster.parts), self.cluster.main_measure
        counts = np.searchsorted(jobs.submit, times, side="right")
        least = min(FIRST_PODS_DRAWN, len(jobs))
        values = {
            count: records.measured(jobs[:count], [main])[main.name]
            for count in set(counts)
            if count >= least
        }
        return np.array([values.get(count, np.nan) for count in counts])
