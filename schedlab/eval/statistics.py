"""Intervals for means and paired gains, over windows that overlap and over seeds. No value is negative."""

from typing import NamedTuple

import numpy as np
from scipy import special

RESAMPLES = 10_000
CONFIDENCE = 0.95
MAX_LOG_ERROR = 20


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Bootstrap:
    """A circular block bootstrap. Every policy meets the same resampled windows, so gains are paired."""

    def __init__(self, windows: int, block: int, resamples: int = RESAMPLES) -> None:
        starts = np.random.default_rng(0).integers(windows, size=(resamples, -(-windows // block), 1))
        self._windows = ((starts + np.arange(block)) % windows).reshape(resamples, -1)[:, :windows]
        # Plain percentiles are too narrow: blocks are few, and they cut some of the overlap's correlation.
        blocks = max(windows / block, 2)
        few = np.sqrt(blocks / (blocks - 1)) * special.stdtrit(blocks - 1, (1 + CONFIDENCE) / 2)
        cut = np.sqrt(3 * block**2 / (2 * block**2 + 1))
        self._stretch = few * cut / special.ndtri((1 + CONFIDENCE) / 2)

    def mean(self, values: np.ndarray) -> Estimate:
        """`values` is [seeds, windows]."""
        return self._estimate(values.mean(), self._means(values))

    def gain(self, values: np.ndarray, reference: np.ndarray, sign: int) -> Estimate:
        """The percentage by which `values` beat `reference`. `sign` is 1 where higher is better."""
        ratio = self._estimate(
            _ratio(values.mean(), reference.mean()), _ratio(self._means(values), self._means(reference))
        )
        gain, *bounds = (100 * sign * (each - 1) + 0.0 for each in ratio)
        return Estimate(gain, *sorted(bounds))

    def _means(self, values: np.ndarray) -> np.ndarray:
        means, by_seed = values.mean(0)[self._windows].mean(1), values.mean(1)
        if len(by_seed) > 1 and by_seed.mean() > 0:
            # Seeds are too few to resample, so their error follows Student's t, which needs no stretching.
            errors = np.random.default_rng(1).standard_t(len(by_seed) - 1, len(means))
            errors *= by_seed.std(ddof=1) / len(by_seed) ** 0.5 / by_seed.mean() / self._stretch
            means *= np.exp(errors.clip(-MAX_LOG_ERROR, MAX_LOG_ERROR))
        return np.asarray(means)

    def _estimate(self, value: float | np.ndarray, resampled: np.ndarray) -> Estimate:
        bounds = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], method="nearest")
        with np.errstate(invalid="ignore"):
            if value > 0 and bounds[0] > 0:  # Stretched as a ratio, so that it stays above zero.
                low, high = value * (bounds / value) ** self._stretch
            else:
                low, high = np.maximum(value + (bounds - value) * self._stretch, 0)
        return Estimate(float(value), float(low), float(high))


def percent_gain(value: float, reference: float, sign: int) -> float:
    return float(100 * sign * (_ratio(value, reference) - 1))


def _ratio(value: float | np.ndarray, reference: float | np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(value == reference, 1.0, np.divide(value, reference))
