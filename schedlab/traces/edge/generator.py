"""Synthetic requests, in the four arrival patterns of KaiS (Han et al., 2021).

Poisson arrivals for 30 services at 5 access points keep `--cores` busy on average. Popularity follows Zipf's
law and drifts, so a short trace may offer more or less than was asked. `--pattern` is one of these:

- `cpu`: the half of the services with the most work swings by 80%, every 400 s.
- `memory`: the half with the most memory does.
- `doubled`: as `cpu`, every 200 s.
- `raw`: there is no period, but requests come in bursts, as in KaiS's files. All other numbers are choices.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from schedlab.traces.edge.model import RequestLog

PERIODS_S = {"cpu": 400, "memory": 400, "doubled": 200, "raw": np.inf}
SWING = 0.8
# Each service's popularity wanders, everywhere and at each access point, by these log-deviations.
STEP_S, MEMORY_S, DRIFT, LOCAL_DRIFT = 5, 300, 1.0, 0.6
ZIPF = 0.8
# Requests come in bursts, whose mean size under `raw` is that of the KaiS files.
BURST, RAW_BURST = 1.0, 2.7
WORK_SPREAD = 0.5


def generate(
    jobs: int, cores: float, pattern: str = "cpu", access_points: int = 5, services: int = 30, seed: int = 0
) -> RequestLog:
    """Requests that offer work for `cores`, on average. The services don't depend on the seed."""
    catalogue, rng = _catalogue(services), np.random.default_rng([seed, 1])
    burst = RAW_BURST if pattern == "raw" else BURST
    submit, place, service = _bursts(catalogue, jobs, cores / burst, pattern, access_points, rng)
    sizes = rng.geometric(1 / burst, len(submit))
    submit, place, service = (np.repeat(each, sizes)[:jobs] for each in (submit, place, service))
    typical = catalogue.iloc[service]
    work = typical.work.to_numpy() * _lognormal(rng.standard_normal(jobs), WORK_SPREAD)
    requests = pd.DataFrame(
        {
            "job_id": np.arange(1, jobs + 1).astype(str),
            "submit": submit.round(3),
            "access_point": _named("ap", place),
            "service": _named("service", service),
            "work": work.round(3).clip(0.001),
            "deadline": (1 + work * rng.uniform(1.2, 2.8, jobs)).round(3),
            "size_mb": typical.size_mb.to_numpy(),
        }
    )
    used = catalogue.iloc[pd.unique(service)].set_axis(requests.service.cat.categories)
    return RequestLog(requests, used[["memory_mb", "image_mb"]], "generated")


def _catalogue(services: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)

    def between(low: float, high: float) -> np.ndarray:
        return rng.permutation(np.geomspace(low, high, services))

    popularity = 1 / np.arange(1, services + 1) ** ZIPF
    return pd.DataFrame(
        {
            "popularity": popularity / popularity.sum(),
            "work": between(1.5, 9),
            "size_mb": between(1, 10).round(1),
            "memory_mb": between(1000, 2000).round(-1),
            "image_mb": between(40, 200).round(),
        }
    )


def _bursts(
    catalogue: pd.DataFrame, count: int, cores: float, pattern: str, places: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times, access points and services of at least `count` Poisson arrivals."""
    per_step = STEP_S * cores / (catalogue.popularity @ catalogue.work)
    # A step has a rate for each service at each access point, so sparse arrivals take longer steps.
    stretch = max(1, max(10, places * len(catalogue) / 20) / per_step)
    step_s, steps = STEP_S * stretch, int((2 * count + 100) / (per_step * stretch)) + 2
    shape = (steps, places, len(catalogue))
    rates = catalogue.popularity.to_numpy() * _drift(rng, (steps, 1, shape[2]), DRIFT, step_s)
    rates = rates * _drift(rng, shape, LOCAL_DRIFT, step_s)
    rates /= rates.sum((1, 2), keepdims=True)
    demand = catalogue["memory_mb" if pattern == "memory" else "work"].to_numpy()
    wave = np.sin(2 * np.pi * np.arange(steps) * step_s / PERIODS_S[pattern])
    rates *= 1 + SWING * wave[:, None, None] * (demand >= np.median(demand))
    rates *= cores * step_s / (rates @ catalogue.work.to_numpy()).sum(1).mean()
    cells = np.repeat(np.arange(rates.size), rng.poisson(rates).ravel())
    step, place, service = np.unravel_index(cells, shape)
    submit = (step + rng.random(len(step))) * step_s
    order = np.argsort(submit, kind="stable")
    return submit[order], place[order], service[order]


def _drift(rng: np.random.Generator, shape: tuple[int, ...], spread: float, step_s: float) -> np.ndarray:
    kept, noise = np.exp(-step_s / MEMORY_S), rng.standard_normal(shape)
    noise[1:] *= np.sqrt(1 - kept**2)
    return _lognormal(lfilter([1], [1, -kept], noise, axis=0), spread)


def _lognormal(normal: np.ndarray, spread: float) -> np.ndarray:
    """With a mean of 1."""
    return np.asarray(np.exp(spread * normal - spread**2 / 2))


def _named(prefix: str, numbers: np.ndarray) -> pd.Categorical:
    codes, first_seen = pd.factorize(numbers)
    return pd.Categorical.from_codes(codes, [f"{prefix}-{number + 1}" for number in first_seen])
