"""One episode under each of a few policies."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from schedlab.envs.pods.audit import nodes_of
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.pictures import COLOURS, tidied
from schedlab.envs.pods.workload import Workload
from schedlab.traces.pods.model import MILLI

LEFT_OVER = {"idle GPUs": "#332288", "free shares of GPUs": "#e69f00"}


def draw(timelines: Mapping[str, pd.DataFrame], world: PodsWorld) -> Figure:
    """What has gone unplaced as demand grows, and what each node has left at the end."""
    figure = Figure(figsize=(10, 2.8 + 1.7 * len(timelines)), layout="constrained")
    curve, *panels = figure.subplots(1 + len(timelines), height_ratios=[1.6] + [1] * len(timelines))
    for panel in panels[1:]:
        panel.sharey(panels[0])
    workload, resource = world.workload, world.workload.resource
    for (policy, stays), colour, panel in zip(timelines.items(), COLOURS, panels, strict=False):
        arrived, allocated = stays.demand_pct.cumsum(), stays.demand_pct.where(stays.node.notna(), 0).cumsum()
        curve.plot(arrived, 100 - allocated, color=colour, label=policy)
        _draw_left_over(panel, stays, workload)
        panel.set_title(f"{policy}: {allocated.iloc[-1]:.2f}% of {resource} allocated", loc="left", size=11)
    most = max(line.get_ydata()[-1] for line in curve.lines)
    curve.set(xlabel=f"{resource} asked for so far", ylabel=f"{resource} unallocated")
    curve.set(xlim=(max(0, 90 - most), None), ylim=(0, min(100, most + 10)))
    for axis in (curve.xaxis, curve.yaxis):
        axis.set_major_formatter("{x:g}%")
    curve.legend(frameon=False)
    if workload.by_gpu:
        panels[0].legend(frameon=False)
    panels[-1].set_xlabel("nodes, by what they have left at the end")
    return tidied(figure)


def _draw_left_over(panel: Axes, stays: pd.DataFrame, workload: Workload) -> None:
    nodes, by_node = nodes_of(stays, workload.nodes), stays.node

    def summed(amounts: pd.Series) -> np.ndarray:
        return np.asarray(amounts.groupby(by_node, observed=False).sum())

    free = idle = (nodes.cpu_milli.to_numpy() - summed(stays.cpu_milli)) / MILLI
    if workload.by_gpu:
        free = nodes.gpus.to_numpy() - summed(stays.gpus * stays.gpu_milli) / MILLI
        shared = stays.card.groupby(by_node, observed=False).nunique().to_numpy()
        idle = nodes.gpus.to_numpy() - summed(stays.gpus.where(stays.card.isna(), 0)) - shared
    order = np.lexsort((-idle, -free))
    for (label, colour), top, bottom in zip(LEFT_OVER.items(), (idle, free), (0 * idle, idle), strict=True):
        panel.stairs(top[order], baseline=bottom[order], fill=True, color=colour, label=label)
    panel.set(xlim=(0, len(nodes)), ylabel="GPUs" if workload.by_gpu else "cores")
