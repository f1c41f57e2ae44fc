"""What both rule sets of the batch world have in common."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from schedlab.envs.arrays import Record
from schedlab.envs.batch import measures, scoring, workload
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.state import ESTIMATE, PREDICTOR_CODES, Queueing
from schedlab.envs.built_in import BuiltInWorld, WithPredictors
from schedlab.envs.world import World
from schedlab.traces.batch import estimates
from schedlab.traces.batch.model import JobLog
from schedlab.traces.splits import Splits

# With fewer known, the log's waits say little about the rest.
MOST_RECORDED = 0.95


class RigidJobsWorld(BuiltInWorld, WithPredictors, name="batch"):
    options: BatchOptions
    Options = BatchOptions
    totals = staticmethod(scoring.totals)
    predictors = tuple(PREDICTOR_CODES)
    shares_agents = True
    deep_queue = scoring.NEVER
    """With more jobs waiting, those whose features are equal are offered one at a time."""

    def __init__(self, options: BatchOptions, logged: JobLog, paced: JobLog, machine: str) -> None:
        """`paced` has the arrivals of `--load`, and `machine` is in words."""
        self.options, self._logged, self.log = options, logged, paced
        self.objective = measures.OBJECTIVES[options.objective]
        self.splits = Splits(len(self.log.jobs), options.window, options.trace or "the generated workload")
        self.offered_load = self.log.load
        source = Path(options.trace).name if options.trace else f"a generated workload ({options.scenario})"
        self.description = f"{source}, {len(self.log.jobs):,} jobs on {machine}"
        # Generated jobs may differ in a last digit between platforms, so they go by name.
        model = "generated" if options.scenario == "lublin" else options.scenario
        self.workload_id = self._logged.digest if options.trace else f"{model}-{self.log.processors}"
        if options.load:
            self.description += f" at a load of {options.load:g}"
            self.workload_id += f"-{options.load}"
        if options.trace:
            self.workload_details, self.is_read_anew = self.log.details, self.log.is_read_anew
        jobs, is_exact = self.log.jobs, options.estimates == "exact"
        self.reveals_future = is_exact or estimates.are_run_times(jobs)
        self.caveats = [*self.log.caveats, *estimates.caveats(jobs, is_exact=is_exact)]
        if (name := options.predictor) not in (None, "estimate"):
            self.caveats.append(f"with --predictor {name}, a baseline such as easy plays as easy+{name}.")
        self._table, self._pasts = workload.job_tables(estimates.made_exact(jobs) if is_exact else jobs)
        self._job_ids = jobs.job_id.array
        self._has_guesses = not self._table["estimate"].all()

    def jobs(self) -> pd.DataFrame:
        return self.log.jobs

    @property
    def job_traits(self) -> np.ndarray | None:
        traits = self._logged.jobs[["submit", "runtime", "processors"]]
        return traits.to_numpy() if self.options.trace else None

    @property
    def sizes(self) -> dict[str, float]:
        return super().sizes | {"processors": self.log.processors}

    def recorded(self, jobs: range) -> pd.DataFrame | None:
        """Its index counts from the first of them. Stretched arrivals and other GPUs have no record."""
        logged = self.log.jobs.iloc[jobs.start : jobs.stop].reset_index(drop=True)
        is_changed = self.options.load or self.options.gpus is not None
        if is_changed or "wait" not in logged or logged.wait.notna().mean() < MOST_RECORDED:
            return None
        start = logged.submit + logged.wait
        times = logged[["job_id", "submit", "processors"]].assign(start=start, end=start + logged.runtime)
        return times.assign(estimate=logged.estimate.where(logged.estimate > 0))[start.notna()]

    def with_predictor(self, name: str) -> World:
        if name == (self.options.predictor or "estimate"):
            return self
        other = copy.copy(self)
        other.options = replace(self.options, predictor=name)
        return other

    def schedule(self, state: Queueing) -> pd.DataFrame:
        first, length = state.turn.first, state.turn.length
        jobs = state.jobs[:length]
        schedule = pd.DataFrame(
            {
                "job_id": self._job_ids[first : first + length],
                "submit": jobs["submit"],
                "start": jobs["start"],
                "end": jobs["start"] + jobs["runtime"],
                "processors": jobs["width"].astype(np.int64),
                "estimate": jobs["limit"],
            }
        )
        if self._has_guesses:
            schedule["predicted"] = schedule.estimate
            schedule["estimate"] = schedule.estimate.astype("Int64").mask(jobs["is_guessed"] > 0)
        if state.config.predictor != ESTIMATE:
            schedule["predicted"] = state.forecasts["seconds"][:length]
        return schedule

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure(schedule, self.log.processors)

    def job_attributes(self) -> dict[str, pd.Series]:
        jobs = self.log.jobs
        return {"size": jobs.processors, "length": jobs.runtime, "user": jobs.user}

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        rows = slice(episode.first, episode.first + episode.length)
        return {name: each.iloc[rows] for name, each in self.job_attributes().items()}
