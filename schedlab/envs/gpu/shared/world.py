"""The gpu world in the `shared` scenario, put together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.gpu import measures
from schedlab.envs.gpu.base import GpuWorld
from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.exclusive.state import NOBODY
from schedlab.envs.gpu.options import GpuOptions
from schedlab.envs.gpu.shared import rules
from schedlab.envs.gpu.shared.audit import audit
from schedlab.envs.gpu.shared.features import PICK_DEVICE, PICK_STEP
from schedlab.envs.gpu.shared.state import CONFIG, DEVICE, JOB, MAX_WORKERS, State, Tables, allocate
from schedlab.errors import SchedlabError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_JOBS_PER_GPU = 3
# What no log says of a job is drawn between these.
TRAITS = {
    "intensity": (0.2, 1),
    "memory": (15, 55),
    "half_life": (0.05, 0.3),
    "best_accuracy": (70, 95),
    "slack": (1.1, 3),
}
ESTIMATE_ERROR = 0.3
# For a job with only a duration, which nobody knows beforehand. It is about the median of Philly's jobs.
GUESS_S = 1200
DRAWN_TRAITS = "a log doesn't say how jobs share a GPU, learn or are due, so that is drawn at random."


class SharedWorld(GpuWorld):
    state_type = State
    kinds = (PICK_STEP, PICK_DEVICE)
    reset, act, totals = staticmethod(rules.reset), staticmethod(rules.act), staticmethod(rules.totals)
    baselines = "schedlab.agents.gpu.shared:BASELINES"

    def __init__(self, options: GpuOptions) -> None:
        if options.train_gpus:
            raise SchedlabError(
                "--scenario shared has no scale model, so it takes no --train-gpus. Use --gpus."
            )
        super().__init__(options)
        self.shared = Tables(self._entries(), _devices(self.cluster))
        self._shared_config = _config(self.cluster)
        self.caveats = [*self.caveats, *[DRAWN_TRAITS] * bool(options.trace)]
        if wide := int((self._fastest.gpus > MAX_WORKERS).sum()):
            self.caveats.append(
                f"{wide:,} gangs of over {MAX_WORKERS} GPUs run on that many, for as much longer."
            )

    def _entries(self) -> np.ndarray:
        """A gang of more than `MAX_WORKERS` counts as one of that many, and takes as much longer."""
        table, gpus = np.zeros(len(self.log.jobs), JOB), self._fastest.gpus.to_numpy().clip(min=1)
        table["entry"], table["start"] = range(len(table)), NOBODY
        table["submit"], table["gap"] = self.tables.entries["submit"], self.tables.entries["gap"]
        table["asked"] = gpus.clip(max=MAX_WORKERS)
        table["work"] = np.ceil(1000 * self._fastest.seconds * gpus / table["asked"])
        for stream, (name, limits) in enumerate(TRAITS.items()):
            table[name] = derive_rng(0, stream).uniform(*limits, len(table)).round(2)
        table["error"] = derive_rng(0, len(TRAITS)).lognormal(0, ESTIMATE_ERROR, len(table)).round(2)
        table["guess"] = np.where(self.tables.entries["known"], 0, 1000 * GUESS_S)
        table["accuracy"] = table["best_accuracy"]
        return table

    def allocate(self, envs: int, length: int) -> Any:
        return allocate(self.shared, self._shared_config, envs, length, self._stints_each(envs, length))

    def _own_columns(self, jobs: np.ndarray) -> dict[str, Any]:
        return {"accuracy_pct": jobs["accuracy"]} if self._shared_config["deadlines"][0] else {}

    def timeline(self, state: Any) -> pd.DataFrame:
        """A row for each time that a worker ran on a device, in milliseconds from the episode's start."""
        stints = self._stints(state)
        jobs = {name: state.jobs[name][stints["job"]] for name in ("entry", "submit")}
        return pd.DataFrame(
            {name: stints[name].astype(np.int64) for name in stints.dtype.names} | jobs | {"gpus": 1}
        )

    def measure(self, schedule: pd.DataFrame) -> dict[str, float]:
        """Sharing leaves utilisation and the lower bound without their meaning."""
        usual, own = (
            measures.measure(schedule, self.cluster.gpus),
            {str(name): float(values.mean()) for name, values in schedule.filter(["accuracy_pct"]).items()},
        )
        first = {name: usual[name] for name in ("mean_jct_s", "makespan_s")}
        return first | own | {name: usual[name] for name in ("p99_jct_s", "max_wait_s", "preemptions")}

    def audit(self, timeline: pd.DataFrame, episode: Any) -> list[str]:
        slots = self._shared_config["jobs_per_gpu"][0]
        return audit(timeline, self.shared.entries, self.shared.devices["speed"], slots, episode)

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        from schedlab.envs.gpu.pictures import draw  # matplotlib is slow to import.

        return draw(timelines, f"workers, on {self.cluster.gpus:,} GPUs")


def _devices(cluster: Cluster) -> np.ndarray:
    """A node goes by its first device. Work is the time on the fastest type, so speeds are relative to it."""
    nodes = [(size, cluster.speed(name)) for name in cluster.types for size in cluster.node_sizes(name)]
    sizes, speeds = map(np.array, zip(*nodes, strict=True))
    table = np.zeros(cluster.gpus, DEVICE)
    table["node"], table["node_end"] = (
        np.repeat(sizes.cumsum() - sizes, sizes),
        np.repeat(sizes.cumsum(), sizes),
    )
    table["speed"] = np.repeat(speeds / speeds.max(), sizes)
    return table


def _config(cluster: Cluster) -> np.ndarray:
    times = round(1000 * cluster.round_seconds), cluster.react, round(1000 * cluster.restart_seconds)
    sharing = (
        cluster.jobs_per_gpu or USUAL_JOBS_PER_GPU,
        cluster.migration is not False,
        cluster.deadlines is not False,
    )
    return np.array([(*times, cluster.spread_speed, *sharing)], CONFIG)
