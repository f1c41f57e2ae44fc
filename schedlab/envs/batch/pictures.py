"""A batch schedule as rectangles: processors up, time across."""

import heapq
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from schedlab.envs.batch.world import BatchWorld

HOUR, DAY = 3600, 86400


def draw(schedules: Mapping[str, pd.DataFrame], world: BatchWorld) -> Figure:
    figure = Figure(figsize=(10, 0.6 + 2.4 * len(schedules)), layout="constrained")
    panels = figure.subplots(len(schedules), sharex=True, squeeze=False)[:, 0]
    processors, wait_colours = world.log.processors, LogNorm(0.01, 100, clip=True)
    for panel, (name, schedule) in zip(panels, schedules.items(), strict=True):
        began = schedule.submit.min()
        boxes, waits = [], []
        for job, low, high in _placements(schedule, processors):
            left, right = (job.start - began) / DAY, (job.end - began) / DAY
            boxes.append([(left, low), (right, low), (right, high), (left, high)])
            waits.append(max(job.start - job.submit, 1) / HOUR)
        jobs = PolyCollection(
            boxes, array=np.array(waits), norm=wait_colours, edgecolors="white", linewidths=0.15
        )
        panel.add_collection(jobs)
        panel.set(ylim=(0, processors), ylabel="processors")
        panel.set_title(name, loc="left", parse_math=False)
    last_end = max(schedule.end.max() for schedule in schedules.values())
    panels[-1].set(xlim=(0, (last_end - began) / DAY), xlabel="days")
    figure.colorbar(
        jobs, ax=list(panels), label="the job's wait (hours)", format="%g", extend="both", pad=0.015
    )
    return figure


def _placements(schedule: pd.DataFrame, processors: int) -> Iterator[tuple[pd.Series, int, int]]:
    """The world doesn't number its processors, so give each job the lowest free ranges."""
    free = [(0, processors)]
    held: list[tuple[int, int, int]] = []
    for job in schedule.sort_values(["start", "processors"], ascending=[True, False]).itertuples():
        while held and held[0][0] <= job.start:
            heapq.heappush(free, heapq.heappop(held)[1:])
        needed = job.processors
        while needed:
            low, high = heapq.heappop(free)
            while free and free[0][0] == high:
                high = heapq.heappop(free)[1]
            if high - low > needed:
                heapq.heappush(free, (low + needed, high))
                high = low + needed
            heapq.heappush(held, (job.end, low, high))
            needed -= high - low
            yield job, low, high
