"""The batch world on one pool of processors, put together."""

import copy

import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.batch import audit, rules, workload
from schedlab.envs.batch.base import RigidJobsWorld
from schedlab.envs.batch.features import PICK_JOB
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.scoring import NEVER
from schedlab.envs.batch.state import DEEP_QUEUE, State, allocate
from schedlab.traces.batch.entries import has_nodes

AS_POOL = "--machine pool leaves out the nodes, memory, GPUs and partitions that the log records."


class BatchWorld(RigidJobsWorld):
    state_type = State
    kinds = (PICK_JOB,)
    reset, act = staticmethod(rules.reset), staticmethod(rules.act)
    baselines = "schedlab.agents.batch.heuristics:BASELINES"
    standard_baseline = "easy"
    observer = "schedlab.envs.batch.observer:Observer"

    def __init__(self, options: BatchOptions) -> None:
        logged = workload.load_jobs(options)
        super().__init__(
            options, logged, workload.paced(logged, options), f"{logged.processors:,} processors"
        )
        # A user's feature may add up over the candidates.
        self.deep_queue = NEVER if options.extend else DEEP_QUEUE
        if options.trace and has_nodes(options.trace, options.columns):
            self.caveats = [*self.caveats, AS_POOL]

    def for_oracles(self) -> "BatchWorld":
        """They tell apart jobs whose features are equal, so even a deep queue must offer each of them."""
        other = copy.copy(self)
        other.deep_queue = NEVER
        return other

    def allocate(self, envs: int, length: int) -> State:
        config = workload.config_of(self.options, self.log.processors, self.deep_queue)
        return allocate(self._table, self._pasts, config, envs, length)

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        logged = self.log.jobs.iloc[episode.first : episode.first + episode.length]
        return audit.audit(timeline, logged, self.log.processors, episode.load)
