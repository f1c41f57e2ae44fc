"""What the gpu world's rule sets share: the workload, the cluster and the schedule."""

import hashlib
from functools import cached_property
from inspect import getdoc
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from schedlab.envs.arrays import Record, Table
from schedlab.envs.built_in import MEAN_JCT, TIME_LOST, BuiltInWorld
from schedlab.envs.gpu import evaluations, measures
from schedlab.envs.gpu.cluster import Cluster, preset_cluster, read_cluster
from schedlab.envs.gpu.exclusive.state import State as ExclusiveState
from schedlab.envs.gpu.options import USUAL_JOBS, GpuOptions
from schedlab.envs.gpu.shared.state import State as SharedState
from schedlab.envs.gpu.workload import fit_to, make_entries
from schedlab.errors import SchedlabError
from schedlab.traces.gpu.generator import generate
from schedlab.traces.gpu.model import GpuLog
from schedlab.traces.gpu.rows import READ_ANEW
from schedlab.traces.gpu.speeds import read_gpu_jobs
from schedlab.traces.splits import DRAWN, FEW_CHOOSING_JOBS, MIN_JOBS, SMALL_LOG, Pool, Splits

# Philly's arrivals follow the clock, so they form a log. The other scenarios' are a pool to draw from.
GENERATED_JOBS = dict.fromkeys(USUAL_JOBS, 4096) | {"philly": 80_000}
# Stints in a batch of environments, at least and at most. Only those that get written cost memory.
LEAST_STINTS, MOST_STINTS = 4 * 10**6, 10**8
MAX_YEARS, YEAR_S = 100, 365 * 86_400
Played = ExclusiveState | SharedState


