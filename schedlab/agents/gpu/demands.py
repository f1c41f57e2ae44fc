"""What the trace's jobs ask for, as arrays for the planners that work in Python."""

from typing import NamedTuple

import numpy as np

from schedlab.envs.gpu.exclusive.state import Tables
from schedlab.envs.gpu.exclusive.world import ExclusiveWorld
from schedlab.envs.world import World


class Demands(NamedTuple):
    """By entry of the workload, at the size asked for."""

    gpus: np.ndarray
    speeds: np.ndarray
    """[entries, types]"""

    @classmethod
    def of(cls, tables: Tables) -> "Demands":
        profiles, workers = tables.profiles[tables.entries["profile"]], tables.entries["asked"]
        servers, types = np.minimum(workers, profiles["most_servers"]), np.arange(len(tables.types))[:, None]
        row = types * (profiles["most_servers"] + 1) + servers
        shapes = profiles["first"] + row * (profiles["most_workers"] + 1) + workers
        return cls(workers * profiles["gpus"], tables.shapes["speed"][shapes].T)

    @property
    def fastest_types(self) -> np.ndarray:
        """All types, the fastest on average first."""
        return np.argsort(-(self.speeds / self.speeds.max(1, keepdims=True)).mean(0), kind="stable")


def has_elastic_jobs(world: World) -> bool:
    return isinstance(world, ExclusiveWorld) and bool(world.log.jobs.elastic.any())


def has_several_types(world: World) -> bool:
    return isinstance(world, ExclusiveWorld) and len(world.cluster.types) > 1
