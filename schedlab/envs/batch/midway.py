"""A batch episode that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.batch.state import Queueing, State
from schedlab.envs.rendering.scenes import Bars, Scene, seconds
from schedlab.envs.world import World

FILLED = {
    "jobs": "machine.arrived",
    "queue": "machine.entries",
    "events": "machine.events",
    "groups": "machine.groups",
}


def scene(state: State, world: World) -> Scene:
    jobs, (submit, start, end) = state.jobs[: state.machine.arrived], times(state)
    bars = Bars(start, end, 0, jobs["width"] / state.config.processors, np.arange(len(jobs)))
    return Scene(submit, start, end, bars, 1, f"{state.config.processors:,} processors")


def times(state: Queueing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    jobs = state.jobs[: state.machine.arrived]
    submit, start = (seconds(jobs[name], origin=state.machine.began) for name in ("submit", "start"))
    return submit, start, start + jobs["runtime"]
