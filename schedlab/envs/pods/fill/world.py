"""The pods world where no pod leaves, put together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from schedlab.envs.pods import audit, measures, records
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.fill import rules
from schedlab.envs.pods.fill.splits import SHORT_LIST, fill_splits
from schedlab.envs.pods.options import FILL_LOAD, PodsOptions
from schedlab.envs.pods.state import State, allocate
from schedlab.traces.pool import SPLITS
from schedlab.traces.splits import MIN_JOBS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FillWorld(PodsWorld):
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    shaped_reward = staticmethod(rules.shaped_reward)
    tail = None

    def __init__(self, options: PodsOptions) -> None:
        super().__init__(options)
        self.objective, self.offered_load = (
            measures.allocation(self.workload.by_gpu),
            options.load or FILL_LOAD,
        )
        self.splits, table = fill_splits(self.workload, self.spans, self.offered_load)
        self.caveats = [*self.caveats, *[SHORT_LIST] * (len(self.workload.pods) < MIN_JOBS)]
        self._share_tables(table, FILL_LOAD)

    def allocate(self, envs: int, length: int) -> State:
        # How many pods reach the load is left to chance.
        room = 3 * length + 1000
        return allocate(self.shared, envs, room, room)

    def timeline(self, state: State) -> pd.DataFrame:
        return records.timeline(state, self.workload, is_timed=False)

    def schedule(self, state: State) -> pd.DataFrame:
        return records.fill_schedule(self.timeline(state), self.workload)

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        return measures.measure_fill(schedule, self.objective)

    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        part = self.spans[SPLITS[episode.seed % len(SPLITS)]]
        return audit.audit_fill(timeline, self.workload.pods, self.workload.nodes, part)

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.pods.pictures import draw_fill  # matplotlib is slow to import.

        return draw_fill(timelines, self.workload)
