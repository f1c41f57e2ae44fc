"""The fill scenario's dynamics. A pod is offered once: it stays for good, or is dropped."""

import math

from schedlab.envs.arrays import CACHE_LINE
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.prefetch import prefetch
from schedlab.envs.pods.binding import Totals, bind, open_cluster, request_of, totals_with
from schedlab.envs.pods.fill.order import draw_block
from schedlab.envs.pods.identical import list_candidates
from schedlab.envs.pods.state import BLOCK, State


@rule
def totals(state: State) -> Totals:
    return totals_with(state, 100 * state.cluster.allocated / state.cluster.supply)


@rule
def shaped_reward(before: Totals, after: Totals) -> float:
    """A placement is charged at once for the GPUs that it makes unusable."""
    return after.objective + after.usable_pct - before.objective - before.usable_pct


@rule
def reset(state: State) -> None:
    """An episode that is shorter than its split expects has a cluster that is as much smaller."""
    episode, cluster, setting = state.turn, state.cluster, state.setting[0]
    split = state.spans[episode.seed % len(state.spans)]
    supply = setting.supply * episode.length / split.expected if episode.length < split.expected else math.inf
    draw_block(state, split, 0)
    open_cluster(state, supply, request_of(state, 0))
    room, length = setting.load * episode.load * cluster.supply, 0
    while length < len(state.pods):
        room -= request_of(state, length).demand
        if room < 0 and length > 0:
            break
        length += 1
        if length % BLOCK == 0:
            draw_block(state, split, length)
    cluster.length, cluster.began, cluster.now, cluster.arrived = length, 0, 0, 0
    _offer_next(state)


@rule
def act(state: State, candidate: int) -> None:
    bind(state, candidate)
    _offer_next(state)


@rule
def _offer_next(state: State) -> None:
    cluster = state.cluster
    while cluster.arrived < cluster.length:
        cluster.pod = cluster.now = cluster.arrived
        cluster.arrived += 1
        _prefetch_next(state)
        list_candidates(state, request_of(state, cluster.pod))
        if state.turn.choices > 0:
            return
    cluster.usable = 0


@rule
def _prefetch_next(state: State) -> None:
    """Pods are drawn from all over the list."""
    cluster = state.cluster
    row = state.pods[min(cluster.arrived, cluster.length - 1)].row
    prefetch(state.table, row, 0)
    prefetch(state.table, row, CACHE_LINE - 1)
    prefetch(state.pods, cluster.arrived + 2, 0)
    prefetch(state.stays, cluster.stays + 1, 0)
