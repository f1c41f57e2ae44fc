"""Intervals for means and paired gains, over windows that overlap and over seeds."""

from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 10_000
CONFIDENCE = 0.95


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
        few = np.sqrt(blocks / (blocks - 1)) * stats.t.ppf((1 + CONFIDENCE) / 2, blocks - 1)
        cut = np.sqrt(3 * block**2 / (2 * block**2 + 1))
        self._tail = float(stats.norm.cdf(-few * cut))

    def mean(self, values: np.ndarray) -> Estimate:
        """`values` is [seeds, windows]."""
        return self._estimate(values.mean(), self._means(values))

    def gain(self, values: np.ndarray, reference: np.ndarray, sign: int) -> Estimate:
        """The percentage by which `values` beat `reference`. `sign` is 1 where higher is better."""
        resampled = percent_gain(self._means(values), self._means(reference), sign)
        return self._estimate(percent_gain(values.mean(), reference.mean(), sign), resampled)

    def _means(self, values: np.ndarray) -> np.ndarray:
        by_seed = np.stack([row[self._windows].mean(1) for row in values], axis=1)
        seeds = np.random.default_rng(1).integers(len(values), size=by_seed.shape)
        return np.asarray(np.take_along_axis(by_seed, seeds, axis=1).mean(1))

    def _estimate(self, value: float | np.ndarray, resampled: np.ndarray) -> Estimate:
        low, high = np.quantile(resampled, [self._tail, 1 - self._tail], method="nearest")
        return Estimate(float(value), float(low), float(high))


def percent_gain(value: float | np.ndarray, reference: float | np.ndarray, sign: int) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(
            value == reference, 0.0, 100 * sign * np.subtract(value, reference) / np.abs(reference)
        )
