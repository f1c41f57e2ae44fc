"""What `schedlab trace inspect --plot` draws: a trace over time, and how its sizes are spread."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from schedlab.traces.families import Outline

COLOUR, CAPACITY_COLOUR = "#0072b2", "#d55e00"
MOST_BARS, JOBS_IN_A_BAR = 150, 10
SECONDS = {"second": 1, "10 seconds": 10, "minute": 60, "10 minutes": 600, "hour": 3600, "6 hours": 21600}
SECONDS |= {"day": 86400, "week": 604800, "30 days": 2592000, "year": 31536000}
TIME_TICKS = {0.001: "1 ms", 1: "1 s", 60: "1 min", 3600: "1 h", 86400: "1 day", 31536000: "1 year"}
FINER_TIME_TICKS = {0.01: "10 ms", 0.1: "0.1 s", 10: "10 s", 600: "10 min", 21600: "6 h", 2592000: "30 days"}


def render(outline: Outline, title: str, format: str) -> bytes:
    image = io.BytesIO()
    draw(outline, title).savefig(image, format=format, dpi=130)
    return image.getvalue()


def draw(outline: Outline, title: str) -> Figure:
    over_time = [] if outline.submit is None else ["arrivals"] + ["work"] * (outline.work is not None)
    figure = Figure(figsize=(10, 2.9 + 2.1 * len(over_time)), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", parse_math=False)
    mosaic = [[name] * len(outline.spreads) for name in over_time] + [list(outline.spreads)]
    panels = figure.subplot_mosaic(mosaic)  # type: ignore[arg-type]
    for panel in panels.values():
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#eeeeee")
        panel.set_axisbelow(True)
    if over_time:
        _over_time([panels[name] for name in over_time], outline)
    for label, values in outline.spreads.items():
        _spread(panels[label], np.asarray(values, float), label)
        panels[label].tick_params(labelleft=label == mosaic[-1][0])
    panels[mosaic[-1][0]].set_ylabel(f"{outline.noun} up to this")
    return figure


def _over_time(panels: list[Axes], outline: Outline) -> None:
    submit = np.asarray(outline.submit, float)
    submit = submit - submit.min()
    span, bars = submit.max(), min(MOST_BARS, max(10, len(submit) / JOBS_IN_A_BAR))
    period = next((name for name, seconds in SECONDS.items() if span <= bars * seconds), "year")
    unit = next((name for name in ("day", "hour", "minute") if span >= 3 * SECONDS[name]), "second")
    bar = (submit // SECONDS[period]).astype(np.int64)
    edges = np.arange(bar.max() + 2) * SECONDS[period] / SECONDS[unit]
    panels[0].stairs(np.bincount(bar), edges, fill=True, color=COLOUR)
    panels[0].set_ylabel(f"{outline.noun} per {period}")
    panels[0].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if outline.work is not None:
        offered = np.bincount(bar, np.asarray(outline.work, float)) / SECONDS[period]
        panels[1].stairs(offered, edges, fill=True, color=COLOUR)
        panels[1].set_ylabel(f"work that arrives,\nin {outline.resource}")
        if outline.capacity:
            label = f"capacity: {outline.capacity:,.12g} {outline.resource}"
            panels[1].axhline(outline.capacity, color=CAPACITY_COLOUR, label=label)
            panels[1].legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    for panel in panels:
        panel.set_xlim(0, edges[-1])
        panel.yaxis.set_major_formatter("{x:,.10g}")
    panels[-1].set_xlabel(f"{unit}s since the first arrival")


def _spread(panel: Axes, values: np.ndarray, label: str) -> None:
    """The axis is logarithmic, so values of 0 show as the height at which the line begins."""
    positive = values[values > 0]
    low, high = (positive.min() / 1.5, positive.max() * 1.5) if len(positive) else (0.5, 2)
    grid = np.geomspace(low, high, 600)
    shares = 100 * np.searchsorted(np.sort(values), grid, side="right") / len(values)
    panel.plot(grid, shares, color=COLOUR)
    panel.set(xscale="log", xlim=(low, high), ylim=(0, 102), xlabel=label)
    panel.yaxis.set_major_formatter("{x:g}%")
    named = TIME_TICKS if high > 5000 * low else TIME_TICKS | FINER_TIME_TICKS
    ticks = [at for at in named if low <= at <= high]
    if label.endswith(" (s)") and len(ticks) > 1:
        panel.set_xticks(ticks, [named[at] for at in ticks], fontsize=9)
        panel.set_xlabel(label.removesuffix(" (s)"))
    else:
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 40 * low else (1,), numticks=4))
        panel.xaxis.set_major_formatter("{x:,.10g}")
    panel.minorticks_off()
