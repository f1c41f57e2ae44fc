"""Kubernetes' horizontal pod autoscaler, with a scheduler that spreads its replicas."""

import math
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from schedlab.agents.heuristic import Tunable
from schedlab.envs.arrays import Table
from schedlab.envs.edge.replicas import NO_CHANGE, addition, can_add, can_remove, removal
from schedlab.envs.edge.state import NODE_TURN, State, pair
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import STOP, Kind

TOLERANCE = 0.1
# A service that has no replica to measure counts as this many times its target.
WITHOUT_REPLICAS = 2.0
# An autoscaler's own arrays.
Own = TypeVar("Own")
# (state, service, env, those arrays)
Measure = Callable[[State, int, int, Own], float]


class Hpa(Tunable):
    """Each service gets replicas until their utilisation is down to a target."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(scaling(_kept, _need), self.knob_record())


@rule
def _kept(state: State, number: int, env: int, knobs: Table) -> int:
    """The longer average must agree, which stands for the stabilisation window."""
    service = state.services[number]
    return max(1, math.ceil(max(service.used, service.usual_used) / knobs[0].target))


@rule
def _need(state: State, number: int, env: int, knobs: Table) -> float:
    service = state.services[number]
    return (
        float(service.used / (knobs[0].target * service.replicas)) if service.replicas else WITHOUT_REPLICAS
    )


@cache
def scaling(kept: Measure[Own], need: Measure[Own]) -> Choose:
    """`kept` gives the replicas that a service keeps, and `need` those it needs over those it has."""

    @rule
    def scale_down(state: State, env: int, data: Own) -> tuple[int, int]:
        for number in range(state.config.services):
            if kept(state, number, env, data) < state.services[number].replicas:
                best, most = STOP, -1.0
                for index in range(state.config.nodes):
                    if can_remove(state, index, number) and _crowding(state, index, number) > most:
                        best, most = index, _crowding(state, index, number)
                if best != STOP:
                    return best, removal(number)
        return STOP, NO_CHANGE

    @rule
    def scale_up(state: State, env: int, data: Own) -> tuple[int, int]:
        """Memory is short, so the service that is farthest over its target goes first."""
        chosen, change, highest = STOP, NO_CHANGE, 1 + TOLERANCE
        for number in range(state.config.services):
            ratio = need(state, number, env, data)
            if ratio > highest and state.services[number].rate > 0:
                best, least = STOP, math.inf
                for index in range(state.config.nodes):
                    if can_add(state, index, number) and _crowding(state, index, number) < least:
                        best, least = index, _crowding(state, index, number)
                if best != STOP:
                    chosen, change, highest = best, addition(number), ratio
        return chosen, change

    @rule
    def autoscale(state: State, env: int, data: Own) -> int:
        node, change = scale_down(state, env, data)
        if node == STOP:
            node, change = scale_up(state, env, data)
        wanted = node if state.turn.kind == NODE_TURN else change
        for index in range(state.turn.choices):
            if state.legal[index] == wanted:
                return index
        return 0

    return autoscale


@rule
def _crowding(state: State, index: int, service: int) -> float:
    """The service's replicas on a node, then how busy the node was."""
    return float(2 * state.replicas[pair(state, index, service)].wanted + state.nodes[index].used)
