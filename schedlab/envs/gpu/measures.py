"""How good a gpu schedule is. A job's completion time (JCT) runs from its arrival to its end."""

import numpy as np
import pandas as pd


def measure(schedule: pd.DataFrame, gpus: int) -> dict[str, float]:
    """The objective is the mean job completion time (JCT), from a job's arrival to its end.

    - `mean_jct_s` and `p99_jct_s` are of that time, and `max_wait_s` of that until a job's first start.
    - `max_lost_s` is the longest *delay*: a job's JCT less its time alone at its best size and type.
    - `makespan_s` runs from the first arrival to the last end.
    - `utilisation` is the share of the GPUs' time that jobs held.
    - `preemptions` is their number for each job, moves included.
    - `p99_unfairness` is of a job's JCT over what it would be on an equal share, alone. Up to 1 is fair.
    - `worst_tenant_slowdown` is the worst tenant's JCTs over its jobs' times alone, each added up.
    - `lower_bound_s` is the mean JCT if every job ran at once at its best size. It ignores the cluster's
      size.
    """
    submit, start, end = (schedule[name].to_numpy() for name in ("submit", "start", "end"))
    makespan = end.max() - submit.min()
    return {
        "mean_jct_s": float((end - submit).mean()),
        "p99_jct_s": float(np.percentile(end - submit, 99)),
        "max_wait_s": float((start - submit).max()),
        "max_lost_s": float(schedule.lost_s.max()),
        "makespan_s": float(makespan),
        "utilisation": float(schedule.gpu_seconds.sum() / (gpus * makespan)),
        "preemptions": float(schedule.preemptions.mean()),
        "p99_unfairness": float(np.percentile(unfairness(schedule, gpus), 99)),
        "worst_tenant_slowdown": worst_tenant_slowdown(schedule),
        "lower_bound_s": float(schedule.fastest_seconds.mean()),
    }


def worst_tenant_slowdown(schedule: pd.DataFrame) -> float:
    """A tenant's is the sum of its jobs' JCTs over what that would be if each ran alone."""
    tenants = pd.factorize(schedule.tenant)[0]
    taken = np.bincount(tenants, schedule.end - schedule.submit)
    return float((taken / np.bincount(tenants, schedule.fastest_seconds)).max())


def unfairness(schedule: pd.DataFrame, gpus: int) -> np.ndarray:
    """Finish-time fairness: a job's JCT over what it would be on an equal share of the cluster, alone."""
    submit, end = schedule.submit.to_numpy(), schedule.end.to_numpy()
    times, place = np.unique(np.concatenate([submit, end]), return_inverse=True)
    present = np.bincount(place, np.repeat([1, -1], len(submit))).cumsum()
    job_seconds = np.concatenate([[0], (present[:-1] * np.diff(times)).cumsum()])[place].reshape(2, -1)
    company = (job_seconds[1] - job_seconds[0]) / (end - submit)
    alone = schedule.fastest_seconds * np.maximum(1, company * schedule.fastest_gpus / gpus)
    return np.asarray((end - submit) / alone)
