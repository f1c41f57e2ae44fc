"""The picture of the headline gains."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.headlines import Headline, written

COLOURS = {"wins": "#0072b2", "trades": "#e69f00", "can't tell": "#6b7785", "loses": "#d55e00"}
# Gains and intervals are cut to this span, in percent.
LEFT, RIGHT = -25, 12
WORLD_GAP = 0.6


def drawn(headlines: Sequence[Headline]) -> bytes:
    figure = Figure((8.4, 1.5 + 0.29 * len(headlines)), dpi=130)
    axes = figure.add_axes((0.39, 0.08, 0.49, 0.78))
    worlds = list(dict.fromkeys(each.world for each in headlines))
    places = [row + WORLD_GAP * worlds.index(each.world) for row, each in enumerate(headlines)]
    for place, each in zip(places, headlines, strict=True):
        _row(axes, place, each)
    across = axes.get_yaxis_transform()
    for world in worlds:
        own = [place for place, each in zip(places, headlines, strict=True) if each.world == world]
        axes.axhspan(own[0] - 0.6, own[-1] + 0.6, color="#f3f5f7", linewidth=0, zorder=0)
        axes.text(-0.77, own[0], world, transform=across, va="center", weight="bold")
    axes.axvline(0, color="#1f2933", linewidth=0.8, zorder=1)
    axes.set_yticks(places, [each.label for each in headlines])
    axes.set(xlim=(LEFT - 1, RIGHT + 1), ylim=(places[-1] + 0.8, -0.8))
    axes.set_xlabel("gain over the best baseline, with its 95% interval")
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    shown = [name for name in COLOURS if any(each.verdict == name for each in headlines)]
    keys = [Line2D([], [], color=COLOURS[name], marker="o", label=name) for name in shown]
    keys += [
        Line2D([], [], color="#6b7785", marker=marker, linestyle="", label=label)
        for marker, label in (("|", "one log"), ("<", "past the edge"))
    ]
    figure.legend(
        handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0.93), ncols=len(keys), frameon=False
    )
    figure.suptitle("Does the default agent beat the best tuned heuristic?", y=0.975, weight="bold")
    figure.savefig(content := BytesIO(), format="png", metadata={"Software": None})
    return content.getvalue()


def _row(axes: Axes, place: float, headline: Headline) -> None:
    colour, (gain, low, high) = COLOURS[headline.verdict], np.clip(headline.gain, LEFT, RIGHT)
    axes.plot([low, high], [place, place], color=colour, linewidth=2)
    axes.plot(gain, place, "o" if gain == headline.gain[0] else "", color=colour)
    for end, whole, marker in zip((low, high), headline.gain[1:], "<>", strict=True):
        if end != whole:
            axes.plot(end, place, "<" if whole < end else marker, color=colour)
    for _, part in headline.parts:
        axes.plot(np.clip(part, LEFT, RIGHT), place, "|", color=colour, markersize=10)
    across = axes.get_yaxis_transform()
    axes.text(1.21, place, written(headline), transform=across, ha="right", va="center", color=colour)
