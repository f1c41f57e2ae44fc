"""An episode on shared GPUs that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.gpu.shared.state import MAX_WORKERS, State
from schedlab.envs.rendering.scenes import Bars, Scene, joined, seconds
from schedlab.envs.world import World

FILLED = {"stints": "cluster.stints"}


def scene(state: State, world: World) -> Scene:
    jobs, past = state.jobs[: state.cluster.arrived], state.stints[: state.cluster.stints]
    submit, start, end = (seconds(jobs[name], 1000) for name in ("submit", "start", "end"))
    job, worker = np.nonzero(np.arange(MAX_WORKERS) < jobs["held_workers"][:, None])
    share, gpus = 1 / state.config.jobs_per_gpu, len(state.devices)
    bars = joined(
        Bars(past["start"] / 1000, past["end"] / 1000, past["gpu"], share, past["job"]),
        Bars(jobs["since"][job] / 1000, end[job], jobs["held"][job, worker], share, job),
    )
    return Scene(submit, start, end, bars, gpus, f"{gpus:,} GPUs of {state.config.jobs_per_gpu} places")
