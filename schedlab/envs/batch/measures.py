"""How good a batch schedule is."""

import numpy as np
import pandas as pd

from schedlab.envs.batch.state import SLOWDOWN_FLOOR_S
from schedlab.envs.world import Objective

OBJECTIVES = {
    "slowdown": Objective("bounded_slowdown", "mean bounded slowdown", sign=-1, least=1),
    "wait": Objective("mean_wait_s", "mean wait (s)", sign=-1),
    "utilisation": Objective("utilisation", "utilisation", sign=1, most=1),
}


def measure(schedule: pd.DataFrame, processors: int) -> dict[str, float]:
    """`--objective` picks the slowdown, the wait or the utilisation.

    - `bounded_slowdown` is the mean of max(1, (wait + run time) / max(run time, 10 s)).
    - `mean_wait_s`, `p99_wait_s` and `max_wait_s` are of the time from a job's arrival to its start.
    - `utilisation` is the share of the processors' time in use, from the first arrival to the last end.
    - `prediction_error_s` is the mean absolute error of the estimates or predictions that jobs started with.
    """
    submit, start, end, width = (
        schedule[name].to_numpy(float) for name in ("submit", "start", "end", "processors")
    )
    wait, runtime = start - submit, end - start
    slowdown = (end - submit) / runtime.clip(min=SLOWDOWN_FLOOR_S)
    predicted = schedule["predicted" if "predicted" in schedule else "estimate"].to_numpy(float)
    return {
        "bounded_slowdown": float(slowdown.clip(min=1).mean()),
        "mean_wait_s": float(wait.mean()),
        "p99_wait_s": float(np.percentile(wait, 99)),
        "max_wait_s": float(wait.max()),
        "utilisation": float((width * runtime).sum() / (processors * (end.max() - submit.min()))),
        "prediction_error_s": float(np.abs(predicted - runtime).mean()),
    }
