"""The Gittins index, from how long the jobs of the episode have run so far.

`gittins` needs no prior log. It estimates a rate of ends for each doubling of the time run, by tenant and by
size of gang, and an unfinished job counts for the time that it has run. Where a job's work is known, its cost
is the GPU time left.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.agents.gpu.orders import in_order, is_asked_or_a_move
from schedlab.agents.heuristic import Tunable, lowest_ranked
from schedlab.envs.arrays import Record, Table, record, records
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.gpu.exclusive.features import Cluster, describe_grant
from schedlab.envs.gpu.exclusive.jobs import profile_of, time_run
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.kinds import Kind
from schedlab.envs.world import World

# Time run is cut into spans that double, from 16 s to a year. Gangs go by powers of two, up to 32 GPUs.
FIRST_SPAN_S, SPANS, SIZES = 16.0, 22, 6
# Later tenants share the last one's history.
TENANTS = 32
# A group's rate of ends leans on that of the wider group, as if that had been seen in so many ends.
PRIOR_ENDS = 4.0
# The history is read anew after so many arrivals, or this share of all so far.
LEAST_NEWS, NEWS_SHARE = 16, 0.01

# A group's jobs in one span. `cost` is the least expected time run for each end, over any later spans.
SPAN = record(ends="f8", seconds="f8", rate="f8", survival="f8", cost="f8")
NOTES = record(episode="i8", due="i8")


class History(NamedTuple):
    knobs: Table
    notes: Record
    spans: Table
    """[envs, tenants, sizes, spans]. A further tenant and a further size stand for all."""


class Gittins(Tunable):
    """The likeliest end for each GPU-second, by how long jobs of its size and tenant have run so far."""

    keeps_a_plan = True

    def suits(self, world: World) -> bool:
        return world.hides_future

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_by_index(kind), self._history(simulator))

    def _history(self, simulator: Simulator) -> History:
        tenants = min(len(simulator.batch.tenants[0]), TENANTS)
        spans = np.zeros((simulator.envs, tenants + 1, SIZES + 1, SPANS), SPAN)
        return History(self.knob_record(), records(simulator.envs, NOTES), spans)


@cache
def _by_index(kind: Kind) -> Choose:
    choose_lowest = lowest_ranked(kind, _rank)

    @rule
    def choose_by_index(state: State, env: int, history: History) -> int:
        notes, arrived = history.notes[env], state.cluster.arrived
        if notes.episode != state.turn.resets or arrived >= notes.due:
            notes.episode, notes.due = state.turn.resets, arrived + max(LEAST_NEWS, int(NEWS_SHARE * arrived))
            _count(state, history.spans[env])
            estimate(history.spans[env])
        return choose_lowest(state, env, ((history.spans[env], history.knobs[0].loyalty),))

    return choose_by_index


@rule
def _rank(state: State, candidate: int, cluster: Cluster, known: tuple[Table, float]) -> float:
    """Where the work is known, the index is the GPU time left."""
    grant, (spans, loyalty) = describe_grant(state, candidate), known
    if not is_asked_or_a_move(grant):
        return math.inf
    tenant, size = _group(state, state.jobs[int(grant.order)])
    seconds = grant.remaining or spans[tenant, size, span_of(grant.ran)].cost
    cost = seconds * max(grant.gpus, 1) / (loyalty if grant.running and not grant.restarts else 1.0)
    return float(cost * (1 + 1e-12 * in_order(grant)))


@rule
def _group(state: State, job: Record) -> tuple[int, int]:
    size = int(math.log2(max(profile_of(state, job).gpus, 1)) + 0.5)
    return min(int(job.tenant), TENANTS - 1), min(size, SIZES - 1)


@rule
def span_of(seconds: float) -> int:
    return min(int(math.log2(max(2 * seconds / FIRST_SPAN_S, 1.0))), SPANS - 1)


@rule
def _length(span: int) -> float:
    return FIRST_SPAN_S * (1 << max(span - 1, 0))


@rule
def _count(state: State, spans: Table) -> None:
    """An unfinished job counts too, for the time that it has run without ending."""
    for tenant in range(spans.shape[0]):
        for size in range(SIZES + 1):
            for span in spans[tenant, size]:
                span.ends = span.seconds = 0.0
    for job in state.jobs[: state.cluster.arrived]:
        if not job.known:
            tenant, size = _group(state, job)
            note(spans, tenant, size, time_run(state, job) / 1000, job.end <= state.cluster.now)


@rule
def note(spans: Table, tenant: int, size: int, seconds: float, has_ended: bool) -> None:
    everyone, last = spans.shape[0] - 1, span_of(seconds)
    for own in (spans[tenant, size], spans[everyone, size], spans[everyone, SIZES]):
        own[last].ends += has_ended
        for span in range(last):
            own[span].seconds += _length(span)
        own[last].seconds += seconds - (_length(last) if last else 0.0)


@rule
def estimate(spans: Table) -> None:
    """Each group's costs. Before any job has ended, they grow with the time run."""
    everyone = spans.shape[0] - 1
    for span in range(SPANS):
        overall = _set_rate(spans[everyone, SIZES, span], span, 0.25 / _length(span))
        for size in range(SIZES):
            of_size = _set_rate(spans[everyone, size, span], span, overall)
            for tenant in range(everyone):
                _set_rate(spans[tenant, size, span], span, of_size)
    for tenant in range(everyone):
        for size in range(SIZES):
            _set_costs(spans[tenant, size])


@rule
def _set_rate(own: Record, span: int, prior: float) -> float:
    own.rate = (own.ends + PRIOR_ENDS) / (own.seconds + PRIOR_ENDS / prior)
    own.survival = math.exp(-own.rate * _length(span))
    return float(own.rate)


@rule
def _set_costs(own: Table) -> None:
    for first in range(SPANS):
        alive, seconds, own[first].cost = 1.0, 0.0, 1 / own[first].rate
        for span in own[first:]:
            seconds += alive * (1 - span.survival) / span.rate
            alive *= span.survival
            if alive < 1:
                own[first].cost = min(own[first].cost, seconds / (1 - alive))
