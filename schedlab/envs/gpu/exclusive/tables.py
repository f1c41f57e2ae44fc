"""The tables that the rules read, from the workload and the cluster."""

import numpy as np

from schedlab.envs.arrays import Table
from schedlab.envs.gpu.cluster import Cluster
from schedlab.envs.gpu.exclusive.state import CONFIG, GPU_TYPE, PROFILE, SHAPE, Tables
from schedlab.envs.gpu.exclusive.twins import DEEP, has_a_burst
from schedlab.envs.gpu.workload import Profile
from schedlab.envs.guard import OFF, guard_ticks
from schedlab.traces.gpu.model import PACKED, SPREAD

# The slope where no larger shape exists.
DEAD_END = -1.0


def make_tables(
    entries: Table, profiles: list[Profile], cluster: Cluster, guard_hours: float
) -> tuple[Tables, Table]:
    """The tables and the rules' configuration."""
    shapes = [_shapes(profile, cluster) for profile in profiles]
    firsts = np.cumsum([0, *(each.size for each in shapes)])
    records = [
        (
            first,
            *profile[1:4],
            profile.speeds.shape[3] - 1,
            profile.speeds.shape[2] - 1,
            profile.elastic,
            sum(1 << place for place, speeds in enumerate(profile.speeds) if speeds.any()),
            profile.per_best,
        )
        for first, profile in zip(firsts, profiles, strict=False)
    ]
    sizes = [sorted(cluster.node_sizes(name), reverse=True) for name in cluster.types]
    node_sizes, types = np.concatenate(sizes).astype(np.int32), np.zeros(len(sizes), GPU_TYPE)
    types["gpus"], types["last_node"] = list(map(sum, sizes)), np.cumsum(list(map(len, sizes)))
    types["first_gpu"] = types["gpus"].cumsum() - types["gpus"]
    types["first_node"][1:] = types["last_node"][:-1]
    tables = Tables(
        entries,
        np.array(records, PROFILE),
        np.concatenate([each.ravel() for each in shapes]),
        types,
        node_sizes,
        np.repeat(np.arange(len(node_sizes), dtype=np.int32), node_sizes),
    )
    config = (
        *(len(types), cluster.gpus, cluster.cpus, 1 / cluster.gpus, 1 / (cluster.cpus or 1)),
        *(round(1000 * cluster.round_seconds), cluster.react, round(1000 * cluster.restart_seconds)),
        (tables.shapes["speed"] != tables.shapes["spread_speed"]).any(),
        guard_ticks(guard_hours, 1000),
        DEEP if has_a_burst(entries) else OFF,
    )
    return tables, np.array([config], CONFIG)


def _shapes(profile: Profile, cluster: Cluster) -> np.ndarray:
    speeds = profile.speeds[:, PACKED]
    shapes = np.zeros(speeds.shape, SHAPE)
    shapes["speed"], shapes["spread_speed"] = speeds, profile.speeds[:, SPREAD]
    backwards = np.maximum.accumulate(np.maximum.accumulate(speeds[:, ::-1, ::-1], axis=1), axis=2)
    shapes["reach"] = backwards[:, ::-1, ::-1] * profile.per_best
    shapes["reach"][..., 0] = 1
    servers, workers = np.indices(speeds.shape[1:])
    cpus = workers * profile.worker_cpus + servers * profile.server_cpus
    shapes["share"] = np.maximum(
        workers * profile.gpus * (1 / cluster.gpus), cpus * (1 / (cluster.cpus or 1))
    )
    # What adding so many tasks costs: their dominant share of the cluster, counted in GPUs.
    costs = np.maximum(np.maximum(workers * profile.gpus, cpus * cluster.gpus / (cluster.cpus or 1)), 1e-3)
    best = speeds.max() or 1
    for row, column in np.ndindex(costs.shape):
        larger = speeds[:, row:, column:]
        gains = (larger - larger[:, :1, :1]) / best / costs[: larger.shape[1], : larger.shape[2]]
        shapes["slope"][:, row, column] = np.transpose(
            [part.max((1, 2), initial=DEAD_END) for part in (gains[..., 1:], gains[:, 1:], gains[:, 1:, 1:])]
        )
    return shapes
