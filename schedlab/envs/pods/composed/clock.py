"""Time under a set of mechanisms: pods start, progress at their pace and end, and others arrive."""

import math
from collections.abc import Callable
from functools import cache

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.pods.composed.composition import Composition
from schedlab.envs.pods.composed.features import estimated_end
from schedlab.envs.pods.composed.placing import enqueue, progress, touch, unbind, wake_apps
from schedlab.envs.pods.composed.state import SECOND, State
from schedlab.envs.pods.state import NEVER, NONE

Step = Callable[[State], None]
# However crowded its node, a pod ends some day.
LOWEST_PACE = 0.01
ROUNDING = 1e-6


@cache
def refreshing(composition: Composition) -> Step:
    """Do the accounting for each node that has changed, let its pods go or start, and set their paces."""
    on_leave, count, affect, rate = map(composition.each, ("on_leave", "count", "affect", "rate"))
    share_out, clear_totals = composition.each("share_out"), composition.clear_totals()
    accrue = composition.accrue("pod")

    @rule
    def settle(state: State, node: Record) -> None:
        cluster, before, index = state.cluster, NONE, node.first
        while index != NONE:
            pod = state.pods[index]
            index, is_done = pod.next, pod.is_running == 1 and pod.due <= cluster.now
            if pod.is_running:
                accrue(cluster, pod, (cluster.now - pod.since) / SECOND)
                pod.left -= (cluster.now - pod.since) * progress(pod)
                pod.ran += cluster.now - pod.since
            pod.since = cluster.now
            if is_done or pod.must_leave:
                if before == NONE:
                    node.first = index
                else:
                    state.pods[before].next = index
                unbind(state, node, pod, is_done)
                on_leave(state, node, pod)
            else:
                before = pod.number
                _start_if_ready(state, pod)
                node.used += pod.use * pod.is_running
                node.last_end = max(node.last_end, estimated_end(state, pod))
                count(state, node, pod)

    @rule
    def set_paces(state: State, node: Record) -> None:
        index = node.first
        while index != NONE:
            pod = state.pods[index]
            index, pod.due, pod.pace = pod.next, pod.ready, 1.0
            if pod.is_running:
                affect(state, node, pod)
                pod.pace = max(pod.pace, LOWEST_PACE)
                rate(state, node, pod)
                pod.due = state.cluster.now + max(1, math.ceil(pod.left / progress(pod) - ROUNDING))
                node.quality = min(node.quality, pod.pace if pod.is_service else 1.0)
            node.due = min(node.due, pod.due)

    @rule
    def refresh(state: State) -> None:
        # A pod that leaves may touch a node that has been passed.
        while state.cluster.is_dirty:
            state.cluster.is_dirty = 0
            for index in range(len(state.nodes)):
                node = state.nodes[index]
                if node.is_dirty:
                    node.is_dirty, node.used, node.last_end, node.quality, node.due = 0, 0, 0, 1.0, NEVER
                    clear_totals(node)
                    settle(state, node)
                    share_out(state, node)
                    set_paces(state, node)

    return refresh


@rule
def _start_if_ready(state: State, pod: Record) -> None:
    if pod.ready <= state.cluster.now:
        if not pod.has_started:
            state.cluster.startup_s += (state.cluster.now - pod.submit) / SECOND
        pod.is_running = pod.has_started = 1


def admitting(composition: Composition) -> Step:
    on_arrival = composition.each("on_arrival")

    @rule
    def admit(state: State) -> None:
        cluster = state.cluster
        while cluster.arrived < cluster.pods and state.pods[cluster.arrived].submit == cluster.now:
            enqueue(state, state.pods[cluster.arrived], False)
            on_arrival(state, state.pods[cluster.arrived])
            cluster.arrived += 1

    return admit


def passing(composition: Composition, admit: Step) -> Step:
    """On to the next event."""
    tick, rate_cluster = composition.each("tick"), composition.each("rate_cluster")
    accrue = composition.accrue("cluster")

    @rule
    def pass_time(state: State) -> None:
        cluster = state.cluster
        time = min(cluster.next_tick, cluster.wake)
        if cluster.arrived < cluster.pods:
            time = min(time, state.pods[cluster.arrived].submit)
        for index in range(len(state.nodes)):
            time = min(time, state.nodes[index].due)
        seconds = (time - cluster.now) / SECOND
        rate_cluster(state)
        accrue(cluster, state.pods[cluster.arrived - 1], seconds)
        cluster.pending_s += cluster.pending * seconds
        cluster.jct_s += (cluster.pending + cluster.bound) * seconds
        cluster.now, is_tick = time, time == cluster.next_tick
        for index in range(len(state.nodes)):
            if is_tick or state.nodes[index].due == time:
                touch(state, state.nodes[index])
        if is_tick or time == cluster.wake:
            cluster.wake = NEVER
            wake_apps(state, True)
        if is_tick:
            cluster.ticks, cluster.next_tick = cluster.ticks + 1, time + cluster.period
            tick(state)
        admit(state)

    return pass_time
