"""The picture that any world's jobs allow."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

WAITING, RUNNING = "#e69f00", "#0072b2"


def draw(schedules: Mapping[str, pd.DataFrame]) -> Figure:
    """A line a job: its wait, then its run."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    panels = figure.subplots(1, max(1, len(schedules)), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (name, jobs) in zip(panels, schedules.items(), strict=False):
        places, width = np.arange(len(jobs)), np.clip(250 / len(jobs), 0.5, 8)
        axes.hlines(places, jobs.submit, jobs.start.fillna(jobs.end), WAITING, lw=width, label="waits")
        axes.hlines(places, jobs.start, jobs.end, RUNNING, lw=width, label="runs")
        axes.set(title=name, xlabel="seconds")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("jobs, in order of arrival")
    panels[0].legend(frameon=False, loc="upper left")
    return figure
