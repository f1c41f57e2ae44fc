"""Which stage gets executors next, lowest first, and how many. Without a limit, it gets all it can use.

Unless a rule says otherwise, it takes a job's runnable stages first, and of those the one with the most work
on a path to a sink. `fifo` and `fair` are decima-sim's. `tetris` is the single-resource form that Decima's
paper compares with, and `heft` aims at the makespan, so its small jobs wait.
"""

import math

from schedlab.agents.dag.shares import Graphene, WeightedFair, within_job
from schedlab.agents.heuristic import Heuristic, Knobs, RandomChoice, heuristic
from schedlab.envs.dag.features import Cluster, Limit, Picked, Stage
from schedlab.envs.engine.jit import rule
from schedlab.envs.world import World

# Past any job's work in seconds, so that a score can rank one group of stages behind another.
BEHIND = 1e9


@rule
def _as_spark_does(stage: Stage) -> float:
    """The group's own job, then the oldest. In it, the stage that has been runnable longest."""
    within = 0.5 / (1 + stage.ready_for) if stage.runnable else 0.75
    return (-1 if stage.local else stage.job_order) + within


@rule
def _if_left_over(stage: Stage) -> float:
    """A job that has its share gets the executors that would idle otherwise."""
    return BEHIND + stage.job_executors + within_job(stage) if stage.runnable else math.inf


@heuristic
def fifo(stage: Stage, cluster: Cluster) -> float:
    """Spark's default: the oldest job takes executors, until it has had as many as there are."""
    is_below_share = stage.job_granted < cluster.executors
    return _as_spark_does(stage) if stage.local or is_below_share else _if_left_over(stage)


@fifo.follow_up("limit")
def _fifo_limit(limit: Limit, picked: Picked) -> float:
    room = picked.executors - picked.job_granted
    return 0 if picked.local or room <= 0 else abs(limit.grant - room)


@heuristic
def fair(stage: Stage, cluster: Cluster) -> float:
    """Equal shares for the jobs that can use more executors."""
    is_below_share = stage.job_executors < math.ceil(cluster.fair_share)
    return _as_spark_does(stage) if stage.local or is_below_share else _if_left_over(stage)


@fair.follow_up("limit")
def _fair_limit(limit: Limit, picked: Picked) -> float:
    share = math.ceil(picked.fair_share)
    return 0 if picked.local or picked.job_executors >= share else abs(limit.job_executors - share)


@heuristic
def sjf_cp(stage: Stage, cluster: Cluster) -> float:
    """The job with the least work in all, and its critical path first."""
    return stage.job_size + within_job(stage) / 1000


@heuristic
def tetris(stage: Stage, cluster: Cluster) -> float:
    """The stage whose demand best fills the free executors, runnable ones first."""
    return -stage.tasks * cluster.group + (0 if stage.runnable else BEHIND)


@heuristic
def heft(stage: Stage, cluster: Cluster) -> float:
    """HEFT: the runnable stage with the highest upward rank, whichever job it belongs to."""
    return -stage.upward_rank + (0 if stage.runnable else BEHIND)


@rule
def _cap(job_work: float, knobs: Knobs) -> int:
    """`cap` is that of a job with 100 seconds of work left."""
    return math.ceil(knobs.cap * math.pow(job_work / 100, knobs.power))


BY_PATH = {"by_path": (1, 0)}


@heuristic(tune={"cap": (6, 2, 3, 4, 5, 8, 10, 14, 20, 40, 100), "power": (0.4, 0, 0.55, 0.7)} | BY_PATH)
def srpt_cap(stage: Stage, cluster: Cluster, knobs: Knobs) -> float:
    """Least remaining work first, up to a tuned cap on each job's executors."""
    cap = _cap(stage.job_work, knobs)
    within = within_job(stage) if knobs.by_path else 0.5 - stage.runnable / 2
    if not (stage.runnable or stage.local):
        return 2 * BEHIND + stage.job_work
    if stage.job_executors >= cap:
        return BEHIND + (0 if stage.local else 1 + stage.job_executors / cap) + within / 100
    return stage.job_work / (2 if stage.local else 1) + within / 1000


@srpt_cap.follow_up("limit")
def _up_to_the_cap(limit: Limit, picked: Picked, knobs: Knobs) -> float:
    """A job at its cap was picked only because all are, and then executors don't idle."""
    cap = _cap(picked.job_work, knobs)
    return 0 if picked.job_executors >= cap else abs(limit.job_executors - cap)


_by_least_work = srpt_cap.score


@rule
def _unless_reserved(stage: Stage, cluster: Cluster, knobs: Knobs) -> float:
    """As srpt-cap, but large jobs leave a share of the executors idle, for small ones that may arrive."""
    free = cluster.idle + cluster.busy * cluster.group / cluster.executors
    is_reserved = stage.job_work > knobs.large and free <= knobs.reserve
    return math.inf if is_reserved else _by_least_work(stage, cluster, knobs)


@rule
def _up_to_the_reserve(limit: Limit, picked: Picked, knobs: Knobs) -> float:
    if picked.job_work > knobs.large:
        return abs(limit.grant - (picked.idle - knobs.reserve) * picked.executors)
    return _up_to_the_cap(limit, picked, knobs)


class ForStreams(Heuristic):
    def suits(self, world: World) -> bool:
        return world.splits.is_stream


srpt_reserve = ForStreams(
    _unless_reserved,
    follow_ups={"limit": _up_to_the_reserve},
    grid={"cap": (10, 6), "power": (0, 0.55), "reserve": (0.07, 0.15), "large": (3e5, 3e4, 3e3)} | BY_PATH,
)

BASELINES = {
    "fifo": fifo,
    "fair": fair,
    "weighted-fair": WeightedFair(grid={"power": [tenths / 10 for tenths in range(-20, 21)]}),
    "sjf-cp": sjf_cp,
    "tetris": tetris,
    "graphene": Graphene(
        grid={"power": (0, -1.5, -1, -0.75, -0.5, -0.25, 0.25), "threshold": (0.25, 0.5, 0.75, 1)}
    ),
    "heft": heft,
    "random": RandomChoice(),
    "srpt-cap": srpt_cap,
    "srpt-reserve": srpt_reserve,
}
