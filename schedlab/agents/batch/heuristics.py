"""Queue orders, lowest first. All but `fcfs` and `conservative` backfill as EASY does."""

import math

from schedlab.agents.batch.conservative import Conservative
from schedlab.agents.heuristic import Knobs, RandomChoice, heuristic
from schedlab.agents.own_rules import Predicting
from schedlab.envs.batch.features import Cluster, Future, Job
from schedlab.envs.engine.jit import rule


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


@rule
def _probing_time(job: Job) -> float:
    """An array's first task tells whether all will crash, so it counts for all that wait."""
    has_one_run = 0 < job.alike_age <= job.wait or 0 < job.alike_idle <= job.wait
    return math.sqrt(job.estimate * job.alike_harmonic) / (1 if has_one_run else job.alike_waiting)


@heuristic
def saf_probe(job: Job, cluster: Cluster) -> float:
    """Smallest area first, by the estimate and what alike jobs took. One job of a new burst goes early."""
    return _probing_time(job) * job.width


@heuristic(tune={"power": (0, -0.5, 0.5), "fitting": (1, 8), "narrowness": (1, 0.5)})
def saf_probe_tuned(job: Job, cluster: Cluster, knobs: Knobs) -> float:
    """`saf-probe`, with a tuned liking for jobs that are old or new, that fit now, and that are narrow."""
    area = _probing_time(job) * math.pow(job.width, knobs.narrowness)
    return area * math.pow(job.wait + 10, knobs.power) / (knobs.fitting if job.fits else 1)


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
    "saf-probe": saf_probe,
    "saf-probe-tuned": saf_probe_tuned,
    "saf+okcm": Predicting(saf, "okcm", "Smallest area first, by an online model's predictions."),
    "saf-oracle": saf_oracle,
}
