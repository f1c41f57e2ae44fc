"""The federation world, put together."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.federation import audit, measures, rules
from schedlab.envs.federation.features import PICK_CLUSTER
from schedlab.envs.federation.options import GENERATED_LOAD, FederationOptions
from schedlab.envs.federation.state import State, allocate
from schedlab.envs.federation.workload import cluster_table, job_table, load_workload
from schedlab.envs.presets import read_preset
from schedlab.envs.world import Tail, World
from schedlab.traces.batch import estimates
from schedlab.traces.federation.model import RESOURCES
from schedlab.traces.splits import Splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FederationWorld(World):
    name = "federation"
    options: FederationOptions
    Options = FederationOptions
    state_type = State
    is_guarded = False
    kinds = (PICK_CLUSTER,)
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    baselines = "schedlab.agents.federation.heuristics:BASELINES"
    standard_baseline = "least-load"
    preset = read_preset("federation")
    leak_test = "schedlab.envs.federation.future:forks"
    observer = "schedlab.envs.federation.observer:Observer"
    objective = measures.OBJECTIVE
    tail = Tail("end", "completion time", "took")

    def __init__(self, options: FederationOptions) -> None:
        self.options = options
        self.log, self.federation, self.capacities, self.offered_load = load_workload(options)
        jobs, source = self.log.jobs, Path(options.trace).name if options.trace else "a generated workload"
        self.splits = Splits(len(jobs), options.window, options.trace or source, training_overlap=1)
        is_exact = options.estimates == "exact"
        self.caveats = [*self.log.caveats, *estimates.caveats(jobs, is_exact=is_exact)]
        self.reveals_future = is_exact or estimates.are_run_times(jobs)
        count = len(self.capacities)
        self.description = f"{source}, {len(jobs):,} jobs on {count} cluster{'s' * (count > 1)}"
        self.description += f" of {Path(options.cluster).name}" if options.cluster else ""
        self._table = job_table(estimates.made_exact(jobs) if is_exact else jobs)
        self._names = pd.CategoricalDtype(self.federation.names)
        self._specs = cluster_table(self.federation, self.capacities)
        # Generated jobs may differ in a last digit between platforms, so they go by name.
        named = self.log.digest if options.trace else f"generated-{options.load or GENERATED_LOAD:g}"
        self.workload_id = f"{named}-{self._clusters_digest()}"
        if options.trace:
            self.workload_details, self.is_read_anew = self.log.details, self.log.is_read_anew

    def jobs(self) -> pd.DataFrame:
        return self.log.jobs

    @property
    def job_traits(self) -> np.ndarray | None:
        jobs = self.log.jobs
        traits = [jobs.get("logged_submit", jobs.submit), jobs.runtime, jobs.cpus]
        return np.column_stack(traits) if self.options.trace else None

    def _clusters_digest(self) -> str:
        numbers = np.column_stack([self._specs[name] for name in ("capacity", "speed", "backfills")])
        return hashlib.sha256(numbers.astype("<i8").tobytes()).hexdigest()[:8]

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
                **{name: logged[name].to_numpy() for name in RESOURCES},
            }
        )

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure(schedule, self.capacities)

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        logged = self.log.jobs.iloc[episode.first : episode.first + episode.length]
        return audit.audit(timeline, logged, self.federation, episode.load)

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.federation.pictures import draw  # matplotlib is slow to import.

        return draw(timelines, self.capacities)
