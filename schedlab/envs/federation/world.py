"""The federation world, put together."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.built_in import MEAN_JCT, BuiltInWorld
from schedlab.envs.federation import audit, measures, rules
from schedlab.envs.federation.bound import lower_bound
from schedlab.envs.federation.features import PICK_CLUSTER
from schedlab.envs.federation.options import GENERATED_LOAD, FederationOptions
from schedlab.envs.federation.state import State, allocate
from schedlab.envs.federation.workload import cluster_table, job_table, load_workload
from schedlab.traces.batch import estimates
from schedlab.traces.federation import RESOURCES
from schedlab.traces.splits import Splits


class FederationWorld(BuiltInWorld, name="federation"):
    options: FederationOptions
    Options = FederationOptions
    state_type = State
    kinds = (PICK_CLUSTER,)
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    baselines = "schedlab.agents.federation.heuristics:BASELINES"
    standard_baseline = "least-load"
    observer = "schedlab.envs.federation.observer:Observer"
    objective = MEAN_JCT

    def __init__(self, options: FederationOptions) -> None:
        self.options = options
        self.log, self.federation, self.capacities, self.offered_load = load_workload(options)
        jobs, source = self.log.jobs, Path(options.trace).name if options.trace else "a generated workload"
        self.splits = Splits(len(jobs), options.window, options.trace or source)
        is_exact = options.estimates == "exact"
        self.caveats = [*self.log.caveats, *estimates.caveats(jobs, is_exact=is_exact)]
        self.reveals_future = is_exact or estimates.are_run_times(jobs)
        count = len(self.capacities)
        self.description = f"{source}, {len(jobs):,} jobs on {count} cluster{'s' * (count > 1)}"
        self.description += f" of {Path(options.cluster).name}" if options.cluster else ""
        self._table = job_table(estimates.made_exact(jobs) if is_exact else jobs)
        self._names = pd.CategoricalDtype(self.federation.names)
        self._specs = cluster_table(self.federation, self.capacities, options.guard_hours)
        # Generated jobs may differ in a last digit between platforms, so they go by name.
        named = self.log.digest if options.trace else f"generated-{options.load or GENERATED_LOAD:g}"
        numbers = np.column_stack([self._specs[name] for name in ("capacity", "speed", "backfills")])
        self.workload_id = f"{named}-{hashlib.sha256(numbers.astype('<i8').tobytes()).hexdigest()[:8]}"
        if options.trace:
            self.workload_details, self.is_read_anew = self.log.details, self.log.is_read_anew

    def jobs(self) -> pd.DataFrame:
        return self.log.jobs

    @property
    def job_traits(self) -> np.ndarray | None:
        jobs = self.log.jobs
        traits = [jobs.get("logged_submit", jobs.submit), jobs.runtime, jobs.cpus]
        return np.column_stack(traits) if self.options.trace else None

    def allocate(self, envs: int, length: int) -> State:
        return allocate(self._table, self._specs, envs, length)

    def schedule(self, state: State) -> pd.DataFrame:
        first, length = state.turn.first, state.turn.length
        jobs, logged = state.jobs[:length], self.log.jobs.iloc[first : first + length]
        return pd.DataFrame(
            {
                "job_id": logged.job_id.to_numpy(),
                **{name: jobs[name] for name in ("submit", "start", "end")},
                "cluster": pd.Categorical.from_codes(jobs["cluster"], dtype=self._names),
                **{name: logged[name].to_numpy() for name in (*RESOURCES, "runtime")},
            }
        )

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        bound = lower_bound(schedule, self.capacities, self.federation.speeds / 1000)
        return measures.measure(schedule, self.capacities) | {"lower_bound_s": bound}

    def job_attributes(self) -> dict[str, pd.Series]:
        jobs = self.log.jobs
        return {"size": jobs.cpus, "length": jobs.runtime} | ({"user": jobs.user} if "user" in jobs else {})

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        jobs = self.log.jobs.iloc[episode.first : episode.first + episode.length]
        return {"size": jobs.cpus.rename("CPUs"), "length": jobs.runtime}

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        logged = self.log.jobs.iloc[episode.first : episode.first + episode.length]
        return audit.audit(timeline, logged, self.federation, episode.load)
