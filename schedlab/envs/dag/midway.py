"""A dag episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.dag.state import BUSY, State
from schedlab.envs.rendering.scenes import Bars, Scene, joined
from schedlab.envs.world import World

FILLED = {"stints": "cluster.stints"}


def scene(state: State, world: World) -> Scene:
    jobs, past = state.jobs[: state.cluster.arrived], state.stints[: state.cluster.stints]
    executors = state.executors[: state.config.executors]
    (busy,), owner = np.nonzero(executors["doing"] == BUSY), state.stages["job"][past["stage"]]
    bars = joined(
        Bars(past["start"] / 1000, past["end"] / 1000, past["executor"], 1, owner),
        Bars(executors["since"][busy] / 1000, np.inf, busy, 1, executors["job"][busy]),
    )
    end, caption = np.where(jobs["stages_left"] == 0, jobs["end"], np.nan), f"{len(executors):,} executors"
    return Scene(jobs["submit"] / 1000, jobs["start"] / 1000, end / 1000, bars, len(executors), caption)
