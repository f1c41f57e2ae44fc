"""A dag schedule as bars: executors up, time across, and a colour for each job."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from schedlab.envs.dag.world import DagWorld
from schedlab.envs.palette import job_colours


def draw(timelines: Mapping[str, pd.DataFrame], world: DagWorld) -> Figure:
    executors = world.options.executors
    figure = Figure(figsize=(10, 0.6 + 2.6 * len(timelines)), layout="constrained")
    panels = figure.subplots(len(timelines), sharex=True, squeeze=False)[:, 0]
    for panel, (name, timeline) in zip(panels, timelines.items(), strict=True):
        left, right, low = timeline.start / 1000, timeline.end / 1000, timeline.executor
        corners = np.array([(left, low), (right, low), (right, low + 1), (left, low + 1)]).transpose(2, 0, 1)
        colours = job_colours(timeline.job)
        panel.add_collection(PolyCollection(list(corners), facecolors=colours, antialiaseds=False))

        jobs = timeline.groupby("job").agg(submit=("submit", "first"), end=("end", "max")) / 1000
        marks = np.full(len(jobs), 1.04 * executors)
        panel.scatter(jobs.end, marks, 22, job_colours(jobs.index), marker="v", linewidths=0)
        panel.set(ylim=(0, 1.08 * executors), ylabel="executors")
        panel.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.spines[["top", "right"]].set_visible(False)
        mean = (jobs.end - jobs.submit).mean()
        panel.set_title(f"{name}: mean completion time {mean:,.1f} s", loc="left", parse_math=False)
    last_end = max(timeline.end.max() for timeline in timelines.values()) / 1000
    panels[-1].set_xlim(0, 1.01 * last_end)
    panels[-1].set_xlabel(
        "seconds (a colour is a job, ▼ is its end, and white is an idle or moving executor)"
    )
    return figure
