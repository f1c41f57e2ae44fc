"""Which cluster gets the job: the lowest score, and the first listed of equals."""

import math

from schedlab.agents.heuristic import POLICY_STREAM, Knobs, RandomChoice, Tunable, heuristic
from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import uniform
from schedlab.envs.federation.features import Cluster, Job, describe, survey
from schedlab.envs.federation.state import State
from schedlab.envs.kinds import Kind

# What `least-load` may take for a cluster's load.
ASKED, ASKED_WITH_JOB, WORK, WORK_WITH_JOB, QUEUE = range(5)
LOAD_KNOBS = {"measure": (ASKED_WITH_JOB, ASKED, WORK, WORK_WITH_JOB, QUEUE), "haste": (0, 0.5, 1, 2)}
# How `earliest-start` may settle a tie.
EMPTIEST, FULLEST, FASTEST = range(3)


@heuristic
def round_robin(cluster: Cluster, job: Job) -> float:
    """The next cluster in turn that is large enough."""
    return cluster.turn


@heuristic
def first_fit(cluster: Cluster, job: Job) -> float:
    """The first cluster that can start the job now. If none can, the shortest queue for its size."""
    return 0.0 if cluster.start_in == 0 else (cluster.waiting + 1) / cluster.size


@heuristic(tune=LOAD_KNOBS)
def least_load(cluster: Cluster, job: Job, knobs: Knobs) -> float:
    """The least loaded cluster, by a tuned measure of load and with a tuned regard for speed."""
    load = cluster.load
    if knobs.measure == ASKED_WITH_JOB:
        load = cluster.load_with
    elif knobs.measure == WORK:
        load = cluster.backlog
    elif knobs.measure == WORK_WITH_JOB:
        load = cluster.backlog + cluster.share * cluster.duration
    elif knobs.measure == QUEUE:
        load = cluster.waiting + cluster.load_with
    return load / math.pow(cluster.speed, knobs.haste)


@heuristic(tune={"ties": (EMPTIEST, FULLEST, FASTEST)})
def earliest_start(cluster: Cluster, job: Job, knobs: Knobs) -> float:
    """Where the cluster's own scheduler would start the job soonest, with a tuned rule for ties."""
    fullness = cluster.load_with / (1 + cluster.load_with)
    tie = fullness if knobs.ties == EMPTIEST else 1 - fullness
    if knobs.ties == FASTEST:
        tie = (1 + fullness / 1000) / (2 + cluster.speed)
    return cluster.start_in + tie


@heuristic(tune={"patience": (1, 0.5, 2, 4), "toll": (0, 0.5, 1, 2, 4, 8, 16)})
def earliest_finish(cluster: Cluster, job: Job, knobs: Knobs) -> float:
    """Where the job would end soonest, with a tuned weight on waiting and a toll for crowding others."""
    crowding = cluster.share * cluster.load_with
    return cluster.start_in / knobs.patience + cluster.duration * (1 + knobs.toll * crowding)


class PowerOfTwo(Tunable):
    """The less loaded of two random clusters, tuned as `least-load` is."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_better_of_two, self.knob_record())


_load = least_load.score


@rule
def _better_of_two(state: State, env: int, knobs: Table) -> int:
    turn, job = state.turn, survey(state)
    one = int(uniform(turn.seed, POLICY_STREAM, 2 * turn.steps) * turn.choices)
    further = int(uniform(turn.seed, POLICY_STREAM, 2 * turn.steps + 1) * (turn.choices - 1))
    other = int((one + 1 + further) % turn.choices)
    first = _load(describe(state, state.legal[one]), job, knobs[0])
    return other if _load(describe(state, state.legal[other]), job, knobs[0]) < first else one


BASELINES = {
    "random": RandomChoice(),
    "round-robin": round_robin,
    "first-fit": first_fit,
    "least-load": least_load,
    "power-of-two": PowerOfTwo(grid=LOAD_KNOBS),
    "earliest-start": earliest_start,
    "earliest-finish": earliest_finish,
}
