"""Pods slow their neighbours through caches and memory, and applications differ in both roles.

A pod's pace is divided by 1 + its sensitivity * its neighbours' pressure, which is their use of the node,
weighted by application.
"""

from typing import Annotated, NamedTuple

from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys, Measure, Source
from schedlab.envs.pods.composed.placing import per_life
from schedlab.envs.pods.composed.state import State, Tables, reals


class Settings(Keys):
    most_slowdown: Annotated[float, Meta(ge=0, le=100)] = 0.6


class Node(NamedTuple):
    own_quality: Annotated[float, Feature("of full pace", 0.5, "what its pods would leave this one")]
    others_quality: Annotated[float, Feature("of full pace", 0.5, "what its touchiest service would keep")]


def prepare(tables: Tables, source: Source) -> None:
    apps, rng = tables.apps, source.rng
    apps["pressure"] = rng.uniform(0, 1, len(apps)).round(2)
    apps["sensitivity"] = source.settings.most_slowdown * rng.uniform(0, 1, len(apps)).round(2)


@rule
def _kept(node: Record, sensitivity: float, pressure: float) -> float:
    return float(1 / (1 + sensitivity * min(pressure / node.cpu, 1.0)))


@rule
def count(state: State, node: Record, pod: Record) -> None:
    app = state.apps[pod.app]
    node.pressure += app.pressure * pod.use * pod.is_running
    node.touchiest = max(node.touchiest, app.sensitivity * pod.is_service)


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    app = state.apps[pod.app]
    pod.pace *= _kept(node, app.sensitivity, node.pressure - app.pressure * pod.use)


@rule
def rate(state: State, node: Record, pod: Record) -> None:
    pod.quality_pct_rate = 100 * pod.pace * per_life(pod) if pod.is_service else 0.0


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    app = state.apps[pod.app]
    added = app.pressure * app.usual_use * pod.cpu
    return Node(
        _kept(node, app.sensitivity, node.pressure), _kept(node, node.touchiest, node.pressure + added)
    )


NEEDS = ["usage"]
MEASURES = [Measure("quality_pct", "services' mean pace (%)", "quality_pct", 1, "services", flows="pod")]
"""`quality_pct` is a service's mean pace, as a share of its full one."""
APP = reals("pressure sensitivity")
"""`pressure` is how much it slows its neighbours, and `sensitivity` how much they slow it."""
TOTALS = reals("pressure touchiest")
