"""The decisions under a set of mechanisms.

Each application has a queue, of which only the first pod is tried. It holds up no other queue.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from schedlab.envs.arrays import CUT_OFF, Record
from schedlab.envs.engine.jit import rule, written_out
from schedlab.envs.kinds import STOP
from schedlab.envs.pods.composed.clock import Step, admitting, passing, refreshing
from schedlab.envs.pods.composed.composition import Composition
from schedlab.envs.pods.composed.features import unusual
from schedlab.envs.pods.composed.guard import guard, release, reserve
from schedlab.envs.pods.composed.mechanism import Measure
from schedlab.envs.pods.composed.placing import (
    add_candidate,
    bind,
    first_gpus,
    is_guarded_due,
    next_pod,
    on_node,
)
from schedlab.envs.pods.composed.state import DUE, NODE_SHIFT, RESERVED, RESTING, SECOND, State
from schedlab.envs.pods.node import fits
from schedlab.envs.pods.state import NONE
from schedlab.envs.rules import Act, Reset, Totalling

NODE_TURN = 0


class Totals(NamedTuple):
    """What a reward may read."""

    objective: float
    elapsed: float
    pending: float
    """The pods that wait now."""
    evictions: float
    """How many there have been."""


@cache
def composed_rules(composition: Composition, objective: Measure) -> tuple[Reset, Act, Totalling]:
    admit, offer = admitting(composition), offering(composition)
    line = f"return {objective.scale} * cluster.{objective.column} / cluster.{objective.over}"
    so_far = written_out("so_far", "cluster", [line])

    @rule
    def totals(state: State) -> Totals:
        cluster = state.cluster
        return Totals(so_far(cluster), cluster.now / SECOND, float(cluster.pending), float(cluster.evictions))

    @rule
    def reset(state: State) -> None:
        episode = state.turn
        tables, cluster, services = state.tables, state.cluster, 0
        state.clusters[0] = tables.cluster[0]
        for index in range(len(state.nodes)):
            state.nodes[index] = tables.nodes[index]
        for index in range(len(state.apps)):
            state.apps[index] = tables.apps[index]
        cluster.first, cluster.origin = episode.first, tables.pods[episode.first].submit
        for index in range(episode.length):
            state.pods[index] = tables.pods[episode.first + index]
            pod = state.pods[index]
            pod.number, pod.submit = index, int((pod.submit - cluster.origin) / episode.load)
            services += pod.is_service
        state.pods[0].follows = 0
        cluster.pods, cluster.services = episode.length, max(services, 1)
        cluster.span_s = max(state.pods[episode.length - 1].submit, 1) / SECOND
        # Every pod fits the empty cluster. Leaving the rest of the rules out saves much compiling.
        admit(state)
        offer(state)

    return reset, _acting(composition, offer, passing(composition, admit)), totals


def _listing(composition: Composition) -> Callable[[State, Record], bool]:
    """The candidates for a pod. If there are any, the cluster is left as its scheduler sees it."""
    hide, reveal = composition.each("hide"), composition.each("reveal")
    other_ways, lets_wait = composition.each("offer"), composition.any("lets_wait")
    on_wait = composition.each("on_wait")

    @rule
    def list_nodes(state: State, pod: Record) -> bool:
        cluster, app, has_usual, state.turn.choices = state.cluster, state.apps[pod.app], False, 0
        is_guarded = pod.app == cluster.guarded
        barred = ~RESERVED if is_guarded else ~0
        hide(state, pod)
        for index in range(len(state.nodes)):
            node = state.nodes[index]
            if not node.closed & barred:
                if fits(node, pod):
                    gpu_mask = first_gpus(node, pod)
                    add_candidate(state, on_node(node, gpu_mask))
                    has_usual = has_usual or unusual(node, pod, gpu_mask) == 0
                other_ways(state, node, pod)
        if is_guarded and not has_usual:
            reserve(state, pod)
        if state.turn.choices == 0 or not (has_usual or app.status == DUE):
            app.status = RESTING
            reveal(state)
            on_wait(state, pod)
            return False
        # Most objectives don't count waiting, so a policy could gain by placing nothing.
        is_overdue = has_usual and (is_guarded or cluster.now - pod.submit - pod.ran >= cluster.patience)
        if cluster.bound > 0 and not is_overdue and lets_wait(state, pod):
            add_candidate(state, STOP)
        return True

    return list_nodes


@cache
def offering(composition: Composition) -> Callable[[State], bool]:
    """The next decision about a pending pod, if there is one."""
    list_nodes, reveal = _listing(composition), composition.each("reveal")
    offer_pods, pod_turn = composition.any("offer_pods"), composition.kind_with("offer_pods")

    @rule
    def offer_in_order(state: State) -> bool:
        while True:
            state.cluster.pod = next_pod(state)
            if state.cluster.pod == NONE:
                return False
            if list_nodes(state, state.pods[state.cluster.pod]):
                state.turn.kind = NODE_TURN
                return True

    @rule
    def offer_by_choice(state: State) -> bool:
        if state.cluster.pod != NONE:
            state.turn.kind = NODE_TURN
            return list_nodes(state, state.pods[state.cluster.pod])
        first = max(state.cluster.guarded, 0)  # It may reserve a node, which the others mustn't count on.
        for index in range(first, first + len(state.apps)):
            app = state.apps[index if index < len(state.apps) else index - len(state.apps)]
            if app.status != RESTING and list_nodes(state, state.pods[app.first]):
                reveal(state)
        state.turn.kind = pod_turn
        if is_guarded_due(state):
            state.legal[0], state.turn.choices = state.apps[state.cluster.guarded].first, 1
            return True
        return offer_pods(state)

    return offer_by_choice if pod_turn else offer_in_order


def _acting(composition: Composition, offer: Callable[[State], bool], pass_time: Step) -> Act:
    on_bind, conflicts = composition.each("on_bind"), composition.any("conflicts")
    on_wait, reveal = composition.each("on_wait"), composition.each("reveal")
    offer_last, last_turn = composition.any("offer_last"), composition.kind_with("offer_last")
    refresh, decide = refreshing(composition), composition.decide()

    @rule
    def place(state: State, candidate: int) -> None:
        pod, state.cluster.pod = state.pods[state.cluster.pod], NONE
        reveal(state)
        if candidate == STOP:
            state.apps[pod.app].status, state.apps[pod.app].was_declined = RESTING, 1
            on_wait(state, pod)
            return
        node = state.nodes[candidate >> NODE_SHIFT]
        if not conflicts(state, node, pod):
            bind(state, node, pod, candidate)
            on_bind(state, node, pod)
            if pod.app == state.cluster.guarded:
                release(state, pod)

    @rule
    def act(state: State, candidate: int) -> None:
        cluster, turn = state.cluster, state.turn
        if turn.answered != NODE_TURN:
            decide(state, candidate)
        elif cluster.stays == len(state.stays):
            turn.status = CUT_OFF
            return
        else:
            place(state, candidate)
        while True:
            refresh(state)
            if cluster.finished == cluster.pods:
                turn.choices = 0
                return
            if cluster.pod == NONE:
                guard(state)
            if offer(state):
                return
            if offer_last(state):
                turn.kind = last_turn
                return
            pass_time(state)

    return act
