"""Across traces: the interquartile mean, the probability of improvement and performance profiles.

They follow Agarwal and others, "Deep Reinforcement Learning at the Edge of the Statistical Precipice" (2021).
A run is a seed on a trace, and its score is its objective relative to the reference's. Above 1 is better.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import trim_mean

from schedlab.eval.overall import Overall
from schedlab.eval.statistics import CONFIDENCE, TINY, Sample, quotient

RESAMPLES = 2000
QUANTILES = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
# With fewer, a bootstrap's intervals are too narrow.
FEW_TRACES = 5


class Runs(NamedTuple):
    """One policy's, as [1 + resamples, traces, seeds]. The first is what was measured."""

    scores: np.ndarray
    wins: np.ndarray
    """The share of the reference's seeds that a run is ahead of. A tie counts half."""

    def profile(self, thresholds: np.ndarray) -> np.ndarray:
        """The share of runs that score above each, and its interval, as [3, thresholds]."""
        return np.column_stack([_estimate((self.scores > each).mean((1, 2))) for each in thresholds])


def runs_of(overall: Overall) -> dict[str, Runs]:
    """Of the policies that have a gain on every trace. Resamples draw traces, seeds and stretches of time."""
    rng, standings, sign = np.random.default_rng(0), overall.standings, overall.objective.sign
    stretches = {
        trace: _resamples(rng, each.reference.scores.stretches.shape[1]) for trace, each in standings.items()
    }
    references = {
        trace: _means(each.reference.scores, stretches[trace], _resamples(rng, len(each.reference.scores[0])))
        for trace, each in standings.items()
    }
    traces, found = _resamples(rng, len(standings))[:, :, None], {}
    for name in overall.summary.dropna(subset="gain").policy:
        trials = overall.trials[name]
        seeds, by_trace = _resamples(rng, len(overall.contenders[name].members)), []
        for trace, theirs in references.items():
            is_reference = trials[trace] is standings[trace].reference
            own = theirs if is_reference else _means(trials[trace].scores, stretches[trace], seeds)
            ratios = np.clip(quotient(own, theirs.mean(1, keepdims=True)), TINY, 1 / TINY) ** sign
            by_trace.append((ratios, (1 + sign * np.sign(own[:, :, None] - theirs[:, None]).mean(2)) / 2))
        found[name] = Runs(
            *(np.take_along_axis(np.stack(each, 1), traces, 1) for each in zip(*by_trace, strict=True))
        )
    return found


def aggregates(runs: Mapping[str, Runs]) -> pd.DataFrame:
    """What `aggregates.csv` holds."""
    rows = [
        (
            name,
            *_estimate(trim_mean(each.scores.reshape(len(each.scores), -1), 0.25, axis=1)),
            *_estimate(each.wins.mean((1, 2))),
        )
        for name, each in runs.items()
    ]
    columns = [f"{name}{end}" for name in ("iqm", "improvement") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["policy", *columns])


def _resamples(rng: np.random.Generator, count: int) -> np.ndarray:
    """Indices, as [1 + resamples, count]."""
    return np.vstack([np.arange(count), rng.integers(count, size=(RESAMPLES, count))])


def _means(sample: Sample, stretches: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Each seed's headline, moved as far as the drawn stretches move its mean over all of them."""
    drawn = sample.stretches[:, stretches].mean(2).T
    return np.take_along_axis(sample.replays.mean(1) * quotient(drawn, drawn[0]), seeds, 1)


def _estimate(values: np.ndarray) -> tuple[float, float, float]:
    low, high = np.quantile(values[1:], QUANTILES)
    return values[0], min(values[0], low), max(values[0], high)
