"""An episode on nodes that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.batch import midway as pool
from schedlab.envs.batch.nodes.state import State
from schedlab.envs.rendering.scenes import Bars, Scene
from schedlab.envs.world import World

FILLED = pool.FILLED | {
    "pending": "sweep.pending",
    "bookings": "sweep.bookings",
    "releases": "sweep.releases",
}


def scene(state: State, world: World) -> Scene:
    submit, start, end = pool.times(state)
    requests = state.requests[state.turn.first :][: len(submit)]
    job = np.repeat(np.arange(len(requests)), requests["nodes"])
    has_started = ~np.isnan(start[job])
    job, node = job[has_started], state.placements[: len(job)][has_started]
    bars = Bars(start[job], end[job], node, requests["cores"][job] / state.nodes["cores"][node], job)
    return Scene(submit, start, end, bars, len(state.nodes), f"the cores of {len(state.nodes):,} nodes")
