"""A pod needs its application's image. A node keeps images until its disk is full, or it is given back.

The pod waits until its node has pulled the image. A full disk refuses no pod.
"""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys, Positive, Source
from schedlab.envs.pods.composed.state import MAX_APPS, SECOND, State, Tables, reals
from schedlab.envs.pods.state import NEVER

MB_PER_GB = 1000


class Settings(Keys):
    smallest_mb: Positive = 50.0
    largest_mb: Positive = 2000.0


class NodeKeys(Keys):
    disk_gb: Positive = 10.0
    pull_mb_per_s: Positive = 25.0


class Node(NamedTuple):
    pull: Annotated[float, Feature("s", 10, "until the pod's image would be there")]
    disk_asked: Annotated[float, Feature("of the disk", 0.5, "its images, with this one")]
    has_image: Annotated[float, Feature("flag", None, "whether it has the image, or is fetching it")]


class Pod(NamedTuple):
    image: Annotated[float, Feature("MB", 200, "its image's size")]
    image_spread: Annotated[float, Feature("of nodes", 0.25, "those that have it, among those that are on")]


def prepare(tables: Tables, source: Source) -> None:
    tables.apps["image_mb"] = source.between(source.settings.smallest_mb, source.settings.largest_mb)
    tables.nodes["image_at"] = NEVER


@rule
def _drop_unused(state: State, node: Record) -> None:
    node.stored_mb = 0.0
    for app in range(len(state.apps)):
        if node.hosted[app] == 0:
            node.image_at[app] = NEVER
        elif node.image_at[app] != NEVER:
            node.stored_mb += state.apps[app].image_mb


@rule
def _pull_time(state: State, node: Record, pod: Record) -> int:
    return int(SECOND * state.apps[pod.app].image_mb / node.pull_mb_per_s)


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    if node.image_at[pod.app] == NEVER:
        if node.stored_mb + state.apps[pod.app].image_mb > MB_PER_GB * node.disk_gb:
            _drop_unused(state, node)
        node.image_at[pod.app] = pod.ready + _pull_time(state, node, pod)
        node.stored_mb += state.apps[pod.app].image_mb
    pod.ready = max(pod.ready, node.image_at[pod.app])


@rule
def tick(state: State) -> None:
    for index in range(len(state.nodes)):
        if not state.nodes[index].is_on and state.nodes[index].stored_mb > 0:
            _drop_unused(state, state.nodes[index])


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    disk = MB_PER_GB * node.disk_gb
    if node.image_at[pod.app] == NEVER:
        stored = node.stored_mb + state.apps[pod.app].image_mb
        return Node(_pull_time(state, node, pod) / SECOND, stored / disk, 0.0)
    return Node(max(0, node.image_at[pod.app] - state.cluster.now) / SECOND, node.stored_mb / disk, 1.0)


@rule
def survey(state: State, pod: Record) -> Pod:
    having = on = 0
    for index in range(len(state.nodes)):
        on += state.nodes[index].is_on
        having += 1 if state.nodes[index].image_at[pod.app] != NEVER else 0
    return Pod(state.apps[pod.app].image_mb, having / max(on, 1))


APP = reals("image_mb")
"""`image_mb` is its image's size."""
NODE = {"image_at": f"{MAX_APPS}i8", "stored_mb": "f8"}
