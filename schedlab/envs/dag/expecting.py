"""Futures that a scheduler could expect, for a search that mustn't see the true one.

No further job arrives. Tasks with a profile draw from it anew, and the others take their estimate.
"""

import copy

from schedlab.envs.dag.executors import set_event
from schedlab.envs.dag.state import BUSY, FIRST, LEVEL_BITS, NEVER, NOBODY, REST, SAMPLE_BITS, State
from schedlab.envs.dag.world import DagWorld
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import random_bits, stream_key

# Draws for a running task, until one has it still running. After so many it counts as overdue.
TRIES = 32
# A running task is taken to be at most so many of its estimates old.
OLDEST = 4


def expected(world: DagWorld) -> DagWorld:
    """The same world, without the durations that its log recorded."""
    other, specs = copy.copy(world), world._tables.specs.copy()
    specs["duration"], specs["recorded"] = specs["estimate"], NOBODY
    other._tables = world._tables._replace(specs=specs)
    return other


@rule
def redraw(state: State, seed: int) -> None:
    """In the `expected` world, replace all that the state holds of the true future."""
    cluster = state.cluster
    state.turn.seed, state.turn.length, cluster.next_arrival = seed, cluster.arrived, NEVER
    for job in state.jobs[: cluster.arrived]:
        for index in range(job.first, job.last if job.stages_left else 0):
            stage = state.stages[index]
            stage.key, stage.drawn_for = stream_key(seed, 2 * index), NOBODY
    for number in range(state.config.executors):
        executor = state.executors[number]
        if executor.doing == BUSY and number != _has_come_free(state):
            set_event(state, number, _expected_end(state, number, stream_key(seed, 2 * number + 1)))


@rule
def _has_come_free(state: State) -> int:
    """In a stage's round, the executor whose task has just ended still counts as busy."""
    return int(state.cluster.mover if state.cluster.source >= 0 else NOBODY)


@rule
def _expected_end(state: State, number: int, key: int) -> int:
    """The state doesn't keep when a task began, unless it is its executor's first, so that is drawn too."""
    executor, now = state.executors[number], state.cluster.now
    stage = state.stages[executor.stage]
    spec = state.tables.specs[stage.spec]
    estimate = int(spec.estimate)
    on_time = executor.since + executor.tasks * estimate
    if spec.profile == NOBODY and now <= on_time <= stage.last_start + estimate:
        return int(on_time)
    latest = executor.since if executor.tasks == 1 else stage.last_start
    earliest = max(executor.since, latest - OLDEST * estimate)
    for attempt in range(TRIES):
        began = earliest + int((latest - earliest) * (random_bits(key, 2 * attempt) / 2.0**32))
        end = began + _drawn_duration(state, number, random_bits(key, 2 * attempt + 1))
        if end > now:
            return int(end)
    return int(now + 1 + (now - latest) // 4)


@rule
def _drawn_duration(state: State, number: int, bits: int) -> int:
    tables, executor = state.tables, state.executors[number]
    spec = tables.specs[state.stages[executor.stage].spec]
    if spec.profile == NOBODY:
        return int(spec.estimate)
    level = tables.levels[min(state.jobs[executor.job].attached, len(tables.levels) - 1)]
    is_above = bits % (1 << LEVEL_BITS) < level.upward
    wave = tables.waves[spec.profile, level.below + int(is_above), FIRST if executor.tasks == 1 else REST]
    sample = (bits >> LEVEL_BITS) * int(wave.count) >> SAMPLE_BITS
    return int(tables.samples[wave.first + sample]) + int(wave.extra)
