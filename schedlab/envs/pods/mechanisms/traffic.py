"""Pods that are created together form a chain: each calls the one before it, and waits for the answer.

A call to another node counts as traffic, and its round trip as latency.
"""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Keys, Measure, Positive, Source
from schedlab.envs.pods.composed.placing import per_life, touch
from schedlab.envs.pods.composed.state import State, Tables, reals
from schedlab.envs.pods.mechanisms.latency import round_trip
from schedlab.envs.pods.state import NONE


class Settings(Keys):
    least_call_mbps: Positive = 0.5
    most_call_mbps: Positive = 20.0


class Node(NamedTuple):
    local_traffic: Annotated[float, Feature("Mbit/s", 2, "what the pod exchanges with pods on it")]
    peer_round_trip: Annotated[float, Feature("ms", 10, "to the pods that it calls, or that call it")]


def prepare(tables: Tables, source: Source) -> None:
    tables.apps["call_mbps"] = source.between(source.settings.least_call_mbps, source.settings.most_call_mbps)


@rule
def _peers_node(state: State, pod: Record, step: int) -> int:
    """Where the pod before it in its chain is, or the one after."""
    caller = pod.number + max(step, 0)
    if caller >= state.cluster.arrived or not state.pods[caller].follows:
        return NONE
    return int(state.pods[pod.number + step].node)


@rule
def on_bind(state: State, node: Record, pod: Record) -> None:
    """Its caller's latency changes."""
    there = _peers_node(state, pod, 1)
    if there != NONE:
        touch(state, state.nodes[there])


on_leave = on_bind


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    there, pod.crossing_mbps = _peers_node(state, pod, -1), 0.0
    if there != NONE and there != node.number:
        pod.crossing_mbps = state.apps[pod.app].call_mbps
        pod.delay_ms += round_trip(node, state.nodes[there])


@rule
def rate(state: State, node: Record, pod: Record) -> None:
    pod.traffic_mbps_rate = pod.crossing_mbps * per_life(pod)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    local = remote = 0.0
    for step in range(-1, 2, 2):
        there = _peers_node(state, pod, step)
        if there == node.number:
            local += state.apps[state.pods[pod.number + max(step, 0)].app].call_mbps
        elif there != NONE:
            remote += round_trip(node, state.nodes[there])
    return Node(local, remote)


NEEDS = ["latency"]
MEASURES = [Measure("traffic_mbps", "traffic between nodes (Mbit/s a pod)", "traffic_mbps", flows="pod")]
"""`traffic_mbps` is what a pod sends to another node, on average."""
APP = reals("call_mbps")
"""`call_mbps` is what a pod exchanges with the one that it calls."""
POD = reals("crossing_mbps")
