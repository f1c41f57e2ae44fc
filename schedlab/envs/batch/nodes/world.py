"""The batch world on nodes, put together."""

import copy
import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from schedlab.envs.arrays import Record
from schedlab.envs.batch.base import RigidJobsWorld
from schedlab.envs.batch.nodes import audit, rules, tables, workload
from schedlab.envs.batch.nodes.features import PICK_JOB
from schedlab.envs.batch.nodes.state import BACKFILL_CODES, State, allocate
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.workload import config_of
from schedlab.envs.built_in import WithBackfills
from schedlab.envs.world import OwnState, World
from schedlab.traces.batch.cluster.model import MB_PER_GB, UNDIVIDED

# A pass that plans may pick every waiting job.
STEPS_A_JOB = 100_000


class NodesWorld(RigidJobsWorld, WithBackfills):
    state_type = State
    kinds = (PICK_JOB,)
    reset, act = staticmethod(rules.reset), staticmethod(rules.act)
    baselines = "schedlab.agents.batch.slurm:BASELINES"
    standard_baseline = "slurm"
    observer = "schedlab.envs.batch.nodes.observer:Observer"
    leak_test = "schedlab.envs.batch.nodes.future:forks"
    picture = "schedlab.envs.batch.nodes.pictures:draw"
    backfills = tuple(BACKFILL_CODES)

    def __init__(self, options: BatchOptions) -> None:
        logged = workload.load_site(options)
        self.site = site = workload.paced(logged, options.load)
        cluster, nodes = site.cluster, len(site.cluster.nodes)
        machine = f"{nodes:,} node{'s' * (nodes > 1)} with {cluster.cores:,} cores"
        super().__init__(
            options, logged.log, site.log, machine + f" and {cluster.gpus:,} GPUs" * bool(cluster.gpus)
        )
        self.offered_load = site.load
        self._shared = tables.shared_of(site, options.backfill or "easy")
        self._node_names = pa.array([node.name for node in cluster.nodes])
        self.workload_id += f"-nodes-{self._digest()}"

    def _digest(self) -> str:
        """Of the cluster and of what jobs ask of it, whatever the files' names or formats."""
        digest, requests = (
            hashlib.sha256(self.site.cluster.sizes.astype("<i8").tobytes()),
            self._shared.requests,
        )
        for name in ("nodes", "cores", "memory", "gpus", "is_exclusive") if self.options.trace else ():
            digest.update(requests[name].astype("<i8").tobytes())
        return digest.hexdigest()[:16]

    @property
    def sizes(self) -> dict[str, float]:
        return super().sizes | {"gpus": self.site.cluster.gpus}

    def with_backfill(self, name: str) -> World:
        if name == (self.options.backfill or "easy"):
            return self
        other, site = copy.copy(self), self._shared.site.copy()
        site["backfill"] = BACKFILL_CODES[name]
        other.options, other._shared = replace(self.options, backfill=name), self._shared._replace(site=site)
        return other

    def allocate(self, envs: int, length: int) -> State:
        return allocate(
            self._table, self._pasts, config_of(self.options, self.log.processors), self._shared, envs, length
        )

    def step_limit(self, length: int) -> int:
        return STEPS_A_JOB * length

    def schedule(self, state: OwnState) -> pd.DataFrame:
        schedule = self._with_requests(super().schedule(state), state.turn.first)
        ends = np.append(0, np.cumsum(schedule.nodes))
        names = pa.LargeListArray.from_arrays(ends, self._node_names.take(state.placements[: ends[-1]]))
        return schedule.assign(node_list=pd.array(pc.binary_join(names, ","), "str"))

    def _with_requests(self, schedule: pd.DataFrame, first: int) -> pd.DataFrame:
        fits = self.site.fits.iloc[first + schedule.index].set_axis(schedule.index)
        return schedule.assign(
            partition=fits.partition,
            nodes=fits.nodes,
            memory_gb=fits.nodes * fits.memory_mb / MB_PER_GB,
            gpus=fits.nodes * fits.gpus,
        )

    def recorded(self, jobs: range) -> pd.DataFrame | None:
        schedule = super().recorded(jobs)
        return None if schedule is None else self._with_requests(schedule, jobs.start)

    def timeline(self, state: State) -> pd.DataFrame:
        """A row for each job and node, with what it takes there."""
        fits = self.site.fits.iloc[state.turn.first : state.turn.first + state.turn.length]
        job = np.repeat(np.arange(len(fits)), fits.nodes)
        times = super().schedule(state)[["job_id", "submit", "start", "end"]].iloc[job].reset_index(drop=True)
        each = {name: fits[name].array[job] for name in ("partition", "cores", "gpus")}
        return times.assign(job=job, node=state.placements[: len(job)], **each)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        """Where the cluster has GPUs, `gpu_utilisation` is the same share of their time."""
        measures, gpus = super().measure(schedule), self.site.cluster.gpus
        if gpus:
            used = (schedule.gpus * (schedule.end - schedule.start).astype(float)).sum()
            measures["gpu_utilisation"] = float(used / (gpus * (schedule.end.max() - schedule.submit.min())))
        return measures

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        is_divided = len(self.site.cluster.partitions.keys() - {UNDIVIDED}) > 1
        return super().job_groups(schedule, episode) | (
            {"partition": schedule.partition} if is_divided else {}
        )

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        jobs = self.log.jobs
        logged = jobs.iloc[episode.first : episode.first + episode.length]
        return audit.audit(timeline, logged, self.site.cluster, episode.load, jobs.submit.iloc[-1])
