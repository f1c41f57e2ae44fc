"""What the pods world's `fill` and `timed` share."""

from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from schedlab.envs.pods.features import PICK_NODE
from schedlab.envs.pods.fill.splits import spans_of
from schedlab.envs.pods.mix import mix_of, mix_tables
from schedlab.envs.pods.options import PodsOptions
from schedlab.envs.pods.state import State
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.pods.workload import OfPods, load_workload

if TYPE_CHECKING:
    pass


class PodsWorld(OfPods):
    state_type = State
    kinds = (PICK_NODE,)
    baselines = "schedlab.agents.pods.heuristics:BASELINES"
    observer = "schedlab.envs.pods.observer:Observer"

    def __init__(self, options: PodsOptions) -> None:
        self.options = options
        self._take(load_workload(options))
        self.spans = spans_of(self.workload)
        self.mix = mix_of(self.workload.pods.iloc[self.spans[options.statistics]])

    def _share_tables(self, parts: np.ndarray, usual_load: float | None) -> None:
        pods, nodes, by_gpu = self.workload.pods, self.workload.nodes, self.workload.by_gpu
        self.workload_id = f"{self.workload.identity}-{self.options.load or usual_load or 'own'}"
        models = sorted({"", *nodes.model})
        machines = machine_table(nodes, models, by_gpu)
        self.shared = (
            request_table(pods, models, by_gpu),
            machines,
            parts,
            setting_of(machines, self.offered_load, pods.priority.min()),
            mix_tables(self.mix, models, int(nodes.gpus.max())),
        )

    @property
    def facts(self) -> dict[str, Any]:
        return {"mix": msgspec.to_builtins(self.mix)}

    def tally(self, batch: State) -> dict[str, int]:
        return {"episodes": len(batch.cluster)}
