"""The colours that tell jobs apart in a picture."""

import numpy as np
from matplotlib import colormaps
from numpy.typing import ArrayLike

# Dark hues, then their light shades, so that neighbouring jobs differ most. Grey would look idle.
_HUES = colormaps["tab20"]([hue + shade for shade in (0, 1) for hue in range(0, 20, 2) if hue != 14])
_COLOURS = np.vstack([_HUES, colormaps["tab20b"]([0, 4])])


def job_colours(jobs: ArrayLike) -> np.ndarray:
    return np.asarray(_COLOURS[np.asarray(jobs) % len(_COLOURS)])
