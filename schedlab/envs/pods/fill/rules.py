"""The fill scenario's dynamics. A pod is offered once: it stays for good, or is dropped."""

import math

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import shuffled, stream_key, uniform
from schedlab.envs.pods.binding import Totals, bind, open_cluster, request_of, totals_with
from schedlab.envs.pods.identical import list_candidates
from schedlab.envs.pods.state import State
from schedlab.traces.splits import DRAWN

ORDER_STREAM, COPY_STREAM, STRETCH_STREAM = 2, 3, 4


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
    open_cluster(state, supply, state.table[_row(split, episode, 0)])
    room, length = setting.load * episode.load * cluster.supply, 0
    while length < len(state.pods):
        row = _row(split, episode, length)
        room -= state.table[row].demand
        if room < 0 and length > 0:
            break
        state.pods[length].row, state.pods[length].submit = row, length
        length += 1
    cluster.length, cluster.began, cluster.now, cluster.arrived = length, 0, 0, 0
    _offer_next(state)


@rule
def _row(split: Record, episode: Record, pod: int) -> int:
    """The split's pods once each, and then copies of them.

    A shorter episode keeps to a stretch of the split, so that learners meet the drift in its mix.
    """
    count = min(episode.length, split.count) if episode.length < split.expected else split.count
    first = int(split.first + int(uniform(episode.seed, STRETCH_STREAM, 0) * (split.count - count + 1)))
    if pod >= count:
        return first + int(uniform(episode.seed, COPY_STREAM, pod) * count)
    if episode.first != DRAWN:
        return first + pod
    return first + shuffled(stream_key(episode.seed, ORDER_STREAM), pod, count)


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
        list_candidates(state, request_of(state, cluster.pod))
        if state.turn.choices > 0:
            return
    cluster.usable = 0
