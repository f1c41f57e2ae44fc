"""Writes a list of pods for `--scenario hardware` that shifts between two kinds of work.

python examples/two_regimes.py shifts.csv
schedlab train pods --scenario hardware --trace shifts.csv --agent mixture --out runs/mixture
schedlab compare pods runs/mixture --scenario hardware --trace shifts.csv
"""

import sys

import numpy as np
import pandas as pd

PODS, PODS_IN_A_SHIFT = 120_000, 300
# Cores, GPUs and the mean life in seconds.
BUILDS = [(cores, 0, life) for cores in (1, 2, 4) for life in (200, 400, 800)]
TRAININGS = [(2, gpus, life) for gpus in (1, 2, 2, 4) for life in (600, 1200)]
MEAN_GAP_S = {"builds": 12, "trainings": 60}


def two_regimes(count: int = PODS) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    is_training = np.arange(count) // PODS_IN_A_SHIFT % 2 == 1
    app = np.where(
        is_training,
        len(BUILDS) + rng.integers(len(TRAININGS), size=count),
        rng.integers(len(BUILDS), size=count),
    )
    cores, gpus, life = np.array(BUILDS + TRAININGS)[app].T
    created = (
        rng.exponential(np.where(is_training, MEAN_GAP_S["trainings"], MEAN_GAP_S["builds"]))
        .cumsum()
        .astype(int)
    )
    return pd.DataFrame(
        {
            "name": [f"pod-{number}" for number in range(count)],
            "cpu_milli": 1000 * cores,
            "memory_mib": 2048 * cores + app,
            "num_gpu": gpus,
            "gpu_milli": 1000 * (gpus > 0),
            "creation_time": created,
            "deletion_time": created + 1 + rng.gamma(4, life / 4).astype(int),
        }
    )


if __name__ == "__main__":
    two_regimes().to_csv(sys.argv[1] if len(sys.argv) > 1 else "shifts.csv", index=False)
