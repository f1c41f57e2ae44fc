"""Schedulers for nodes that lie apart."""

from schedlab.agents.heuristic import Knobs
from schedlab.agents.pods.specialist import BEHIND, Specialist, fullness, specialist
from schedlab.envs.pods.composed.features import Features
from schedlab.envs.pods.composed.world import ComposedWorld
from schedlab.envs.world import World


@specialist("latency", "bandwidth", tune={"headroom": (1, 0.85, 0.7, 0.55)})
def network_aware(node: Features, pod: Features, knobs: Knobs) -> float:
    """The nearest node to the pod's users among those whose link has room, or else the emptiest link."""
    return node.round_trip if node.link_asked <= knobs.headroom else BEHIND + node.link_asked


@specialist("traffic")
def netmarks(node: Features, pod: Features, knobs: Knobs) -> float:
    """The node whose pods exchange most traffic with this one."""
    return -node.local_traffic


@specialist("latency", "failures", tune={"margin": (1, 0.7, 0.5, 0.3), "packing": (1, -1)})
def edge_delay(node: Features, pod: Features, knobs: Knobs) -> float:
    """A node within the pod's latency limit, or else the nearest. Packing leaves others free as backups."""
    is_near = node.round_trip <= knobs.margin * pod.limit
    return -knobs.packing * fullness(node) if is_near else BEHIND + node.round_trip


@specialist("telemetry", tune={"heat": (0, 0.01, 0.03, 0.1), "distance": (0.01, 0.03, 0.1)})
def context_aware(node: Features, pod: Features, knobs: Knobs) -> float:
    """The lowest tuned sum of a node's load, temperature and round-trip time."""
    return node.busy + knobs.heat * node.temperature + knobs.distance * node.round_trip


class _Bidding(Specialist):
    def world_for(self, world: World) -> World:
        assert isinstance(world, ComposedWorld)
        return world.with_bids


bidding = _Bidding(
    "bidding",
    "Each node works out kube-scheduler's score for itself and bids it, so only the time to decide differs.",
    ("decision_delay",),
)
