"""The pods world where pods come and go, put together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schedlab.envs.pods import audit, measures, pacing, records
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.options import TIMED_LOAD, TIMED_WINDOW, PodsOptions
from schedlab.envs.pods.state import PART, State, allocate
from schedlab.envs.pods.timed import rules
from schedlab.traces.splits import Splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAYS_PER_POD = 8


class TimedWorld(PodsWorld):
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    objective = measures.PENDING

    def __init__(self, options: PodsOptions) -> None:
        super().__init__(options)
        workload, window = self.workload, options.window or TIMED_WINDOW
        self.splits = Splits(len(workload.pods), window, workload.source, training_overlap=1)
        usual_load = None if options.trace else TIMED_LOAD
        if load := options.load or usual_load:
            self.workload, self.offered_load = pacing.paced(workload, self.splits, load), load
        else:
            self.offered_load = pacing.window_load(workload, self.splits)
            self.caveats = [*self.caveats, *pacing.notes_on_load(self.offered_load)]
        self.caveats = [
            *self.caveats,
            *pacing.notes_on_overload(self.workload, self.splits, self.offered_load),
        ]
        self._share_tables(np.zeros(0, PART), usual_load)

    def allocate(self, envs: int, length: int) -> State:
        return allocate(self.shared, envs, length, STAYS_PER_POD * length)

    def timeline(self, state: State) -> pd.DataFrame:
        return records.timeline(state, self.workload, is_timed=True)

    def schedule(self, state: State) -> pd.DataFrame:
        return records.timed_schedule(self.timeline(state), self.workload)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure_timed(schedule)

    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        logged = self.workload.pods.iloc[episode.first : episode.first + episode.length]
        return audit.audit_timed(timeline, logged, self.workload.nodes, episode.load)

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.pods.pictures import draw_timed  # matplotlib is slow to import.

        return draw_timed(timelines, self.workload)
