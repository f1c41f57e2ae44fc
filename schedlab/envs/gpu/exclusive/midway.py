"""A gpu episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.rendering.scenes import Bars, Scene, joined, seconds
from schedlab.envs.world import World

FILLED = {"stints": "cluster.stints"}


def scene(state: State, world: World) -> Scene:
    jobs, past = state.jobs[: state.cluster.arrived], state.stints[: state.cluster.stints]
    submit, start, end = (seconds(jobs[name], 1000) for name in ("submit", "start", "end"))
    (held,) = np.nonzero((jobs["held_workers"] > 0) & (jobs["end"] > state.cluster.now))
    share = state.tables.profiles["gpus"][jobs["profile"]] / state.config.gpus
    bars = joined(
        Bars(past["start"] / 1000, past["end"] / 1000, 0, past["workers"] * share[past["job"]], past["job"]),
        Bars(jobs["changed"][held] / 1000, np.inf, 0, jobs["held_workers"][held] * share[held], held),
    )
    return Scene(submit, start, end, bars, 1, f"{state.config.gpus:,} GPUs")
