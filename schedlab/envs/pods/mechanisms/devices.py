"""Some batch jobs that ask for one GPU, or a share, can do without it, at a lower pace."""

import math
from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.features import estimated_end
from schedlab.envs.pods.composed.mechanism import Fraction, Keys, Measure, Share, Source
from schedlab.envs.pods.composed.placing import add_candidate, cpu_asked, on_node
from schedlab.envs.pods.composed.state import SECOND, State, Tables, integers, reals
from schedlab.envs.pods.node import fits_without_gpus
from schedlab.envs.pods.state import NEVER
from schedlab.traces.pods.model import MILLI


class Settings(Keys):
    flexible_apps: Share = 0.7
    least_cpu_pace: Fraction = 0.1
    most_cpu_pace: Fraction = 0.9


class Node(NamedTuple):
    device_pace: Annotated[float, Feature("of full pace", 0.5, "1, or what the pod keeps without its GPU")]


class Pod(NamedTuple):
    gpu_wait: Annotated[float, Feature("s", 60, "until a pod leaves a GPU, plus others' queued work a GPU")]


def prepare(tables: Tables, source: Source) -> None:
    paces = source.between(source.settings.least_cpu_pace, source.settings.most_cpu_pace)
    tables.apps["cpu_pace"] = paces * (source.rng.random(source.apps) < source.settings.flexible_apps)


@rule
def lets_wait(state: State, pod: Record) -> bool:
    """One that can do without its GPU, which may be worth waiting for."""
    return bool(pod.gpus == 1 and not pod.is_service and state.apps[pod.app].cpu_pace > 0)


@rule
def offer(state: State, node: Record, pod: Record) -> None:
    if fits_without_gpus(node, pod) and lets_wait(state, pod):
        add_candidate(state, on_node(node, 0))


@rule
def _pace(state: State, pod: Record, gpu_mask: int) -> float:
    return float(state.apps[pod.app].cpu_pace) if pod.gpus > 0 and gpu_mask == 0 else 1.0


@rule
def count(state: State, node: Record, pod: Record) -> None:
    if pod.gpu_mask:
        node.first_release = min(node.first_release or NEVER, estimated_end(state, pod))


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    pod.pace *= _pace(state, pod, pod.gpu_mask)


@rule
def share_out(state: State, node: Record) -> None:
    if node.gpus:
        cpu, memory = cpu_asked(node) / node.cpu, 1 - node.memory_free / node.memory
        gpu = 1 - node.gpu_free / (MILLI * node.gpus)
        node.imbalance = math.sqrt((cpu - memory) ** 2 + (memory - gpu) ** 2 + (gpu - cpu) ** 2) / 3


@rule
def rate_cluster(state: State) -> None:
    cluster, total, count = state.cluster, 0.0, 0
    for index in range(len(state.nodes) if cluster.arrived < cluster.pods else 0):
        total, count = total + state.nodes[index].imbalance, count + (1 if state.nodes[index].gpus else 0)
    cluster.imbalance_s_rate = total / max(count, 1)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node(_pace(state, pod, gpu_mask))


@rule
def survey(state: State, pod: Record) -> Pod:
    """By estimates."""
    work, release = -state.apps[pod.app].estimate * pod.gpus * pod.share, NEVER
    for index in range(len(state.nodes)):
        release = min(release, state.nodes[index].first_release or NEVER)
    for index in range(len(state.apps)):
        app = state.apps[index]
        if app.waiting > 0:
            work += app.waiting * app.estimate * state.pods[app.first].gpus * state.pods[app.first].share
    until_release = 0 if release == NEVER else max(0, release - state.cluster.now)
    return Pod((until_release + max(0.0, work) / (MILLI * max(state.cluster.gpus, 1))) / SECOND)


MEASURES = [
    Measure("imbalance_pct", "imbalance of GPU nodes (%)", "imbalance_s", -1, "span_s", 100, "cluster", False)
]
"""`imbalance_pct` is the deviation among a GPU node's shares of CPU, memory and GPU that are asked for, while
pods arrive. It is the objective only if it is named.
"""
APP = reals("cpu_pace")
"""`cpu_pace` is its pace without its GPU, or 0 if it needs that."""
NODE = reals("imbalance")
TOTALS = integers("first_release")
