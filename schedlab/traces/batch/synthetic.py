"""What the generators of rigid jobs share."""

import numpy as np
import pandas as pd

from schedlab.traces.batch.entries import Entries, Reading, clean
from schedlab.traces.batch.model import JobLog

POPULAR_ESTIMATES = 60 * np.array(
    [1, 5, 10, 15, 30, 60, 120, 180, 240, 360, 480, 720, 1080, 1440, 2160, 2880]
)


def popular_estimates(wished: np.ndarray) -> np.ndarray:
    """Rounded up, or cut to the longest."""
    return np.take(POPULAR_ESTIMATES, np.searchsorted(POPULAR_ESTIMATES, wished), mode="clip")


def on_cycle(virtual: np.ndarray, span: float, rates: np.ndarray, step_s: int) -> np.ndarray:
    """Sorted virtual times as real ones from 0 to `span`. `rates` repeat, and tell how fast they pass."""
    period, virtual = len(rates) * step_s, virtual - virtual[0]
    virtual_edges = np.concatenate([[0], np.cumsum(rates / rates.mean())]) * step_s
    real_edges = np.arange(len(rates) + 1) * step_s

    def warp(times: np.ndarray, edges: np.ndarray, onto: np.ndarray) -> np.ndarray:
        return np.asarray(times // period * period + np.interp(times % period, edges, onto))

    virtual_span = warp(np.array(span), real_edges, virtual_edges)
    return warp(virtual * virtual_span / (virtual[-1] or 1), virtual_edges, real_edges)


def as_log(size: int, *, submit: np.ndarray, user: np.ndarray, **columns: np.ndarray) -> JobLog:
    """From jobs in order of arrival, for a machine of that `size`."""
    rows = {"job_id": np.arange(len(user)) + 1, "submit": np.floor(submit), "user": (user + 1).astype(str)}
    entries = Entries(dict(pd.DataFrame(rows | columns).items()), "generated", size)
    return clean(entries, Reading(), "the generator")
