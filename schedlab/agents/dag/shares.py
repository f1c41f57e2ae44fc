"""Baselines that divide the cluster among all jobs at once, which a score for one stage can't express.

`graphene` is the single-resource form that Decima's paper compares with, and not the original system.
"""

import math

import numpy as np

from schedlab.agents.heuristic import Tunable, choices_without_stop
from schedlab.envs.arrays import Table, record
from schedlab.envs.dag.features import Stage, describe_stage
from schedlab.envs.dag.jobs import held
from schedlab.envs.dag.state import State
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.kinds import Kind

KNOBS = record(power="f8", threshold="f8")


class WeightedFair(Tunable):
    """Shares in proportion to a tuned power of each job's work."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        # At a threshold of 1, no stage is troublesome.
        knobs = np.array([(self.knobs["power"], self.knobs.get("threshold", 1))], KNOBS)
        return Chooser(_up_to_share if kind.follow_up else _furthest_below, knobs)


class Graphene(WeightedFair):
    """Weighted fair shares. A job's long or heavy stages wait until they can run together, then go first."""


@rule
def within_job(stage: Stage) -> float:
    """From 0 to 1: runnable stages first, and of those the one with the most work on a path below it."""
    return (0 if stage.runnable else 0.5) + 0.5 / (2 + math.log2(1 + stage.path))


@rule
def _furthest_below(state: State, env: int, knobs: Table) -> int:
    """The group refills its own job first, and also stays there when no job is below its share."""
    power = knobs[0].power
    per_weight, first, job, most_need = _executors_per_weight(state, power), 0, -1, -math.inf
    for place in range(choices_without_stop(state)):
        if state.stages[state.legal[place]].job != job:
            job = int(state.stages[state.legal[place]].job)
            need = float(_shortfall(state, job, power, per_weight))
            if job == state.cluster.source_job:
                need = math.inf if need > 0 else 0.5
            if need > most_need:
                first, most_need = place, need
    return _best_of_job(state, first, knobs[0].threshold)


@rule
def _best_of_job(state: State, first: int, threshold: float) -> int:
    """Among one job's candidates, which begin at `first`."""
    job = state.jobs[state.stages[state.legal[first]].job]
    best, lowest, delay = first, math.inf, -1
    for index in range(job.first, job.last):
        if state.stages[index].unfinished_parents > 0 and _is_troublesome(state, index, threshold):
            delay = 1
    for place in range(first, choices_without_stop(state)):
        index = state.legal[place]
        if index >= job.last:
            break
        stage = describe_stage(state, index)
        rank = within_job(stage) + (delay * _is_troublesome(state, index, threshold) if stage.runnable else 2)
        if rank < lowest:
            best, lowest = place, rank
    return best


@rule
def _is_troublesome(state: State, index: int, threshold: float) -> bool:
    """Its tasks are long beside the job's longest, or it holds much of the job's work."""
    stage = state.stages[index]
    spec, entry = state.tables.specs[stage.spec], state.tables.entries[state.jobs[stage.job].entry]
    is_long = spec.estimate > threshold * entry.slowest
    return bool(is_long or float(spec.estimate) * spec.tasks > threshold * entry.work)


@rule
def _weight(state: State, job: int, power: float) -> float:
    return math.pow(float(state.tables.entries[state.jobs[job].entry].work), power)


@rule
def _executors_per_weight(state: State, power: float) -> float:
    total = 0.0
    for job in state.listed[: state.cluster.listed]:
        if state.jobs[job].unstarted > 0:
            total += _weight(state, job, power) * (1 + state.twins[job].behind)
    return float(state.config.executors / total)


@rule
def _shortfall(state: State, job: int, power: float, per_weight: float) -> int:
    # The margin keeps rounding errors from raising a whole share by one.
    return max(1, math.ceil(_weight(state, job, power) * per_weight - 1e-9)) - held(state, job)


@rule
def _up_to_share(state: State, env: int, knobs: Table) -> int:
    power, job = knobs[0].power, state.stages[state.cluster.chosen].job
    shortfall = _shortfall(state, job, power, _executors_per_weight(state, power))
    return int(max(0, state.turn.choices - shortfall) if shortfall > 0 else 0)
