"""Gavel's generated workload, for several types of GPU, on models fitted to its throughputs.

Most jobs take one GPU, lengths are log-uniform, and Poisson arrivals offer 80% of 108 GPUs. The tenants, who
each favour some models, are our choice. With Gavel's `--speeds`, it draws the real job types.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.gpu.model import PACKED, SPREAD, Model
from schedlab.traces.gpu.rows import job_table

TYPES = ("v100", "p100", "k80")
OFFERED_GPUS = 0.8 * 36 * len(TYPES)
SIZES = {1: 0.7, 2: 0.1, 4: 0.15, 8: 0.05}
# Ranges of log10(minutes), and their shares.
LENGTHS = {(1.5, 3.0): 0.8, (3.0, 4.0): 0.2}
TENANTS = 6
FAVOUR = 8


class Fit(NamedTuple):
    """A group of Gavel's job types. The tuples follow `TYPES`."""

    job_types: int
    speeds: tuple[float, ...]
    """On one GPU, so work is in seconds on a V100."""
    exponents: tuple[float, ...] = ()
    """Speed grows as this power of the GPUs. A model without them runs on one GPU only."""
    spread: tuple[float, ...] = ()
    """The speed over several nodes, as a multiple of that on one."""


FITS = {
    "a3c": Fit(1, (1, 0.79, 0.48)),
    "cyclegan": Fit(1, (1, 0.54, 0.11)),
    "lm-small": Fit(2, (1, 0.89, 0.26), (0.72, 0.18, 0.49), (0.2, 0.55, 0.75)),
    "lm-large": Fit(3, (1, 0.81, 0.24), (0.87, 0.5, 0.63), (0.23, 0.5, 0.94)),
    "recommender-small": Fit(2, (1, 2.2, 1.5)),
    "recommender-large": Fit(3, (1, 2.1, 1.2)),
    "resnet18-small": Fit(3, (1, 1.1, 0.22), (1.1, 0.72, 0.85), (0.3, 0.57, 1.1)),
    "resnet18-large": Fit(2, (1, 0.7, 0.093), (0.94, 0.95, 0.98), (0.75, 0.83, 1.1)),
    "resnet50-small": Fit(2, (1, 0.71, 0.18), (0.47, 0.87, 0.91), (0.82, 0.75, 1.1)),
    "resnet50-large": Fit(2, (1, 0.62, 0.14), (0.67, 0.92, 0.97), (1.1, 1.0, 0)),
    "transformer-small": Fit(2, (1, 0.8, 0.4), (0.73, 0.57, 0.58), (0.47, 0.69, 0.86)),
    "transformer-large": Fit(3, (1, 0.71, 0.22), (0.81, 0.74, 0.82), (0.54, 0.74, 0.97)),
}


def fitted_model(name: str) -> Model:
    fit = FITS[name]
    gpus = np.arange(1, (max(SIZES) if fit.exponents else 1) + 1)
    speeds = {}
    for at, gpu_type in enumerate(TYPES):
        grid = speeds[gpu_type] = np.zeros((2, 1, len(gpus) + 1))
        grid[:, 0, 1:] = fit.speeds[at]
        if fit.exponents:
            grid[:, 0, 1:] *= gpus ** fit.exponents[at]
            grid[SPREAD, 0, 2:] *= fit.spread[at]
    return Model(speeds)


def runnable(models: Mapping[str, Model]) -> pd.DataFrame:
    """Each model at each of `SIZES` that it has a speed for on a V100, with its speeds on `TYPES`."""
    rows = [
        (name, gpus, *(_packed_speed(models[name], gpu_type, gpus) for gpu_type in TYPES))
        for name in sorted(models)
        for gpus in SIZES
    ]
    kinds = pd.DataFrame(rows, columns=["model", "gpus", *TYPES])
    return kinds[kinds.v100 > 0]


def draw_jobs(count: int, rng: np.random.Generator, kinds: pd.DataFrame) -> pd.DataFrame:
    """`kinds` is from `runnable`. A job's size comes first, then a model that can run at that size."""
    job_types = kinds.model.map({name: fit.job_types for name, fit in FITS.items()}).fillna(1)
    shares = kinds.gpus.map(SIZES) * job_types / job_types.groupby(kinds.gpus).transform("sum")
    shares /= shares.sum()
    drawn = kinds.iloc[rng.choice(len(kinds), count, p=shares)].reset_index()

    low, high = rng.choice(list(LENGTHS), count, p=list(LENGTHS.values())).T
    seconds = 60 * 10 ** rng.uniform(low, high)
    mean_seconds = 60 * sum(
        share * (10**high - 10**low) / ((high - low) * np.log(10)) for (low, high), share in LENGTHS.items()
    )
    mean_demand = mean_seconds * (shares * kinds.gpus * kinds.v100 / kinds[list(TYPES)].mean(axis=1)).sum()
    gaps = rng.exponential(mean_demand / OFFERED_GPUS, count)
    return job_table(
        submit=np.round(np.cumsum(gaps) - gaps[0]),
        tenant=_tenants(drawn.model, list(kinds.model.unique()), rng),
        model=drawn.model,
        workers=drawn.gpus,
        work=np.ceil(seconds * drawn.v100),
    )


def _tenants(models: pd.Series, names: list[str], rng: np.random.Generator) -> np.ndarray:
    """Tenant k is active in proportion to 1/k, and favours the k-th share of `names`."""
    tenants = np.empty(len(models), int)
    for at, name in enumerate(names):
        odds = 1 / np.arange(1, TENANTS + 1)
        odds[at * TENANTS // len(names)] *= FAVOUR
        own = (models == name).to_numpy()
        tenants[own] = rng.choice(TENANTS, own.sum(), p=odds / odds.sum())
    return np.char.add("tenant-", (tenants + 1).astype(str))


def _packed_speed(model: Model, gpu_type: str, gpus: int) -> float:
    grid = model.speeds.get(gpu_type)
    return 0.0 if grid is None or gpus >= grid.shape[2] else float(grid[PACKED, 0, gpus])
