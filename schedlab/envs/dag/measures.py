"""How good a dag schedule is. A job's completion time (JCT) runs from its arrival to its last task's end."""

import numpy as np
import pandas as pd

from schedlab.envs.dag.bound import least_mean_jct


def measure(schedule: pd.DataFrame, executors: int, move: float) -> dict[str, float]:
    """The objective is the mean job completion time (JCT), from arrival to the last task's end.

    - `mean_jct_s` and `p99_jct_s` are of that time.
    - `p99_wait_s` and `max_wait_s` are of the time until a job's first task.
    - `max_lost_s` is the longest *delay*: a job's JCT less its time alone on the cluster.
    - `makespan_s` runs from the first arrival to the last end.
    - `utilisation` is the share of the executors' time that is spent on tasks.
    - `lower_bound_s` is a mean JCT that no schedule can beat. Where durations are drawn, it holds on average.
    """
    submit, start, end = (schedule[name].to_numpy() for name in ("submit", "start", "end"))
    makespan = end.max() - submit.min()
    least = schedule.least_work_s.to_numpy() / executors, schedule.least_span_s.to_numpy()
    return {
        "mean_jct_s": float((end - submit).mean()),
        "p99_jct_s": float(np.percentile(end - submit, 99)),
        "p99_wait_s": float(np.percentile(start - submit, 99)),
        "max_wait_s": float((start - submit).max()),
        "max_lost_s": float(schedule.lost_s.max()),
        "makespan_s": float(makespan),
        "utilisation": float(schedule.executor_seconds.sum() / (executors * makespan)),
        "lower_bound_s": least_mean_jct(submit, *least, move),
    }
