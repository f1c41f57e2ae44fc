"""Intervals for means and paired ratios, over stretches of time, seeds and traces. No value is negative."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95
# Where a logarithm is taken, a ratio of 0 counts as this, and an infinite one as its inverse.
TINY = 1e-6


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Sample(NamedTuple):
    """A policy's results in one measure."""

    replays: np.ndarray
    """[seeds, replays]"""
    stretches: np.ndarray
    """[seeds, stretches]. Shaken replays share their stretches, and each is the mean over them."""

    @property
    def mean(self) -> float:
        return float(self.replays.mean())


class Ratio(NamedTuple):
    """One policy's mean over another's, with what its interval needs."""

    value: float
    margin: float
    """Half the width of its logarithm's interval, if seeds didn't differ."""
    seeds: np.ndarray
    """Each seed's mean over that of all."""
    least: float = 0.0
    most: float = math.inf

    @property
    def estimate(self) -> Estimate:
        value, margin = self.value, math.hypot(self.margin, _margin(self.seeds))
        if not margin > 0:
            return Estimate(value, value, value)
        spread = math.exp(min(margin, -2 * math.log(TINY)))
        low, high = (float(_finite(value)) * factor for factor in (1 / spread, spread))
        return Estimate(value, min(value, max(low, self.least)), max(value, min(high, self.most)))

    def gain(self, sign: int) -> Estimate:
        """In percent. `sign` is 1 where higher is better."""
        gain, *bounds = (100 * sign * (each - 1) + 0.0 for each in self.estimate)
        return Estimate(gain, *sorted(bounds))


def ratio_of(sample: Sample, reference: Sample, least: float = 0.0, most: float = math.inf) -> Ratio:
    """Of two policies on the same replays, in a measure that lies between `least` and `most`.

    The error is the jackknife's over stretches, or over replays if that is larger, as it is where one close
    choice sets the course of a whole replay.
    """
    error = np.max([_jackknife(*pair) for pair in zip(sample, reference, strict=True)])
    margin = math.hypot(_t(sample.stretches.shape[1]) * error, _margin(_by_seed(reference)))
    limits = (least / reference.mean, most / reference.mean) if reference.mean > 0 else ()
    return Ratio(float(quotient(sample.mean, reference.mean)), margin, _by_seed(sample), *limits)


def mean_of(sample: Sample, least: float = 0.0, most: float = math.inf) -> Ratio:
    """As a ratio to 1."""
    return ratio_of(sample, Sample(*(np.ones_like(each[:1]) for each in sample)), least, most)


def combined(ratios: Sequence[Ratio], sources: Sequence[str] | None = None) -> Ratio:
    """The geometric mean of several traces' ratios, whether one agent or one for each trace played them.

    The spread between traces holds their own errors too, so the larger of the two margins counts.
    Traces with one of `sources` are the same log under other options, and tell no more than one does.
    """
    if len(ratios) == 1:
        return ratios[0]
    values, margins, seeds, least, most = zip(*ratios, strict=True)
    logs, source = np.log(_finite(np.array(values))), np.arange(len(ratios))
    if sources:
        source = np.unique(sources, return_inverse=True)[1]
    by_source, own = (np.bincount(source, each) / np.bincount(source) for each in (logs, np.array(margins)))
    margin = float(np.max([_margin(logs), _margin(by_source), math.hypot(*own) / len(own)]))
    if len({len(each) for each in seeds}) == 1:
        # A seed that is good on one trace may be so on all, so its traces are averaged first.
        together = np.mean(seeds, 0)
    else:
        together, margin = np.ones(1), math.hypot(margin, float(np.mean([_margin(each) for each in seeds])))
    return Ratio(
        math.exp(logs.mean()) if any(values) else 0.0,
        margin,
        together,
        geometric_mean(least),
        geometric_mean(most),
    )


def geometric_mean(values: Sequence[float] | np.ndarray) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.exp(np.log(values).mean()))


def quotient(value: float | np.ndarray, reference: float | np.ndarray) -> np.ndarray:
    """Equal values give 1, even if they are 0 or infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(value == reference, 1.0, np.divide(value, reference))


def _jackknife(values: np.ndarray, reference: np.ndarray) -> float:
    """The standard error of the ratio's logarithm, from leaving out each column in turn."""
    above, below = values.mean(0), reference.mean(0)
    logs = np.log(_finite(quotient(above.sum() - above, below.sum() - below)))
    return float(np.sqrt((len(logs) - 1) * logs.var()))


def _by_seed(sample: Sample) -> np.ndarray:
    return quotient(sample.replays.mean(1), sample.mean)


def _margin(values: np.ndarray) -> float:
    """Of their mean, by Student's t."""
    return float(_t(len(values)) * values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0


def _t(count: int) -> float:
    return float(special.stdtrit(count - 1, (1 + CONFIDENCE) / 2))


def _finite(ratios: float | np.ndarray) -> np.ndarray:
    return np.where(ratios == 0, TINY, np.where(np.isinf(ratios), 1 / TINY, ratios))
