"""The pods world where pods come and go, put together."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.pods.base import PackingWorld
from schedlab.envs.pods.options import TIMED_LOAD, TIMED_WINDOW, PodsOptions
from schedlab.envs.pods.state import SPAN, State, allocate
from schedlab.envs.pods.timed import measures, rules
from schedlab.envs.pods.timed.audit import audit
from schedlab.envs.pods.workload import load_workload, paced
from schedlab.traces.splits import Splits

GENERATED_PODS, STAYS_PER_POD = 400_000, 8


class TimedWorld(PackingWorld):
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    objective = measures.PENDING
    job_times = "schedlab.envs.pods.job_times:timed_times"

    def __init__(self, options: PodsOptions) -> None:
        workload, window = load_workload(options, GENERATED_PODS), options.window or TIMED_WINDOW
        self.splits = Splits(len(workload.pods), window, workload.source)
        load = options.load or (None if options.trace else TIMED_LOAD)
        super().__init__(options, paced(workload, self.splits, load), np.zeros(0, SPAN), load or "own")

    def allocate(self, envs: int, length: int) -> State:
        return allocate(self.shared, envs, length, STAYS_PER_POD * length)

    def timeline(self, state: State) -> pd.DataFrame:
        return measures.timeline(state, self.workload)

    def schedule(self, state: State) -> pd.DataFrame:
        return measures.schedule(self.timeline(state), self.workload)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure(schedule, self.workload)

    def audit(self, timeline: pd.DataFrame, episode: Record) -> list[str]:
        return audit(timeline, self.workload.pods, self.workload.nodes, episode, self.guard_hours)
