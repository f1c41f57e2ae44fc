"""The pods world, put together: what its scenarios share, and each one's own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pandas as pd

from schedlab.envs.pods import audit, fill, measures, pacing, records, timed
from schedlab.envs.pods.features import PICK_NODE
from schedlab.envs.pods.mix import mix_of, mix_tables
from schedlab.envs.pods.options import FILL_LOAD, TIMED_LOAD, TIMED_WINDOW, PodsOptions
from schedlab.envs.pods.parts import SHORT_LIST, fill_parts, spans_of
from schedlab.envs.pods.state import PART, State, allocate, view
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.pods.workload import OfPods, load_workload
from schedlab.envs.world import Rules, World
from schedlab.traces.pool import SPLITS
from schedlab.traces.splits import MIN_JOBS, Parts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAYS_PER_POD = 8


class PodsWorld(OfPods):
    rules = Rules(view, fill.reset, fill.act, fill.totals, (PICK_NODE,), None, fill.shaped_reward)

    def __init__(self, options: PodsOptions) -> None:
        self.options = options
        self._take(load_workload(options))
        self.spans = spans_of(self.workload)
        self.mix = mix_of(self.workload.pods.iloc[self.spans[options.statistics]])

    @classmethod
    def with_options(cls, options: PodsOptions) -> World:
        if options.scenario in ("fill", "timed"):
            return TimedWorld(options) if options.scenario == "timed" else FillWorld(options)
        from schedlab.envs.pods.composed.world import ComposedWorld  # The other two needn't load its rules.

        return ComposedWorld(options)

    def _share_tables(self, parts: np.ndarray, usual_load: float | None) -> None:
        pods, nodes, by_gpu = self.workload.pods, self.workload.nodes, self.workload.by_gpu
        self.workload_id = f"{self.workload.identity}-{self.options.load or usual_load or 'own'}"
        models = sorted({"", *nodes.model})
        machines = machine_table(nodes, models, by_gpu)
        self.shared = (
            request_table(pods, models, by_gpu),
            machines,
            parts,
            setting_of(machines, self.load, pods.priority.min()),
            mix_tables(self.mix, models, int(nodes.gpus.max())),
        )

    @property
    def facts(self) -> dict[str, Any]:
        return {"mix": msgspec.to_builtins(self.mix)}

    def tally(self, batch: State) -> dict[str, int]:
        return {"episodes": len(batch.cluster)}


class FillWorld(PodsWorld):
    tail = None

    def __init__(self, options: PodsOptions) -> None:
        super().__init__(options)
        self.objective, self.load = measures.allocation(self.workload.by_gpu), options.load or FILL_LOAD
        self.parts, table = fill_parts(self.workload, self.spans, self.load)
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


class TimedWorld(PodsWorld):
    rules = Rules(view, timed.reset, timed.act, timed.totals, (PICK_NODE,))
    objective = measures.PENDING

    def __init__(self, options: PodsOptions) -> None:
        super().__init__(options)
        workload, window = self.workload, options.window or TIMED_WINDOW
        self.parts = Parts(len(workload.pods), window, workload.source, training_overlap=1)
        usual_load = None if options.trace else TIMED_LOAD
        if load := options.load or usual_load:
            self.workload, self.load = pacing.paced(workload, self.parts, load), load
        else:
            self.load = pacing.window_load(workload, self.parts)
            self.caveats = [*self.caveats, *pacing.notes_on_load(self.load)]
        self.caveats = [*self.caveats, *pacing.notes_on_overload(self.workload, self.parts, self.load)]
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
