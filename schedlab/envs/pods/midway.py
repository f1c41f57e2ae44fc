"""An episode of `timed` or `fill` that is under way: the rows that it has filled, and its scene."""

import numpy as np

from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.state import State
from schedlab.envs.rendering.scenes import Bars, Scene

FILLED = {
    "pods": "cluster.length",
    "stays": "cluster.stays",
    "queue": "cluster.entries",
    "running": "cluster.running",
}


def scene(state: State, world: PodsWorld) -> Scene:
    cluster = state.cluster
    pods, stays = state.pods[: cluster.arrived], state.stays[: cluster.stays]
    began, ended = stays["start"] - cluster.began, stays["end"] - cluster.began
    start, end = pod_times(len(pods), stays["pod"], began, ended)
    submit = (pods["submit"] - cluster.began).astype(float)
    if not world.tail:  # Nothing waits, so a pod without a place was dropped.
        end = np.where(np.isnan(start) & (np.arange(len(pods)) != cluster.pod), submit, end)
    share = state.table["demand"][pods["row"][stays["pod"]]] / state.nodes["supply"][stays["node"]].clip(1)
    bars = Bars(began, ended, stays["node"], share, stays["pod"])
    caption = f"the {world.workload.resource} of {cluster.nodes:,} nodes"
    return Scene(submit, start, end, bars, cluster.nodes, caption, coloured_by="pod", jobs=cluster.length)


def pod_times(pods: int, pod: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """[2, pods]: the start of each one's first stay, and the end of its last."""
    times = np.full((2, pods), np.nan)
    np.fmin.at(times[0], pod, start.astype(float))
    np.fmax.at(times[1], pod, end.astype(float))
    return times
