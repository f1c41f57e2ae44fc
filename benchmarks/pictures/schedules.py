"""A worked example's two schedules: machines down, time across, and below them a line for each wait."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle

from benchmarks.pictures.examples import Example, Play, objective

COLOURS = {"A": "#8ec6ec", "B": "#f5c26b", "C": "#8fd6b4"}
IDLE, INK = "#eef0f2", "#1c2329"
# The gap between two lanes, as a share of all lanes.
GAP = 0.08


def draw(example: Example) -> Figure:
    figure = Figure(figsize=(5.2, 5), layout=ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.07))
    panels = figure.subplots(4, sharex=True, height_ratios=[5, 2, 5, 2]).reshape(2, 2)
    last_end = 0.0
    for (machines, queue), play in zip(panels, example.plays, strict=True):
        played = example.played(play)
        jobs, bars = played.schedule(0), example.bars(played)
        last_end = max(last_end, jobs.get("deadline", jobs.end).max())
        machines.set_title(play.title.format(objective(played)), loc="left", weight="bold", size=11.5)
        _draw_bars(machines, bars, play, example.unit)
        _draw_waits(queue, jobs, bars)
        machines.spines[:].set_visible(False)
        machines.tick_params(length=0)
        queue.spines[["left", "top", "right"]].set_visible(False)
        queue.tick_params("x", labelbottom=True)
    queue.set(xlim=(0, 1.02 * last_end), xlabel="seconds")
    return figure


def _draw_bars(panel: Axes, bars: pd.DataFrame, play: Play, unit: str) -> None:
    top, gap, names = 0.0, GAP * sum(play.lanes.values()), {}
    for lane, size in play.lanes.items():
        panel.axhspan(top, top + size, color=IDLE, linewidth=0)
        for line in range(1, size):
            panel.axhline(top + line, color="white", linewidth=1, zorder=1)
        names[top + size / 2] = "\n".join(filter(None, (lane, unit and f"{size} {unit}")))
        busy_until = np.zeros(size)
        for bar in bars[bars.lane == lane].sort_values("start", kind="stable").itertuples():
            first = int(np.argmax(busy_until <= bar.start))
            busy_until[first : first + bar.size] = bar.end
            corner, length = (bar.start, top + first), bar.end - bar.start
            box = Rectangle(corner, length, bar.size, facecolor=COLOURS[bar.job_id], edgecolor=INK, zorder=2)
            panel.add_patch(box).set_clip_on(False)
            label, (x, y) = getattr(bar, "label", bar.job_id), box.get_center()
            panel.text(x, y, label, ha="center", va="center", color=INK)
        top += size + gap
    panel.set_ylim(top - gap, 0)
    panel.set_yticks(list(names), list(names.values()))


def _draw_waits(panel: Axes, jobs: pd.DataFrame, bars: pd.DataFrame) -> None:
    """Until a job's first stint, and between its stints."""
    waits = []
    for job in jobs.itertuples():
        stints, since = bars[bars.job_id == job.job_id].sort_values("start"), job.submit
        for stint in stints.itertuples():
            if stint.start > since:
                waits.append((job.job_id, since, stint.start, f"{job.job_id}: {stint.start - since:g} s"))
            since = max(since, stint.end)
        if stints.empty:
            waits.append((job.job_id, since, since, f"{job.job_id} is dropped"))
    for row, (name, start, end, text) in enumerate(waits):
        panel.barh(row, end - start, 0.8, start, color=COLOURS[name], alpha=0.55)
        _note(panel, text, start, row)
    if not waits:
        _note(panel, "none", 0, 0.5)
    panel.set_ylim(1.6, -0.6)
    panel.set_yticks([0.5], ["waits"])
    panel.tick_params("y", length=0)


def _note(panel: Axes, text: str, time: float, row: float) -> None:
    panel.annotate(text, (time, row), (3, -0.5), textcoords="offset points", va="center", size=9.5)
