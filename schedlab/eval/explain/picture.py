"""The picture of an explanation: what drives each kind of decision, and how the formula does."""

import io

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from schedlab.eval.charts import (
    BEST_BASELINE_COLOUR,
    KIND_COLOURS,
    OWN_COLOURS,
    STANDARD_COLOUR,
    TO_BEAT_COLOUR,
    legend,
)
from schedlab.eval.explain.drivers import strongest
from schedlab.eval.explain.judging import Judgement
from schedlab.eval.units import number, shortened

MOST_SHOWN, LONGEST_MEANING = 12, 58
PREFERENCES = {
    "low": ("prefers low", OWN_COLOURS[0]),
    "high": ("prefers high", TO_BEAT_COLOUR),
    "": ("no one way", KIND_COLOURS["baseline"]),
}
ROW_INCHES, PANEL_INCHES = 0.26, 1.0


def picture(title: str, drivers: pd.DataFrame, judgement: Judgement | None) -> bytes:
    panels = strongest(drivers, MOST_SHOWN)
    rows = [max(1, len(each)) for each in panels.values()] + ([len(judgement.results)] if judgement else [])
    heights = PANEL_INCHES + ROW_INCHES * np.array(rows)
    figure = Figure(figsize=(10, heights.sum() + 0.4), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False, wrap=True)
    every = figure.subplots(len(rows), squeeze=False, height_ratios=rows, gridspec_kw={"hspace": 0.06})[:, 0]
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", color="#eeeeee")
        axes.set_axisbelow(True)
    for axes, (kind, shown) in zip(every, panels.items(), strict=False):
        _drivers(axes, kind, shown)
    if judgement:
        _scores(every[-1], judgement)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def _drivers(axes: Axes, kind: str, shown: pd.DataFrame) -> None:
    whose = "its" if shown.asked.all() else "its imitation's"
    axes.set_title(f"What drives {whose} choice of {kind}", loc="left", fontsize=11)
    if shown.empty:
        axes.set_axis_off()
        axes.text(0, 0.5, "No feature does.", transform=axes.transAxes, va="center")
        return
    places, longest = np.arange(len(shown)), 100 * shown.changes.max()
    bars = axes.barh(places, 100 * shown.changes, color=[PREFERENCES[each][1] for each in shown.prefers])
    meanings = [
        text if len(text) <= LONGEST_MEANING else f"{text[: LONGEST_MEANING - 1]}…" for text in shown.meaning
    ]
    axes.bar_label(bars, meanings, padding=5, fontsize=8, color=KIND_COLOURS["baseline"], parse_math=False)
    axes.set_yticks(places, shown.feature + np.where(shown.of == "context", " (context)", ""))
    axes.set(xlim=(0, 2.1 * longest), ylim=(len(shown) - 0.4, -0.6))
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, 1.3 * longest)])
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.set_xlabel("choices that change when the feature is shuffled", loc="left")
    legend(axes, dict(PREFERENCES[each] for each in PREFERENCES if each in set(shown.prefers)))


def _scores(axes: Axes, judgement: Judgement) -> None:
    results, objective = judgement.results, judgement.standings.world.objective
    places, colours = np.arange(len(results)), [*OWN_COLOURS[:2], STANDARD_COLOUR, BEST_BASELINE_COLOUR]
    bars = axes.barh(places, results["mean"].fillna(0), color=colours[: len(results)])
    labels = [
        f"{number(row.mean)}   {row.role}"
        + (f": {max(row.kept, 0):.0%} of the gain over it is kept" if is_sure else "")
        for row, is_sure in zip(
            results.itertuples(), [False, False, *map(judgement.is_sure, judgement.rivals)], strict=True
        )
    ]
    axes.bar_label(bars, labels, padding=5, fontsize=8)
    axes.set_yticks(places, list(map(shortened, results.policy)), parse_math=False)
    axes.set(xlim=(0, 2.1 * results["mean"].max() or 1), ylim=(len(results) - 0.4, -0.6))
    axes.set_title(
        f"Its nearest short formula, on the {judgement.standings.split} split", loc="left", fontsize=11
    )
    axes.set_xlabel(
        f"{objective.label} ({'higher' if objective.sign > 0 else 'lower'} is better)", loc="left"
    )