class GpuWorld(BuiltInWorld, name="gpu"):
    Options = GpuOptions
    objective = MEAN_JCT
    tail = TIME_LOST
    side_effects = {"eval_stop": ("false_stops_pct", "quality_pct")}  # noqa: RUF012
    options: GpuOptions
    axis_label: str
    """What its picture stacks, with a place for the cluster's GPUs."""

    def __init__(
        self, options: GpuOptions, log: GpuLog | None = None, cluster: Cluster | None = None
    ) -> None:
        if options.trace:
            log = log or read_gpu_jobs(options.trace, options.speeds, options.columns)
        scenario = options.scenario or (log and log.scenario)
        assert scenario, "without a trace, the options name one"
        is_generated = log is None
        log = log or generate(
            "mixed" if scenario == "shared" else scenario, GENERATED_JOBS[scenario], 0, options.speeds
        )
        cluster = cluster or (read_cluster(options.cluster) if options.cluster else preset_cluster(scenario))
        for key in cluster.sharing if scenario != "shared" else ():
            raise SchedlabError(f"{options.cluster} has {key}, which needs --scenario shared.")
        self.cluster = cluster.with_gpus(options.gpus) if options.gpus else cluster
        self.options = replace(options, scenario=scenario)

        source = Path(options.trace).name if options.trace else f"a generated {scenario} workload"
        self.log, self.profiles = fit_to(log, self.cluster, source)
        jobs = self.log.jobs
        self.entries = make_entries(jobs, self.profiles)
        self._outcomes = self._evaluated(source)
        self.work_done = jobs.work * self._outcomes.get("done", 1)
        self.entries["spared"] = 1000 * (jobs.work - self.work_done)
        self._fastest = self._at_their_fastest()
        if self._fastest.seconds.max() > MAX_YEARS * YEAR_S:
            name = jobs.job_id[self._fastest.seconds.idxmax()]
            raise SchedlabError(f"{source}: job {name} would run past the limit of {MAX_YEARS} years.")
        self.hides_future = not self.entries["known"].all()

        is_small = len(jobs) < MIN_JOBS
        is_pool = is_small or (is_generated and scenario != "philly")
        window = options.jobs or min(USUAL_JOBS[scenario], max(len(jobs), 2))
        self.splits = (Pool if is_pool else Splits)(len(jobs), window, source, FEW_CHOOSING_JOBS)
        if span := float(np.ptp(jobs.submit)):
            self.offered_load = float(self._fastest.seconds @ self._fastest.gpus) / (self.cluster.gpus * span)
        self.description = f"{source}, {len(jobs):,} jobs on {self.cluster.gpus:,} GPUs"
        self.description += f" of {Path(options.cluster).name}" if options.cluster else ""
        self.description += f", at the speeds of {Path(options.speeds).name}" if options.speeds else ""
        # Generated jobs may differ in a last digit between platforms, so they go by name.
        self.workload_id = f"generated-{scenario}" if is_generated else self.log.digest
        if options.cluster or options.speeds:
            self.workload_id += f"-{self._setting_digest()}"
        self.is_read_anew = not READ_ANEW.isdisjoint(self.log.dropped)
        self.caveats = [*self.log.caveats, *([SMALL_LOG] if is_small else [])]

    @cached_property
    def workload_details(self) -> str:  # type: ignore[override]
        """Tenants, models, weights, which jobs are elastic, and the speeds that were found beside a trace."""
        if not self.options.trace:
            return ""
        digest = hashlib.sha256()
        for name in ("tenant", "profile", "weight", "known"):
            digest.update(self.entries[name].astype("<f8").tobytes())
        for profile in self.profiles:
            # To three digits, so that platforms agree.
            speeds = [f"{each:.3g}" for each in profile.speeds.sum((2, 3)).ravel()]
            digest.update(repr((speeds, *map(int, profile[1:]))).encode())
        return digest.hexdigest()[:16]

    @property
    def job_traits(self) -> np.ndarray | None:
        return self.log.jobs[["submit", "workers", "work"]].to_numpy(float) if self.options.trace else None

    def _setting_digest(self) -> str:
        """Tells users' own clusters and speeds apart by their content."""
        cluster = self.cluster
        nodes = [(each.type, each.count, each.gpus, each.cpus, each.speed) for each in cluster.nodes]
        costs = (cluster.round_seconds, cluster.react, cluster.restart_seconds, cluster.spread_speed)
        speeds = [f"{profile.fastest.max():.3g}" for profile in self.profiles]
        setting = nodes, list(map(float, costs)), speeds, *cluster.sharing.items()
        return hashlib.sha256(repr(setting).encode()).hexdigest()[:8]

    def _evaluated(self, source: str) -> pd.DataFrame:
        """What comes of each job's evaluations. It has no columns if no job is evaluated."""
        models, patience = self.log.jobs.model, self.options.eval_stop
        if evaluations.are_evaluated(models):
            return evaluations.outcomes(models, patience)
        if patience:
            raise SchedlabError(
                f"--eval-stop reads the scores of fine-tuning jobs, and {source} has none. "
                "Use --scenario finetune, or a trace with the models lora, dpo or rlhf."
            )
        return pd.DataFrame()

    def _at_their_fastest(self) -> pd.DataFrame:
        """How long each job would take at its best size, and its GPUs then."""
        per_best, profile = np.array([each.per_best for each in self.profiles]), self.entries["profile"]
        gpus = np.array([each.fastest.max(0).argmax() * each.gpus for each in self.profiles])
        return pd.DataFrame({"seconds": self.work_done * per_best[profile], "gpus": gpus[profile]})

    def _fastest_ms(self, jobs: Table) -> np.ndarray:
        """What an episode's jobs would take alone."""
        return np.asarray(1000 * self._fastest.seconds.to_numpy()[jobs["entry"]])

    def _rounds_a_job(self) -> float:
        return float(self._fastest.seconds.mean() / (self.cluster.round_seconds or np.inf))

    def _stints_each(self, envs: int, length: int) -> int:
        expected = envs * length * (16 + 4 * self._rounds_a_job())
        return int(np.clip(expected, LEAST_STINTS, MOST_STINTS)) // envs

    def step_limit(self, length: int) -> int:
        return int(length * (10_000 + 1000 * self._rounds_a_job()))

    def schedule(self, state: Played) -> pd.DataFrame:
        jobs, first = state.jobs[: state.turn.length], state.turn.first
        entry, origin = jobs["entry"], 0 if first == DRAWN else self.entries["submit"][first]
        names = self.log.jobs.job_id.array[entry]
        if first == DRAWN:
            names = [f"{n}:{name}" for n, name in enumerate(names.tolist(), 1)]
        return pd.DataFrame(
            {
                "job_id": names,
                **{name: (origin + jobs[name]) / 1000 for name in ("submit", "start", "end")},
                "tenant": self.log.jobs.tenant.iloc[entry].to_numpy(),
                "gpu_seconds": jobs["service"] / 1000,
                "preemptions": jobs["preemptions"],
                "resizes": jobs["resizes"],
                **{f"fastest_{name}": column.to_numpy()[entry] for name, column in self._fastest.items()},
                "queued_s": (jobs["end"] - jobs["submit"] - jobs["ran"]) / 1000,
                "lost_s": (jobs["end"] - jobs["submit"] - self._fastest_ms(jobs)).clip(min=0) / 1000,
                **{name: column.to_numpy()[entry] for name, column in self._outcomes.items()},
            }
        )

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        found = measures.measure(schedule, self.cluster.gpus)
        return found | evaluations.measure(schedule) if "quality" in schedule else found

    def meanings(self) -> list[str]:
        return [*super().meanings(), getdoc(evaluations.measure) or ""]

    def job_attributes(self) -> dict[str, pd.Series]:
        return {"size": self._fastest.gpus, "length": self._fastest.seconds, "user": self.log.jobs.tenant}

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        size = schedule.fastest_gpus.rename("GPUs")
        return {"size": size, "length": schedule.fastest_seconds, "user": schedule.tenant}

    def _stints(self, state: Played, *of_jobs: str) -> dict[str, Table]:
        """A timeline's columns, in milliseconds from the episode's start, and those fields of the jobs."""
        if state.cluster.stints > len(state.stints):
            raise SchedlabError(
                f"a policy restarted jobs {state.cluster.stints:,} times in an episode, past the "
                f"{len(state.stints):,} that can be audited. Preempt less, or use fewer --jobs."
            )
        stints = state.stints[: state.cluster.stints]
        # By field, as NumPy is slow to gather whole records.
        columns = {name: stints[name].astype(np.int64) for name in stints.dtype.names or ()}
        return columns | {name: state.jobs[name][columns["job"]] for name in ("entry", "submit", *of_jobs)}
