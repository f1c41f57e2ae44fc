"""What the rule sets' worlds share."""

import msgspec
import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.built_in import BuiltInWorld
from schedlab.envs.pods.features import PICK_NODE
from schedlab.envs.pods.mix import mix_of, mix_tables
from schedlab.envs.pods.options import COMPOSED_GUARD_HOURS, TIMED_GUARD_HOURS, PodsOptions
from schedlab.envs.pods.state import Shared, State
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.pods.workload import Workload
from schedlab.envs.world import Tail
from schedlab.traces.pods.model import MILLI


class PodsWorld(BuiltInWorld, name="pods"):
    Options = PodsOptions
    min_training_jobs = 500
    tail: Tail | None = Tail("pending_s", "pending time", "were pending")
    options: PodsOptions

    def __init__(self, options: PodsOptions, workload: Workload) -> None:
        self.options, self.workload = options, workload
        self.description, self.caveats = workload.description, workload.caveats
        self.workload_details, self.is_read_anew = workload.details, workload.is_read_anew
        self.offered_load, self.reveals_future = workload.load, options.statistics == "all"
        usual = TIMED_GUARD_HOURS if options.scenario == "timed" else COMPOSED_GUARD_HOURS
        self.guard_hours = usual if options.guard_hours is None else options.guard_hours

    @property
    def job_traits(self) -> np.ndarray | None:
        return self.workload.traits

    def job_attributes(self) -> dict[str, pd.Series]:
        workload, pods = self.workload, self.workload.pods
        size = (workload.demands / 1000).rename(f"{workload.resource}s")
        return {"size": size, "length": pods.runtime} | ({"user": pods.app} if "app" in pods else {})

    def job_groups(self, schedule: pd.DataFrame, episode: Record) -> dict[str, pd.Series]:
        rows = slice(episode.first, episode.first + episode.length)
        return {name: each.iloc[rows] for name, each in self.job_attributes().items()}


class PackingWorld(PodsWorld):
    """`fill` and `timed`, which have no mechanisms, and the same state and features."""

    state_type = State
    kinds = (PICK_NODE,)
    baselines = "schedlab.agents.pods.heuristics:BASELINES"
    observer = "schedlab.envs.pods.observer:Observer"

    def __init__(self, options: PodsOptions, workload: Workload, spans: np.ndarray, load_id: object) -> None:
        super().__init__(options, workload)
        pods, nodes, by_gpu = workload.pods, workload.nodes, workload.by_gpu
        self.workload_id = f"{workload.identity}-{load_id}"
        self.mix = mix_of(pods.iloc[workload.span(options.statistics)])
        machines = machine_table(nodes, workload.models, by_gpu)
        share_unit = int(np.gcd.reduce(pods.gpu_milli.to_numpy(np.int64), initial=MILLI))
        self.shared: Shared = (
            request_table(pods, workload.models, by_gpu),
            machines,
            spans,
            setting_of(machines, workload.load, pods.priority.min(), self.guard_hours, share_unit),
            mix_tables(self.mix, workload.models, int(nodes.gpus.max())),
        )

    @property
    def facts(self) -> dict[str, object]:
        return {"mix": msgspec.to_builtins(self.mix)}

    def tally(self, batch: State) -> dict[str, int]:
        return {"episodes": len(batch.cluster)}
