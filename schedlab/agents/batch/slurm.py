"""The baselines on nodes: Slurm's multifactor priority with its own backfill, and those of the pool.

Without weights, the priority is the order of arrival, as in Slurm. On nodes, `conservative` makes its
reservations afresh in every pass.
"""

import itertools
from dataclasses import replace

from schedlab.agents.batch import heuristics
from schedlab.agents.heuristic import Heuristic, Knobs, heuristic
from schedlab.agents.own_rules import Backfilling
from schedlab.agents.policy import Policy
from schedlab.envs.batch.features import Cluster
from schedlab.envs.batch.nodes.features import OnNodes
from schedlab.envs.engine.jit import rule

AGE, FAIR_SHARES = 10_000, (0, 1000, 10_000, 100_000)
# A weight, whether small jobs are favoured, and whether a size is relative to the time limit.
SIZES = ((0, 0, 0), (10**4, 0, 0), (10**4, 1, 0), (10**6, 1, 0), (10**6, 0, 1), (10**8, 0, 1))
KNOBS = ("keeps_weights", "age", "fair_share", "job_size", "favour_small", "relative_to_time")


@heuristic
def by_priority(job: OnNodes, cluster: Cluster) -> float:
    return -job.priority


@rule
def _by_tuned_priority(job: OnNodes, cluster: Cluster, knobs: Knobs) -> float:
    if knobs.keeps_weights:
        return -job.priority
    size = job.size_a_minute if knobs.relative_to_time else job.size
    points = knobs.age * job.age + knobs.fair_share * job.fair_share + job.standing
    return -float(int(points + knobs.job_size * (1 - size if knobs.favour_small else size)))


class Reweighted(Heuristic):
    """The site's own weights come first, so that others replace them only where they do better."""

    @property
    def knobs(self) -> dict[str, float]:
        return dict(self.chosen) or dict.fromkeys(KNOBS, 0) | {"keeps_weights": 1}

    def variants(self) -> list[Policy]:
        grid = ((0, AGE, fair_share, *size) for fair_share, size in itertools.product(FAIR_SHARES, SIZES))
        return [self, *(replace(self, chosen=dict(zip(KNOBS, each, strict=True))) for each in grid)]


_BY_WEIGHTS = Reweighted(_by_tuned_priority, grid=dict.fromkeys(KNOBS, (0,)))

BASELINES = {
    "slurm": Backfilling(
        by_priority, "slurm", "Slurm's multifactor priority and backfill, with the site's weights."
    ),
    "slurm-tuned": Backfilling(
        _BY_WEIGHTS, "slurm", "The same, with tuned weights for age, fair share and size."
    ),
    **heuristics.BASELINES,
    "fcfs": Backfilling(heuristics.fcfs, "easy", heuristics.fcfs.score.__doc__),
    "conservative": Backfilling(
        heuristics.easy, "conservative", "First come, first served, and every job reserves."
    ),
}
