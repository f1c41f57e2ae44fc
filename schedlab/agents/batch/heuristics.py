"""Queue orders, lowest first. All but `fcfs` and `conservative` backfill as EASY does."""

import math

from schedlab.agents.batch.conservative import Conservative
from schedlab.agents.heuristic import Knobs, RandomChoice, heuristic
from schedlab.agents.predicting import Predicting
from schedlab.envs.batch.features import Cluster, Future, Job


@heuristic
def fcfs(job: Job, cluster: Cluster) -> float:
    """First come, first served, without backfilling."""
    return math.inf if cluster.reserved else job.submit


@heuristic
def easy(job: Job, cluster: Cluster) -> float:
    """First come, first served, with EASY backfilling."""
    return job.submit


@heuristic
def easy_sjbf(job: Job, cluster: Cluster) -> float:
    """EASY that backfills the shortest estimate first."""
    return job.estimate if cluster.reserved else job.submit


@heuristic
def sjf(job: Job, cluster: Cluster) -> float:
    """Shortest estimate first."""
    return job.estimate


@heuristic
def saf(job: Job, cluster: Cluster) -> float:
    """Smallest estimated area first."""
    return job.estimate * job.width


@heuristic
def wfp3(job: Job, cluster: Cluster) -> float:
    """Favours old, short and wide jobs."""
    return -((job.wait / job.estimate) ** 3) * job.width


@heuristic
def unicef(job: Job, cluster: Cluster) -> float:
    """Favours old, short and narrow jobs, serial ones most."""
    return -(job.wait + 1e-15) / (math.log2(job.width + 1e-15) * job.estimate)


@heuristic
def f1(job: Job, cluster: Cluster) -> float:
    """A formula fitted to simulated schedules."""
    return math.log10(job.estimate) * job.width + 870 * math.log10(max(job.submit, 0.1))


@heuristic
def saf_last2(job: Job, cluster: Cluster) -> float:
    """Smallest area first, by the mean of the user's last two run times."""
    return job.last2 * job.width


@heuristic(tune={"power": (0, -1, -0.5, -0.25, 0.01, 0.25, 0.5, 1, 1.5, 2, 3)})
def saf_tuned(job: Job, cluster: Cluster, knobs: Knobs) -> float:
    """Last-2's area times a tuned power of the wait. A positive power favours new jobs."""
    return job.last2 * job.width * math.pow(job.wait + 10, knobs.power)


@heuristic
def saf_alike(job: Job, cluster: Cluster) -> float:
    """Smallest area first, by the geometric mean of the estimate and of what alike jobs took."""
    return math.sqrt(job.estimate * job.alike_harmonic) * job.width


@heuristic(tune={"ageing": (0, 0.5), "fitting": (1, 8, 1000), "narrowness": (1, 0.5)})
def saf_fitting(job: Job, cluster: Cluster, knobs: Knobs) -> float:
    """`saf-alike`, with a tuned liking for jobs that have waited, that fit now, and that are narrow."""
    area = math.sqrt(job.estimate * job.alike_harmonic) * math.pow(job.width, knobs.narrowness)
    return area / math.pow(job.wait + 10, knobs.ageing) / (knobs.fitting if job.fits else 1)


@heuristic(oracle=True)
def saf_oracle(job: Job, cluster: Cluster, future: Future) -> float:
    """Smallest true area first."""
    return future.runtime * job.width


BASELINES = {
    "fcfs": fcfs,
    "easy": easy,
    "easy-sjbf": easy_sjbf,
    "easy++": Predicting(easy_sjbf, "last2", "EASY++: easy-sjbf with Last-2's predictions for estimates."),
    "conservative": Conservative(),
    "sjf": sjf,
    "saf": saf,
    "wfp3": wfp3,
    "unicef": unicef,
    "f1": f1,
    "random": RandomChoice(),
    "saf-last2": saf_last2,
    "saf-tuned": saf_tuned,
    "saf-alike": saf_alike,
    "saf-fitting": saf_fitting,
    "saf+okcm": Predicting(saf, "okcm", "Smallest area first, by an online model's predictions."),
    "saf-oracle": saf_oracle,
}
