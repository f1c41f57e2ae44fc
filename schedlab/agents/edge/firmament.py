"""Firmament's dispatch (Gog et al., 2016): a slot's requests are placed together, by a min-cost flow."""

from typing import NamedTuple

import numpy as np

from schedlab.agents.heuristic import Knobs, Tunable
from schedlab.envs.arrays import Table, record
from schedlab.envs.edge.features import Target, weigh_target
from schedlab.envs.edge.replicas import can_serve
from schedlab.envs.edge.rules import slot_end
from schedlab.envs.edge.state import State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind

CLOUD_TOLLS = {"cloud_toll": (0.5, 0)}
# A slot with more requests is placed in several flows.
BATCH = 32
# Costs are in milliseconds.
NO_ARC, A_MISS = 2**50, 10**9

PLAN = record(resets="i8", first="i8", count="i8")
# A node's arcs to the sink: the first `idle` are free, and each later one costs `step` more.
SINK = record(idle="i8", step="i8", placed="i8", distance="i8", via="i8")


class Flows(NamedTuple):
    plans: Table
    costs: Table
    sinks: Table
    placement: Table
    arcs: Table
    knobs: Table


@rule
def tolled_finish(target: Target, knobs: Knobs) -> float:
    """Only the cloud serves every service, so time there counts for more."""
    return target.finish + knobs.cloud_toll * target.cloud * target.run


@rule
def misses(target: Target) -> float:
    return 1 - target.on_time + target.displaced


class Firmament(Tunable):
    """A slot's requests together, by a min-cost flow over their projected ends."""

    keeps_a_plan = True

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        envs, nodes = simulator.envs, len(simulator.batch.tables.nodes)
        flows = Flows(
            np.zeros(envs, PLAN),
            np.zeros((envs, BATCH, nodes), np.int64),
            np.zeros((envs, nodes), SINK),
            np.zeros((envs, BATCH), np.int64),
            np.zeros((envs, BATCH, nodes + 1), np.uint32),
            self.knob_record(),
        )
        return Chooser(_follow_the_flow, flows)


@rule
def _follow_the_flow(state: State, env: int, flows: Flows) -> int:
    plan, costs, sinks, placement = flows.plans[env], flows.costs[env], flows.sinks[env], flows.placement[env]
    request = state.cluster.next
    if plan.resets != state.turn.resets or request >= plan.first + plan.count:
        plan.resets, plan.first = state.turn.resets, request
        plan.count = _build(state, costs, sinks, flows.knobs[0])
        place_all(costs, plan.count, sinks, placement, flows.arcs[env])
    for index in range(state.turn.choices):
        if state.legal[index] == placement[request - plan.first]:
            return index
    return 0


@rule
def _build(state: State, costs: Table, sinks: Table, knobs: Knobs) -> int:
    """Return how many requests the flow has."""
    cluster, count, work = state.cluster, 0, 0
    while count < min(BATCH, state.turn.length - cluster.next):
        request = cluster.next + count
        if slot_end(state, request) > cluster.now:
            break
        for index in range(len(sinks)):
            costs[count, index] = NO_ARC
            if can_serve(state, index, state.jobs[request].service):
                target = weigh_target(state, request, index)
                costs[count, index] = int(1000 * tolled_finish(target, knobs)) + A_MISS * int(misses(target))
        count, work = count + 1, work + state.tables.requests[state.turn.first + request].work
    for index in range(len(sinks)):
        node = state.nodes[index]
        sinks[index].idle = max(1, node.cores - node.busy - node.waiting)
        sinks[index].step = int(work / (1000 * count * node.cores * node.speed))
    return count


@rule
def place_all(costs: Table, count: int, sinks: Table, placement: Table, arcs: Table) -> None:
    """Successive shortest paths: each request in turn is placed, and may move those before it.

    `arcs` is scratch: for each request, how many nodes could serve it, and then which.
    """
    for node in range(len(sinks)):
        sinks[node].placed = 0
    for request in range(count):
        _list_arcs(costs[request], arcs[request])
        _find_paths(costs, request, sinks, placement, arcs)
        node, lowest = 0, 2 * NO_ARC
        for other in range(len(sinks)):
            sink = sinks[other]
            total = sink.distance + sink.step * max(0, sink.placed + 1 - sink.idle)
            if total < lowest:
                node, lowest = other, total
        sinks[node].placed += 1
        while sinks[node].via != request:
            moved = sinks[node].via
            node, placement[moved] = placement[moved], node
        placement[request] = node


@rule
def _list_arcs(costs: Table, arcs: Table) -> None:
    count = 0
    for node in range(len(costs)):
        arcs[1 + count] = node
        count += int(costs[node] < NO_ARC)
    arcs[0] = count


@rule
def _find_paths(costs: Table, request: int, sinks: Table, placement: Table, arcs: Table) -> None:
    """Bellman-Ford, where a step moves a placed request to another node."""
    for node in range(len(sinks)):
        sinks[node].distance, sinks[node].via = costs[request, node], request
    is_settled = False
    while not is_settled:
        is_settled = True
        for moved in range(request):
            if sinks[placement[moved]].distance == NO_ARC:
                continue
            vacated = sinks[placement[moved]].distance - costs[moved, placement[moved]]
            for node in arcs[moved, 1 : 1 + arcs[moved, 0]]:
                if vacated + costs[moved, node] < sinks[node].distance:
                    sinks[node].distance, sinks[node].via = vacated + costs[moved, node], moved
                    is_settled = False
