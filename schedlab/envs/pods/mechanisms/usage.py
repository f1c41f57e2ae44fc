"""Pods use less CPU than they ask for, in waves, so a node may take more requests than it has CPUs.

Where its pods want more than there is, all slow down alike. A service that is too slow breaks its SLO.

Requests may add up to `overcommit` times a node's CPUs. A service is too slow under `slo` of its full pace.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Fraction, Keys, Measure, Positive, Share, Source
from schedlab.envs.pods.composed.placing import per_life
from schedlab.envs.pods.composed.state import SECOND, State, Tables, integers, reals
from schedlab.envs.pods.state import NONE

USE_STREAM = 4
READINGS = 8
# The 80th percentile of a sine.
PEAK = math.sin(0.3 * math.pi)
SWINGS, NOISE = (0.2, 0.7), 0.2


class Settings(Keys):
    overcommit: Annotated[float, Meta(ge=1, le=20)] = 3.0
    least_use: Fraction = 0.25
    most_use: Fraction = 0.7
    wave_s: Positive = 2400.0
    slo: Share = 0.8


class Node(NamedTuple):
    use: Annotated[float, Feature("of the node", 0.5, "the last reading of its CPUs, plus `newcomers`")]
    newcomers: Annotated[
        float, Feature("of the node", 0.2, "requests of the pods bound since, with this one")
    ]
    peak_use: Annotated[float, Feature("of the node", 0.5, "its pods' 80th percentiles, with this one's")]
    correlation: Annotated[float, Feature("", 1, "of this pod's waves with its pods'")]
    services_asked: Annotated[
        float, Feature("of the node", 0.5, "its services' requests, with this pod if one")
    ]
    reading_1: Annotated[float, Feature("of the node", 0.5, "what its pods wanted in the last period")]
    reading_2: Annotated[float, Feature("of the node", 0.5, "the one before")]
    reading_3: Annotated[float, Feature("of the node", None, "and so on")]
    reading_4: Annotated[float, Feature("of the node", None, "and so on")]
    reading_5: Annotated[float, Feature("of the node", None, "and so on")]
    reading_6: Annotated[float, Feature("of the node", None, "and so on")]
    reading_7: Annotated[float, Feature("of the node", None, "and so on")]
    reading_8: Annotated[float, Feature("of the node", None, "and so on")]


class Pod(NamedTuple):
    usual_use: Annotated[float, Feature("millicores", 500, "what its application's pods use on average")]
    slo: Annotated[float, Feature("of full pace", None, "what a service must keep")]


def prepare(tables: Tables, source: Source) -> None:
    apps, nodes, rng, settings = tables.apps, tables.nodes, source.rng, source.settings
    apps["usual_use"] = source.between(settings.least_use, settings.most_use)
    swing, phase = rng.uniform(*SWINGS, len(apps)), rng.uniform(0, 2 * math.pi, len(apps))
    apps["sine"], apps["cosine"] = (swing * np.cos(phase)).round(3), (swing * np.sin(phase)).round(3)
    apps["peak_use"] = (apps["usual_use"] * (1 + PEAK * swing)).clip(max=1).round(3)
    nodes["cpu_slack"] = (settings.overcommit - 1) * nodes["cpu"]
    nodes["cpu_free"] += nodes["cpu_slack"]


@rule
def _draw_use(state: State, pod: Record) -> None:
    cluster, app = state.cluster, state.apps[pod.app]
    angle = 2 * math.pi * (cluster.origin + cluster.ticks * cluster.period) / (SECOND * cluster.wave_s)
    wave = 1 + app.sine * math.sin(angle) + app.cosine * math.cos(angle)
    noise = 1 + NOISE * (2 * uniform(state.turn.seed + pod.number, USE_STREAM, cluster.ticks) - 1)
    pod.use = int(pod.cpu * min(app.usual_use * wave * noise, 1.0) + 0.5)


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    node.asked_since += pod.cpu
    _draw_use(state, pod)


@rule
def tick(state: State) -> None:
    for index in range(len(state.nodes)):
        node = state.nodes[index]
        for age in range(READINGS - 1, 0, -1):
            node.readings[age] = node.readings[age - 1]
        node.readings[0], node.asked_since, each = node.used / node.cpu, 0, node.first
        while each != NONE:
            pod = state.pods[each]
            _draw_use(state, pod)
            node.asked_since, each = node.asked_since + pod.cpu * (1 - pod.is_running), pod.next


@rule
def count(state: State, node: Record, pod: Record) -> None:
    app = state.apps[pod.app]
    node.peak_use += pod.cpu * app.peak_use
    node.sine += pod.cpu * app.usual_use * app.sine
    node.cosine += pod.cpu * app.usual_use * app.cosine
    node.services_asked += pod.cpu * pod.is_service


@rule
def share_out(state: State, node: Record) -> None:
    node.service_pace = node.batch_pace = node.cpu / max(node.used, node.cpu)


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    pod.pace *= node.service_pace if pod.is_service else node.batch_pace
    pod.given = pod.pace


@rule
def rate(state: State, node: Record, pod: Record) -> None:
    is_broken = pod.is_service == 1 and pod.pace < state.cluster.slo
    pod.slo_broken_pct_rate = 100 * per_life(pod) if is_broken else 0.0
    node.useful += 0.0 if is_broken else pod.use * min(pod.pace, pod.given)


@rule
def rate_cluster(state: State) -> None:
    """Only while pods arrive: afterwards the cluster empties under any policy."""
    cluster, useful = state.cluster, 0.0
    for index in range(len(state.nodes) if cluster.arrived < cluster.pods else 0):
        useful += state.nodes[index].useful
    cluster.useful_s_rate = useful / cluster.cpu


@rule
def lets_wait(state: State, pod: Record) -> bool:
    return True


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    app, seen, newcomers = state.apps[pod.app], node.readings, (node.asked_since + pod.cpu) / node.cpu
    sizes = node.sine * node.sine + node.cosine * node.cosine
    sizes *= app.sine * app.sine + app.cosine * app.cosine
    return Node(
        seen[0] + newcomers,
        newcomers,
        (node.peak_use + pod.cpu * app.peak_use) / node.cpu,
        (node.sine * app.sine + node.cosine * app.cosine) / math.sqrt(sizes) if sizes > 0 else 0.0,
        (node.services_asked + pod.cpu * pod.is_service) / node.cpu,
        seen[0],
        seen[1],
        seen[2],
        seen[3],
        seen[4],
        seen[5],
        seen[6],
        seen[7],
    )


@rule
def survey(state: State, pod: Record) -> Pod:
    return Pod(pod.cpu * state.apps[pod.app].usual_use, state.cluster.slo)


MEASURES = [
    Measure("utilisation_pct", "useful CPU utilisation (%)", "useful_s", 1, "span_s", 100, "cluster"),
    Measure(
        "slo_broken_pct", "services' time under their SLO (%)", "slo_broken_pct", over="services", flows="pod"
    ),
]
"""`utilisation_pct` is the CPU that does work while pods arrive, over all there is. What a service uses while
it breaks its SLO doesn't count. `slo_broken_pct` is the share of a service's life under its SLO.
"""
APP = reals("usual_use peak_use sine cosine")
"""`usual_use` and `peak_use` are its mean use of CPU and the 80th percentile, as shares of the request.
`sine` and `cosine` are its wave's two amplitudes, as shares of `usual_use`.
"""
POD = reals("given")
NODE = {"readings": f"{READINGS}f8", **integers("asked_since"), **reals("service_pace batch_pace")}
TOTALS = reals("peak_use sine cosine services_asked useful")
