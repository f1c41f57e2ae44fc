"""The gpu world where jobs have their GPUs to themselves, put together."""

import copy
import dataclasses

import pandas as pd
from msgspec.structs import replace

from schedlab.envs.arrays import Record
from schedlab.envs.gpu.base import GpuWorld
from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.exclusive import audit, rules
from schedlab.envs.gpu.exclusive.features import PICK_GRANT, PICK_YIELD
from schedlab.envs.gpu.exclusive.state import State, allocate
from schedlab.envs.gpu.exclusive.tables import make_tables
from schedlab.envs.gpu.options import GpuOptions
from schedlab.envs.guard import OFF
from schedlab.errors import SchedlabError
from schedlab.traces.gpu.model import GpuLog
from schedlab.traces.splits import Pool, TrainingSplit

# Gangs queue only after thousands of arrivals on a large cluster, and after hundreds on one this small.
TRAIN_GPUS_OF_A_TYPE = 24


class ExclusiveWorld(GpuWorld):
    state_type = State
    kinds = (PICK_GRANT, PICK_YIELD)
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    baselines = "schedlab.agents.gpu.heuristics:BASELINES"
    standard_baseline = "drf"
    observer = "schedlab.envs.gpu.exclusive.observer:Observer"
    axis_label = "GPUs, of {:,}"

    def __init__(
        self, options: GpuOptions, log: GpuLog | None = None, cluster: Cluster | None = None
    ) -> None:
        super().__init__(options, log, cluster)
        self.tables, self._config = make_tables(
            self.entries, self.profiles, self.cluster, options.guard_hours
        )
        if options.extend:  # A user's feature may add up over the candidates.
            self._config["deep"] = OFF

    def for_training(self) -> "ExclusiveWorld":
        """The cluster, the rate of arrivals and the episodes all shrink alike, so the load stays."""
        jobs, is_pool = self.log.jobs, isinstance(self.splits, Pool)
        jobs = jobs if is_pool else jobs.iloc[: self.splits.span("train").stop]
        # Gangs that don't fit the model are left out, so it must hold the usual ones.
        usual = len(self.cluster.types) * max(TRAIN_GPUS_OF_A_TYPE, int(jobs.workers.quantile(0.99)))
        gpus = self.options.train_gpus or (self.cluster.gpus if jobs.elastic.any() else usual)
        if (scale := gpus / self.cluster.gpus) >= 1:
            return self
        if jobs.workers.min() > gpus and not jobs.elastic.any():
            raise SchedlabError(f"no job fits on --train-gpus {gpus}. Raise it.")
        log = dataclasses.replace(self.log, jobs=jobs.assign(submit=jobs.submit / scale))
        model = type(self)(replace(self.options, gpus=gpus), log, self.cluster)
        window, source = max(2, round(scale * self.splits.window)), self.splits.source
        count = len(model.log.jobs)
        model.splits = Pool(count, window, source) if is_pool else TrainingSplit(count, window, source)
        return model

    def hides_twins(self, jobs: int) -> bool:
        """Whether it may, among so many."""
        return bool(jobs >= self._config["deep"][0])

    def listing_all(self) -> "ExclusiveWorld":
        """The same world, for a policy that may start any of twins."""
        if self._config["deep"][0] == OFF:
            return self
        other = copy.copy(self)
        other._config = self._config.copy()
        other._config["deep"] = OFF
        return other

    def allocate(self, envs: int, length: int) -> State:
        return allocate(self.tables, self._config, envs, length, self._stints_each(envs, length))

    def timeline(self, state: State) -> pd.DataFrame:
        """A row for each time that a job ran at one size."""
        stints = self._stints(state, "tenant", "profile")
        gpus = stints["workers"] * self.tables.profiles["gpus"][stints.pop("profile")]
        return pd.DataFrame(stints | {"gpus": gpus}, copy=False)

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        jobs = self.log.jobs.assign(work=self.work_done)
        return audit.audit(timeline, jobs, self.profiles, self.cluster, episode)
