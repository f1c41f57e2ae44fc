"""One episode of pods that come and go, under each of a few policies."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.timeline import level_at, nodes_in_use

COLOURS = ("#0072b2", "#d55e00")
POINTS = 600
HOUR, DAY = 3600, 86400
# What a panel shows at some times, from the stays.
Curve = Callable[[pd.Series, pd.DataFrame], np.ndarray]


def draw(timelines: Mapping[str, pd.DataFrame], world: PodsWorld, **others: Curve) -> Figure:
    """From the first arrival to the last. The `others` add panels, by their labels."""
    pending = {
        policy: (stays.start - _queued(stays)).sum() / stays.pod.nunique()
        for policy, stays in timelines.items()
    }
    has_queues = any(pending.values())
    curves = {
        f"{world.workload.resource} allocated": _allocated,
        **({"pending pods": _pending} if has_queues else {}),
        "nodes in use": _in_use,
        **others,
    }
    figure = Figure(figsize=(10, 2 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), sharex=True)
    for (policy, stays), colour in zip(timelines.items(), COLOURS, strict=False):
        times = pd.Series(np.linspace(stays.submit.min(), stays.submit.max(), POINTS))
        unit, seconds = ("days", DAY) if np.ptp(times) > 3 * DAY else ("hours", HOUR)
        label = f"{policy}: {pending[policy]:,.0f} s pending on average" if has_queues else policy
        for panel, curve in zip(panels, curves.values(), strict=True):
            panel.plot((times - times[0]) / seconds, curve(times, stays), color=colour, lw=1, label=label)
        panels[-1].set_xlabel(unit)
    for panel, name in zip(panels, curves, strict=True):
        panel.set(ylabel=name, ylim=(0, None), xmargin=0)
    panels[0].yaxis.set_major_formatter("{x:g}%")
    figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=2, frameon=False)
    return tidied(figure)


def _queued(stays: pd.DataFrame) -> pd.Series:
    return stays.groupby("pod").end.shift().fillna(stays.submit)


def _allocated(times: pd.Series, stays: pd.DataFrame) -> np.ndarray:
    return level_at(times, stays.start, stays.end, stays.demand_pct)


def _pending(times: pd.Series, stays: pd.DataFrame) -> np.ndarray:
    return level_at(times, _queued(stays), stays.start)


def _in_use(times: pd.Series, stays: pd.DataFrame) -> np.ndarray:
    start, end = (np.rint(1000 * stays[name].to_numpy()).astype(np.int64) for name in ("start", "end"))
    return nodes_in_use(1000 * times, stays.node, start, end)  # In milliseconds, which are whole.


def tidied(figure: Figure) -> Figure:
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure
