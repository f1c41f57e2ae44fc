"""Schedulers for a cluster that teams share."""

from schedlab.agents.heuristic import Knobs
from schedlab.agents.pods.specialist import fullness, specialist
from schedlab.envs.pods.composed.features import Cluster, Features
from schedlab.envs.pods.composed.state import HOUR_S
from schedlab.envs.pods.mechanisms.ordering import Waiting


@specialist("ordering", decision="pod", tune={"demand": (0, 0.3), "waiting": (0, 0.3)})
def kubesphere_drf(pod: Waiting, queue: Cluster, knobs: Knobs) -> float:
    """The tenant with the least dominant share goes next, with tuned weights on its demand and on waiting."""
    return pod.held - knobs.demand * (pod.wanted - pod.held) - knobs.waiting * pod.waited / HOUR_S


@specialist("ordering", decision="pod")
def team_clusters(pod: Waiting, queue: Cluster, knobs: Knobs) -> float:
    """The team that is furthest below its quota goes next, on the least loaded node."""
    return pod.quota_used


@team_clusters.also("node")
def _least_loaded(node: Features, pod: Features, knobs: Knobs) -> float:
    return node.cpu_asked + node.memory_asked


@specialist("schedulers")
def shared_state(node: Features, pod: Features, knobs: Knobs) -> float:
    """After a conflict, a central scheduler places the pod on the true state, without a backoff."""
    return fullness(node)
