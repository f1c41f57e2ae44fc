"""An application's image is built for one instruction set, or for all. On another, it is emulated.

Only batch jobs are bound to one, and the stock scheduler doesn't look.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Fraction, Group, Keys, Share, Source
from schedlab.envs.pods.composed.state import State, Tables, integers
from schedlab.envs.pods.state import NONE


class Settings(Keys):
    portable_apps: Share = 0.5
    emulated_pace: Fraction = 0.25


class NodeKeys(Keys):
    arch: str = "amd64"


class Node(NamedTuple):
    native: Annotated[float, Feature("flag", 1, "whether the pod's image is built for it")]


def arch_name(spelled: str) -> str:
    return spelled.strip().lower()


def archs_of(groups: Iterable[Group]) -> list[str]:
    """The rules know each by its index."""
    return sorted({arch_name(group.arch) for group in groups})


def prepare(tables: Tables, source: Source) -> None:
    """An image for one is for that of some node that holds the application's largest pod."""
    nodes, apps, pods, rng = tables.nodes, tables.apps, tables.pods, source.rng
    archs = np.searchsorted(archs_of(source.groups), [arch_name(group.arch) for group in source.groups])
    nodes["arch"] = archs[nodes["group"]]
    for app, (portable, which) in enumerate(rng.random((len(apps), 2))):
        own = pods[pods["app"] == app]
        holds = np.all([nodes[name] >= own[name].max(initial=0) for name in ("cpu", "memory", "gpus")], 0)
        homes = nodes["arch"][holds]
        has_one = portable >= source.settings.portable_apps and len(homes) > 0
        apps["arch"][app] = homes[int(which * len(homes))] if has_one else NONE


@rule
def lets_wait(state: State, pod: Record) -> bool:
    """One that is bound to an instruction set. A service lives as long at any pace, so it never is."""
    return bool(state.apps[pod.app].arch != NONE and not pod.is_service)


@rule
def _is_native(state: State, node: Record, pod: Record) -> bool:
    return not lets_wait(state, pod) or bool(state.apps[pod.app].arch == node.arch)


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    if not _is_native(state, node, pod):
        pod.pace *= state.cluster.emulated_pace


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(1.0 if _is_native(state, node, pod) else 0.0)


APP = integers("arch")
"""`arch` is that of some node, or empty if it is portable."""
NODE = integers("arch")
