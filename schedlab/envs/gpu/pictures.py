"""A gpu schedule as stacked bands: GPUs up, time across, and a colour for each job."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schedlab.envs.gpu.base import GpuWorld
from schedlab.envs.palette import job_colours

COLUMNS, MOST_ROWS = 900, 512
HOUR_MS = 3_600_000
# A few long jobs would leave the rest of the picture a sliver.
SHOWN_SHARE_OF_JOBS = 0.95


def draw(timelines: Mapping[str, pd.DataFrame], world: GpuWorld) -> Figure:
    figure = Figure(figsize=(10, 0.6 + 2.6 * len(timelines)), layout="constrained")
    panels = figure.subplots(len(timelines), sharex=True, sharey=True, squeeze=False)[:, 0]
    ends = [timeline.groupby("job").end.max() for timeline in timelines.values()]
    edges = np.linspace(0, max(each.quantile(SHOWN_SHARE_OF_JOBS) for each in ends), COLUMNS + 1)
    stacks = [_cells(timeline, edges) for timeline in timelines.values()]
    highest = max(cells.top.to_numpy().max(initial=1) for cells in stacks)
    for panel, (name, timeline), end, cells in zip(panels, timelines.items(), ends, stacks, strict=True):
        image, extent = _image(cells, highest), (0, edges[-1] / HOUR_MS, 0, highest)
        panel.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
        mean = (end - timeline.groupby("job").submit.first()).mean() / HOUR_MS
        panel.set_title(f"{name}: mean completion time {mean:,.2f} h", loc="left", parse_math=False)
        panel.set_ylabel(world.axis_label.format(world.cluster.gpus))
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xlim=(0, edges[-1] / HOUR_MS), ylim=(0, 1.03 * highest))
    panels[-1].set_xlabel(
        f"hours, until {SHOWN_SHARE_OF_JOBS:.0%} of the jobs have ended (a colour a job, the oldest lowest)"
    )
    return figure


def _cells(timeline: pd.DataFrame, edges: np.ndarray) -> pd.DataFrame:
    """A row for each job that holds GPUs in the middle of each column."""
    stints, middles = timeline[timeline.gpus > 0].sort_values("job"), (edges[:-1] + edges[1:]) / 2
    first, last = np.searchsorted(middles, stints.start), np.searchsorted(middles, stints.end)
    cells = stints.assign(column=first).loc[stints.index.repeat(last - first), ["job", "gpus", "column"]]
    cells["column"] += cells.groupby(level=0).cumcount()
    return cells.assign(top=cells.groupby("column").gpus.cumsum())


def _image(cells: pd.DataFrame, highest: int) -> np.ndarray:
    """Colours as [rows, columns]. Drawing each cell as a polygon would take seconds."""
    rows = min(highest, MOST_ROWS)
    low, top = (np.asarray(each) * rows // highest for each in (cells.top - cells.gpus, cells.top))
    owners = np.repeat(np.arange(len(cells)), top - low)
    row = top[owners] - (top - low).cumsum()[owners] + np.arange(len(owners))
    image = np.zeros((rows, COLUMNS, 4))
    image[row, cells.column.to_numpy()[owners]] = job_colours(cells.job.to_numpy()[owners])
    return image
