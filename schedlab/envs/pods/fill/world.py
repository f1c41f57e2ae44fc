"""The pods world where no pod leaves, put together."""

import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.pods.base import PackingWorld
from schedlab.envs.pods.fill import measures, rules
from schedlab.envs.pods.fill.audit import audit
from schedlab.envs.pods.fill.splits import SHORT_LIST, fill_splits
from schedlab.envs.pods.options import FILL_LOAD, PodsOptions
from schedlab.envs.pods.state import State, allocate
from schedlab.envs.pods.workload import load_workload
from schedlab.traces.splits import MIN_JOBS, SPLITS

GENERATED_PODS = 30_000


class FillWorld(PackingWorld):
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    leak_test = "schedlab.envs.pods.future:fill_forks"
    picture = "schedlab.envs.pods.fill.pictures:draw"
    job_times = "schedlab.envs.pods.job_times:fill_times"
    tail = None

    def __init__(self, options: PodsOptions) -> None:
        workload = load_workload(options, GENERATED_PODS, needs_times=False)
        workload = workload._replace(load=options.load or FILL_LOAD)
        if len(workload.pods) < MIN_JOBS:
            workload.caveats.append(SHORT_LIST)
        self.objective = measures.allocation(workload)
        self.splits, spans = fill_splits(workload)
        super().__init__(options, workload, spans, workload.load)

    def allocate(self, envs: int, length: int) -> State:
        # How many pods reach the load is left to chance.
        room = 3 * length + 1000
        return allocate(self.shared, envs, room, room)

    def timeline(self, state: State) -> pd.DataFrame:
        return measures.timeline(state, self.workload)

    def schedule(self, state: State) -> pd.DataFrame:
        return measures.schedule(self.timeline(state), self.workload)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure(schedule, self.workload)

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        split = self.workload.span(SPLITS[episode.seed % len(SPLITS)])
        return audit(timeline, self.workload.pods, self.workload.nodes, split)
