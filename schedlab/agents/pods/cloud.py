"""Schedulers for nodes that are rented."""

import math
from functools import cache

import numpy as np

from schedlab.agents.heuristic import Knobs, choices_without_stop
from schedlab.agents.pods.specialist import BEHIND, Specialist, fullness, specialist
from schedlab.agents.pods.stock import backing_off, draining, waste
from schedlab.envs.arrays import Table, rows
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind
from schedlab.envs.pods.composed.features import Cluster, Features
from schedlab.envs.pods.composed.state import State
from schedlab.envs.pods.mechanisms.migration import Move

DRAIN_BELOW = (0.5, 0.75, 0.9, 0)
CRITERIA = 6


@rule
def _price_for_each(node: Features, pod: Features) -> float:
    """Of a new node, for each of the pod's waiting replicas that it would hold."""
    return node.price / max(1, min(pod.replicas, math.floor(1 / max(fullness(node), 1e-9))))


@rule
def _bin(seconds: float) -> int:
    found, edge = 0, 1.0
    while edge < seconds:
        found, edge = found + 1, 2 * edge
    return found


@specialist("prices", "autoscaling", tune={"drain_below": DRAIN_BELOW})
def stratus(node: Features, pod: Features, knobs: Knobs) -> float:
    """A node that ends when the pod does, by powers of two, then later. It rents by work per dollar."""
    if node.is_off:
        return BEHIND + _price_for_each(node, pod)
    later = _bin(node.longest) - _bin(pod.estimate)
    apart = abs(node.longest - pod.estimate) / (node.longest + pod.estimate + 1)
    if later == 0:
        return apart
    return later + 1 - fullness(node) if later > 0 else 100 - later - fullness(node)


@stratus.also("move")
def _clear_underused(move: Move, cluster: Cluster, knobs: Knobs) -> float:
    return draining(move, move.asked < knobs.drain_below)


@specialist("prices", "autoscaling", "migration", tune={"drain_below": DRAIN_BELOW, "apart": (1, 0.1)})
def cost_efficient(node: Features, pod: Features, knobs: Knobs) -> float:
    """Best fit, with services apart from batch jobs. It drains underused nodes that hold only batch jobs."""
    if node.is_off:
        return BEHIND + _price_for_each(node, pod)
    mixes = node.services < node.pods if pod.is_service else node.services > 0
    return waste(node) / 2 + (knobs.apart if mixes else 0)


@cost_efficient.also("move")
def _drain_batch(move: Move, cluster: Cluster, knobs: Knobs) -> float:
    return draining(move, move.asked < knobs.drain_below and move.services == 0)


@specialist("power", "autoscaling")
def holistic(node: Features, pod: Features, knobs: Knobs) -> float:
    """The node where the pod adds least power, cooling included."""
    return node.added_watts


@rule
def _criteria(node: Features) -> tuple[float, float, float, float, float, float]:
    """More is better."""
    return node.cpu_asked, node.memory_asked, node.disk_asked, -node.watts, -node.pods, -node.pull


@cache
def _topsis(kind: Kind) -> Choose:
    describe, survey, backs_off = kind.describe, kind.survey, backing_off(kind)

    @rule
    def closest_to_the_ideal(state: State, env: int, scratch: Table) -> int:
        count, room = choices_without_stop(state), scratch[env]
        squares, most, least = room[:CRITERIA], room[CRITERIA : 2 * CRITERIA], room[2 * CRITERIA :]
        for at in range(CRITERIA):
            squares[at], most[at], least[at] = 0.0, -math.inf, math.inf
        for index in range(count):
            node = describe(state, state.legal[index])
            values = _criteria(node)
            for at in range(0 if node.unusual or node.is_off else CRITERIA):
                squares[at] += values[at] * values[at]
                most[at], least[at] = max(most[at], values[at]), min(least[at], values[at])
        best, highest = count % state.turn.choices, -math.inf
        for index in range(0 if backs_off(state, survey(state)) else count):
            node = describe(state, state.legal[index])
            values, to_best, to_worst = _criteria(node), 0.0, 0.0
            for at in range(CRITERIA):
                if squares[at] > 0:
                    to_best += (most[at] - values[at]) * (most[at] - values[at]) / squares[at]
                    to_worst += (least[at] - values[at]) * (least[at] - values[at]) / squares[at]
            closeness = math.sqrt(to_worst) / max(math.sqrt(to_best) + math.sqrt(to_worst), 1e-12)
            closeness = -1 - waste(node) if node.is_off else closeness
            if closeness > highest and not node.unusual:
                best, highest = index, closeness
        return int(best)

    return closest_to_the_ideal


class _Topsis(Specialist):
    """A node's score depends on all the others."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        if kind.follow_up:
            return super().chooser(simulator, kind)
        return Chooser(_topsis(kind), rows(simulator.envs, 3 * CRITERIA, np.dtype(np.float64)))


kcss = _Topsis(
    "kcss",
    "TOPSIS: towards full CPU, memory and disk, and low power, few pods and a short image transfer.",
    ("images", "power"),
)


@specialist("images")
def serverless(node: Features, pod: Features, knobs: Knobs) -> float:
    """Beside its replicas, then where its image is, and then where CPU and memory stay most even."""
    return abs(node.cpu_asked - node.memory_asked) - node.has_image - (2 if node.alike else 0)
