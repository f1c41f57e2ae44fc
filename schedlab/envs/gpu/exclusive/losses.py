"""A job's loss falls as 1 / (a x + b) + c, and its work is done when the fall has slowed enough."""

import math

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.gpu.exclusive.jobs import profile_of, work_left
from schedlab.envs.gpu.exclusive.state import State

# A job has converged when its loss falls this much in a second at its best speed: 0.01 an hour.
CONVERGED_SLOPE = 0.01 / 3600
# The time in which a job loses half of its excess loss lies between these shares of its whole training.
LEAST_HALF_LIFE, MOST_HALF_LIFE = 0.05, 0.3
NOISE = 0.01
CURVE_STREAM, FLOOR_STREAM, NOISE_STREAM = 3, 4, 5


@rule
def trained_seconds(state: State, job: Record) -> float:
    """Its work so far, as time at its best speed. It is rounded, or its last digits would tell the whole."""
    milliseconds: float = (job.work - work_left(state, job)) * profile_of(state, job).per_best
    return math.floor(milliseconds + 0.5) / 1000


@rule
def loss(state: State, job: Record) -> float:
    """0 for a job of unknown duration, which a curve would give away."""
    if not job.known:
        return 0.0
    whole, trained = job.work * profile_of(state, job).per_best / 1000, trained_seconds(state, job)
    seed = int(job.entry)
    share = LEAST_HALF_LIFE + (MOST_HALF_LIFE - LEAST_HALF_LIFE) * uniform(seed, CURVE_STREAM, 0)
    excess = CONVERGED_SLOPE * (whole + share * whole) ** 2 / (trained + share * whole)
    error = NOISE * (2 * uniform(seed, NOISE_STREAM, int(trained)) - 1)
    return float(uniform(seed, FLOOR_STREAM, 0) + excess * (1 + error))
