"""The tables that the rules read, from the workload and the cluster."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Table
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.shared.state import CONFIG, DEVICE, JOB, MAX_WORKERS
from schedlab.envs.gpu.state import NOBODY
from schedlab.envs.guard import guard_ticks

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


def draw_jobs(entries: Table, fastest: pd.DataFrame) -> Table:
    """A gang of more than `MAX_WORKERS` counts as one of that many, and takes as much longer."""
    table, gpus = np.zeros(len(entries), JOB), fastest.gpus.to_numpy().clip(min=1)
    table["entry"], table["start"] = range(len(table)), NOBODY
    table["submit"], table["gap"] = entries["submit"], entries["gap"]
    table["asked"] = gpus.clip(max=MAX_WORKERS)
    table["work"] = np.ceil(1000 * fastest.seconds * gpus / table["asked"])
    for stream, (name, limits) in enumerate(TRAITS.items()):
        table[name] = derive_rng(0, stream).uniform(*limits, len(table)).round(2)
    table["error"] = derive_rng(0, len(TRAITS)).lognormal(0, ESTIMATE_ERROR, len(table)).round(2)
    table["guess"] = np.where(entries["known"], 0, 1000 * GUESS_S)
    table["accuracy"] = table["best_accuracy"]
    return table


def make_devices(cluster: Cluster) -> Table:
    """A node goes by its first device. Work is the time on the fastest type, so speeds are relative to it."""
    nodes = [(size, cluster.speed(name)) for name in cluster.types for size in cluster.node_sizes(name)]
    sizes, speeds = map(np.array, zip(*nodes, strict=True))
    table = np.zeros(cluster.gpus, DEVICE)
    table["node"], table["node_end"] = np.repeat([sizes.cumsum() - sizes, sizes.cumsum()], sizes, axis=1)
    table["speed"] = np.repeat(speeds / speeds.max(), sizes)
    return table


def make_config(cluster: Cluster, guard_hours: float) -> Table:
    times = round(1000 * cluster.round_seconds), cluster.react, round(1000 * cluster.restart_seconds)
    slots = cluster.jobs_per_gpu or USUAL_JOBS_PER_GPU
    switches = cluster.migration is not False, cluster.deadlines is not False
    return np.array(
        [(*times, cluster.spread_speed, slots, *switches, guard_ticks(guard_hours, 1000))], CONFIG
    )
