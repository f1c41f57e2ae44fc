"""An episode with mechanisms that is under way: the rows that it has filled, and its scene."""

from schedlab.envs.pods.composed.state import SECOND, State
from schedlab.envs.pods.midway import pod_times
from schedlab.envs.rendering.scenes import Bars, Scene
from schedlab.envs.world import World

FILLED = {"stays": "cluster.stays"}


def scene(state: State, world: World) -> Scene:
    pods, stays = state.pods[: state.cluster.arrived], state.stays[: state.cluster.stays]
    began, ended, nodes = stays["start"] / SECOND, stays["end"] / SECOND, len(state.nodes)
    start, end = pod_times(len(pods), stays["pod"], began, ended)
    share = pods["cpu"][stays["pod"]] / state.nodes["cpu"][stays["node"]].clip(1)
    bars, caption = Bars(began, ended, stays["node"], share, stays["pod"]), f"the CPUs of {nodes:,} nodes"
    return Scene(pods["submit"] / SECOND, start, end, bars, nodes, caption, coloured_by="pod")
