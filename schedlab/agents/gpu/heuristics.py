"""Orders of grants, lowest first. A grant that doesn't fit displaces those with higher scores.

Unless a rule says otherwise, an elastic job gets the workers that it asks for, with as many servers. One that
doesn't say asks for its fastest number of pairs.
"""

import math

from schedlab.agents.gpu.allox import Allox
from schedlab.agents.gpu.gandiva import GandivaFair
from schedlab.agents.gpu.gavel import Gavel
from schedlab.agents.gpu.gittins import Gittins
from schedlab.agents.gpu.optimus import Optimus
from schedlab.agents.gpu.orders import fastest_first, in_order, is_asked_or_a_move
from schedlab.agents.heuristic import Knobs, choices_without_stop, heuristic
from schedlab.agents.policy import CompiledPolicy, Policy
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.gpu.exclusive.features import Cluster, Future, Grant, describe_grant, survey_cluster
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.kinds import Kind

# Above any job's `order`.
TIER = 1e7
# A job of unknown duration goes first for so many GPU-seconds, as in Tiresias's first queue.
TRIAL_SERVICE = 3250
# An elastic job starts afresh where it can't grow to this close to its best speed.
MOST_FORGONE = 0.3


class Fifo(CompiledPolicy):
    """First in, first out, at the size asked for. A job that doesn't fit blocks the rest."""

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        return Chooser(_first_in, 0)


@rule
def _first_in(state: State, env: int, unused: int) -> int:
    """Unlike a scoring function, it needn't look at the long queue behind the first waiting job."""
    count, first_waiting = choices_without_stop(state), survey_cluster(state).first_waiting
    best, lowest = count % state.turn.choices, math.inf
    for index in range(count):
        grant = describe_grant(state, state.legal[index])
        if grant.order > first_waiting:
            break
        if grant.fits and grant.asked_for and in_order(grant) < lowest:
            best, lowest = index, in_order(grant)
    return int(best)


@heuristic(tune={"quantum_s": (1200, 3600, 14400, 86400)})
def round_robin(grant: Grant, cluster: Cluster, knobs: Knobs) -> float:
    """Jobs take turns of a tuned length, and elastic ones are dealt a pair at a time."""
    if not grant.asked_for:
        return math.inf
    if not grant.running:
        return grant.workers - 1 + 1e-9 * (in_order(grant) - grant.order - grant.since_change)
    if grant.starts and grant.since_change < knobs.quantum_s:
        return -1.0
    return grant.workers - 1 + 1e-9 * grant.since_change


@heuristic
def drf(grant: Grant, cluster: Cluster) -> float:
    """A pair for the job with the least dominant share. For rigid jobs, the tenant's share counts."""
    if grant.more_workers != 1 or (grant.servers and grant.more_servers != 1):
        return math.inf
    return (grant.tenant_share if grant.rigid else grant.share) + 1e-13 * in_order(grant)


@heuristic(tune={"weight": (1, 0, 0.01, 100)})
def tetris(grant: Grant, cluster: Cluster, knobs: Knobs) -> float:
    """The best match with what is free, less a tuned weight of the GPU-hours left. It never preempts."""
    if not (grant.fits and grant.asked_for):
        return math.inf
    cpus = grant.more_cpus * cluster.gpus / max(cluster.cpus, 1)
    alignment = grant.more_gpus * cluster.free_gpus + cpus * cluster.free_cpus
    return knobs.weight * grant.remaining * max(grant.gpus, 1) / 3600 - alignment + 1e-9 * in_order(grant)


@heuristic(
    tune={"first_limit": (3250, 800, 13_000, 52_000, 208_000, 832_000), "ratio": (7200 / 3250, 8, 32, 128)}
)
def tiresias(grant: Grant, cluster: Cluster, knobs: Knobs) -> float:
    """Three queues by attained GPU-seconds, with tuned limits. Within one, running jobs come first."""
    queue = int(grant.service >= knobs.first_limit) + int(grant.service >= knobs.first_limit * knobs.ratio)
    return TIER * (2 * queue - grant.running) + in_order(grant) if is_asked_or_a_move(grant) else math.inf


@heuristic
def best_shape(grant: Grant, cluster: Cluster) -> float:
    """In order of arrival, each job's fastest size and type while resources last. It never preempts."""
    is_wanted = grant.starts or grant.forgone < 0 or (grant.forgone == 0 and grant.slope > 0)
    is_free = grant.fits and grant.more_workers >= 0
    return grant.order + 0.5 * grant.forgone if is_free and is_wanted else math.inf


@heuristic(tune={"power": (0.5, 0, 0.25, 1), "loyalty": (1, 2), "caution": (0, 1000)})
def steepest(grant: Grant, cluster: Cluster, knobs: Knobs) -> float:
    """The most speed for each GPU's worth, over a tuned power of the time left, or else of the time run."""
    if grant.more_workers < 0:
        return -2 * TIER if grant.forgone < -MOST_FORGONE else math.inf
    if grant.slope <= 0 or knobs.caution * grant.forgone * (1 - grant.starts) > 1:
        return math.inf
    if grant.starts * (grant.remaining == 0) * (grant.service < TRIAL_SERVICE):
        return in_order(grant) - TIER
    left = grant.remaining or grant.ran
    loyalty = 1 if grant.restarts or not grant.running else knobs.loyalty
    preference = loyalty * (1 + 0.5 * grant.fits * grant.rigid)
    return -preference * grant.slope * math.pow(left + 600, -knobs.power) * (1 + 1e-3 * grant.gain)


@heuristic(oracle=True)
def srtf(grant: Grant, cluster: Cluster, future: Future) -> float:
    """Shortest remaining time first. It is a baseline where durations are known."""
    return future.remaining + fastest_first(grant) if is_asked_or_a_move(grant) else math.inf


@heuristic(oracle=True)
def srsf(grant: Grant, cluster: Cluster, future: Future) -> float:
    """Shortest remaining GPU time first. It is a baseline where durations are known."""
    gpu_time = future.remaining * max(grant.gpus, 1)
    return gpu_time + fastest_first(grant) if is_asked_or_a_move(grant) else math.inf


BASELINES: dict[str, Policy] = {
    "fifo": Fifo(),
    "round-robin": round_robin,
    "drf": drf,
    "tetris": tetris,
    "tiresias": tiresias,
    "gittins": Gittins(grid={"loyalty": (1.5, 1, 3)}),
    "optimus": Optimus(),
    "gandiva-fair": GandivaFair(grid={"quantum": (1, 4, 16, 64)}),
    "allox": Allox(),
    "gavel": Gavel(grid={"quantum": (1, 4, 16)}),
    "best-shape": best_shape,
    "steepest": steepest,
    "srtf": srtf,
    "srsf": srsf,
}
