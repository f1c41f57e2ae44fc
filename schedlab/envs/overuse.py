"""For audits: whether any of several places ever holds more than it has."""

import numpy as np
from numpy.typing import ArrayLike


def is_overused(
    places: ArrayLike, start: ArrayLike, end: ArrayLike, amounts: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """A row for each stay, and an answer for each column. At equal times, ends come first.

    A place ends empty, so one running sum serves all of them in turn.
    """
    places, start, end = np.asarray(places), np.asarray(start), np.asarray(end)
    lasts = end > start
    order = np.lexsort((np.concatenate([end[lasts], start[lasts]]), np.tile(places[lasts], 2)))
    used = np.concatenate([-amounts[lasts], amounts[lasts]])[order].cumsum(0)
    return np.asarray((used > np.tile(limits[lasts], (2, 1))[order]).any(0))
