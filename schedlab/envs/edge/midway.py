"""An edge episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.edge.state import NEVER, SECOND, State
from schedlab.envs.rendering.scenes import Bars, Scene
from schedlab.envs.world import World

FILLED = {"heaps": "cluster.heaped", "events": "cluster.events"}


def scene(state: State, world: World) -> Scene:
    """A request that never starts ends at its deadline."""
    jobs, cores = state.jobs[: min(state.cluster.next + 1, state.turn.length)], state.tables.nodes["cores"]
    ran = jobs["start"] < NEVER
    start = np.where(ran, jobs["start"], np.nan) / SECOND
    end = np.where(ran, start + jobs["run"] / SECOND, jobs["deadline"] / SECOND)
    bars = Bars(start, end, jobs["node"], 1 / cores[jobs["node"]], jobs["service"])
    caption = f"the cores of {len(cores) - 1:,} edge nodes, and the cloud on top"
    return Scene(jobs["submit"] / SECOND, start, end, bars, len(cores), caption, coloured_by="service")
