"""One episode under each of a few policies, with the objective as it builds up."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schedlab.envs.pods import pictures
from schedlab.envs.pods.composed import measures
from schedlab.envs.pods.composed.world import ComposedWorld

# Fewer would make a mean that jumps.
FIRST_PODS = 50


def draw(timelines: Mapping[str, pd.DataFrame], world: ComposedWorld) -> Figure:
    main = world.cluster.main_measure

    def so_far(times: pd.Series, stays: pd.DataFrame) -> np.ndarray:
        """Of the pods that have arrived by each time."""
        jobs = measures.schedule(stays, world.workload, world.cluster.composition)
        last = np.searchsorted(jobs.submit, times, side="right") - 1
        return np.where(last + 1 >= min(FIRST_PODS, len(jobs)), measures.so_far(jobs, main)[last], np.nan)

    return pictures.draw(timelines, world, **{f"{main.label},\nso far": so_far})
