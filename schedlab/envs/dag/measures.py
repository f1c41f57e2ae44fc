"""How good a dag schedule is. A job's completion time (JCT) runs from its arrival to its last task's end."""

import numpy as np
import pandas as pd


def measure(schedule: pd.DataFrame, executors: int) -> dict[str, float]:
    submit, start, end = (schedule[name].to_numpy() for name in ("submit", "start", "end"))
    makespan = end.max() - submit.min()
    return {
        "mean_jct_s": float((end - submit).mean()),
        "p99_jct_s": float(np.percentile(end - submit, 99)),
        "p99_wait_s": float(np.percentile(start - submit, 99)),
        "max_wait_s": float((start - submit).max()),
        "max_lost_s": float(schedule.lost_s.max()),
        "makespan_s": float(makespan),
        "utilisation": float(schedule.executor_seconds.sum() / (executors * makespan)),
    }
