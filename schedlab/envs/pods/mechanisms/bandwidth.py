"""Pods share their node's link. As it fills, their packets queue, which adds to their latency.

At a share s of the link, up to 0.98, latency grows by `queueing_ms` * s / (1 - s).
"""

from typing import Annotated, NamedTuple

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature
from schedlab.envs.pods.composed.mechanism import Amount, Keys, Positive, Source
from schedlab.envs.pods.composed.state import State, Tables, reals

# A link that is asked for more delays as one that is this full.
FULLEST = 0.98


class Settings(Keys):
    least_mbps: Positive = 1.0
    most_mbps: Positive = 30.0
    queueing_ms: Amount = 2.0


class NodeKeys(Keys):
    link_mbps: Positive = 1000.0


class Node(NamedTuple):
    link_asked: Annotated[float, Feature("of the link", 0.5, "what its pods send, with this one")]


class Pod(NamedTuple):
    bandwidth: Annotated[float, Feature("Mbit/s", 5, "what it sends")]


def prepare(tables: Tables, source: Source) -> None:
    tables.apps["mbps"] = source.between(source.settings.least_mbps, source.settings.most_mbps)


@rule
def count(state: State, node: Record, pod: Record) -> None:
    node.sent_mbps += state.apps[pod.app].mbps


@rule
def affect(state: State, node: Record, pod: Record) -> None:
    full = min(node.sent_mbps / node.link_mbps, FULLEST)
    pod.delay_ms += state.cluster.queueing_ms * full / (1 - full)


@rule
def describe(state: State, node: Record, pod: Record, gpu_mask: int) -> Node:
    return Node((node.sent_mbps + state.apps[pod.app].mbps) / node.link_mbps)


@rule
def survey(state: State, pod: Record) -> Pod:
    return Pod(state.apps[pod.app].mbps)


NEEDS = ["latency"]
APP = reals("mbps")
"""`mbps` is what a pod sends."""
TOTALS = reals("sent_mbps")
