"""Jobs that fine-tune language models, in the mix that EvalStop was evaluated on.

As there, 80% of the jobs are `rlhf`. The rest is our choice: equal parts of `dpo` and `lora`, log-normal
lengths, and Poisson arrivals that offer 90% of 64 GPUs.
"""

import math

import numpy as np
import pandas as pd

from schedlab.traces.gpu.model import ANY_TYPE, MOST_TASKS, Model
from schedlab.traces.gpu.rows import job_table

LORA, DPO, RLHF = "lora", "dpo", "rlhf"
# The share of jobs, their choices of GPUs, and their median hours.
METHODS = {LORA: (0.1, (1, 2), 0.5), DPO: (0.1, (2, 4), 1.0), RLHF: (0.8, (4, 8), 3.0)}
LOG_DEVIATION = 0.7
OFFERED_GPUS = 0.9 * 64


def linear_model(name: str) -> Model:
    """Its work is in GPU-seconds."""
    return Model({ANY_TYPE: np.arange(MOST_TASKS + 1.0)[None, None]})


def draw_jobs(count: int, rng: np.random.Generator) -> pd.DataFrame:
    shares, sizes, hours = map(np.array, zip(*METHODS.values(), strict=True))
    method = rng.choice(len(METHODS), count, p=shares)
    gpus = sizes[method, rng.integers(sizes.shape[1], size=count)]
    seconds = np.ceil(3600 * hours[method] * rng.lognormal(0, LOG_DEVIATION, count))
    mean_demand = 3600 * math.exp(LOG_DEVIATION**2 / 2) * (shares * hours) @ sizes.mean(1)
    gaps = rng.exponential(mean_demand / OFFERED_GPUS, count)
    return job_table(
        submit=np.round(np.cumsum(gaps) - gaps[0]),
        model=np.array(list(METHODS))[method],
        workers=gpus,
        work=gpus * seconds,
    )
