"""Each cluster's utilisation over time: a row of panels a cluster, and a column a policy."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from schedlab.envs.federation.measures import usage
from schedlab.envs.federation.world import FederationWorld

BINS = 150
HOUR, DAY = 3600, 86400
LINES = np.array([("CPUs", "#1f77b4"), ("memory", "#ff7f0e"), ("GPUs", "#2ca02c")])


def draw(schedules: Mapping[str, pd.DataFrame], world: FederationWorld) -> Figure:
    capacities = world.capacities
    figure = Figure(figsize=(10, 1 + 1.4 * len(capacities)), layout="constrained")
    panels = figure.subplots(len(capacities), len(schedules), sharex=True, sharey=True, squeeze=False)
    began = min(schedule.submit.min() for schedule in schedules.values())
    edges = np.linspace(began, max(schedule.end.max() for schedule in schedules.values()), BINS + 1)
    unit, seconds = ("days", DAY) if np.ptp(edges) > 3 * DAY else ("hours", HOUR)
    for column, (policy, schedule) in zip(panels.T, schedules.items(), strict=True):
        times, shares = usage(schedule, capacities)
        names = schedule.cluster.cat.categories
        for panel, name, own, capacity in zip(column, names, shares, capacities, strict=True):
            _draw_cluster(panel, (edges - began) / seconds, _binned(times, own, edges), capacity)
            panel.set_title(_caption(name, schedule[schedule.cluster == name]), loc="left", size=9)
        jct = (schedule.end - schedule.submit).mean()
        column[0].annotate(
            f"{policy}: mean JCT {jct:,.0f} s", (0, 1), (0, 22), "axes fraction", "offset points", size=12
        )
        column[-1].set_xlabel(unit)
    lines = {line.get_label(): line for panel in panels[:, 0] for line in panel.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False)
    figure.supylabel("utilisation", size=10)
    return figure


def _draw_cluster(panel: Axes, edges: np.ndarray, shares: list[np.ndarray], capacity: np.ndarray) -> None:
    for share, (label, colour) in zip(shares, LINES[capacity > 0], strict=True):
        panel.plot((edges[:-1] + edges[1:]) / 2, share, color=colour, label=label, linewidth=1.1)
    panel.set(xlim=(0, edges[-1]), ylim=(0, 1.03))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.spines[["top", "right"]].set_visible(False)


def _caption(cluster: str, jobs: pd.DataFrame) -> str:
    waits = f", mean wait {(jobs.start - jobs.submit).mean():,.0f} s" if len(jobs) else ""
    return f"{cluster}: {len(jobs):,} jobs{waits}"


def _binned(times: np.ndarray, shares: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """The mean of each step function between the edges."""
    areas = np.pad((shares * np.diff(times)).cumsum(1), ((0, 0), (1, 0)))
    return [np.diff(np.interp(edges, times, area)) / np.diff(edges) for area in areas]
