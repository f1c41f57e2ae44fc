"""The pictures of the aggregates across traces."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schedlab.eval.aggregates import Runs
from schedlab.eval.charts import (
    BEST_BASELINE_COLOUR,
    KIND_COLOURS,
    OWN_COLOURS,
    STANDARD_COLOUR,
    chart,
    legend,
)
from schedlab.eval.overall import OWN_BEST, Overall

THRESHOLDS = 200


def highlighted(overall: Overall, runs: Mapping[str, Runs]) -> dict[str, str]:
    """The user's policies, the two baselines that do best on all traces, and the best oracle."""
    contenders = [overall.contenders[name] for name in runs]
    ours = [each for each in contenders if each.built_in]
    groups = (
        ([each for each in contenders if not each.built_in], OWN_COLOURS),
        ([each for each in ours if each.kind == "baseline"], (BEST_BASELINE_COLOUR, STANDARD_COLOUR)),
        ([each for each in ours if each.kind == "oracle"], (KIND_COLOURS["oracle"],)),
    )
    return {
        each.name: colour for some, colours in groups for each, colour in zip(some, colours, strict=False)
    }


def intervals(overall: Overall, table: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    shown = table[table.policy.isin(colours)]
    figure = Figure(figsize=(10, 1 + 0.3 * len(shown)), layout="constrained")
    panels = {
        "iqm": ("interquartile mean of the scores", 1),
        "improvement": ("probability of improvement", 0.5),
    }
    for axes, (column, (label, tie)) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        for place, row in enumerate(shown.to_dict("records")):
            colour = colours[row["policy"]]
            axes.plot([row[f"{column}_low"], row[f"{column}_high"]], [place] * 2, color=colour, linewidth=2)
            axes.plot(row[column], place, "o", color=colour)
        axes.axvline(tie, color="#999999", linewidth=1)
        axes.set(xlabel=label, ylim=(len(shown) - 0.4, -0.6))
        # Scores near 1 would be written as offsets, such as 1e-5+9.999e-1.
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.locator_params(axis="x", nbins=5)
        axes.set_yticks(range(len(shown)), shown.policy)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#eeeeee")
    figure.supxlabel(f"relative to {overall.against or OWN_BEST}; further right is better", fontsize="medium")
    return figure


def profiles(overall: Overall, runs: Mapping[str, Runs], colours: Mapping[str, str]) -> Figure:
    figure, axes = chart(height=3.8)
    measured = np.concatenate([runs[name].scores[0].ravel() for name in colours])
    thresholds = np.linspace(0.95 * min(measured.min(), 1), 1.05 * np.clip(measured.max(), 1, 4), THRESHOLDS)
    for name, colour in colours.items():
        share, low, high = 100 * runs[name].profile(thresholds)
        axes.plot(thresholds, share, color=colour)
        if not overall.contenders[name].built_in:
            axes.fill_between(thresholds, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.axvline(1, color="#999999", linewidth=1)
    axes.set(xlabel=f"score, relative to {overall.against or OWN_BEST}", ylabel="runs that score higher")
    axes.yaxis.set_major_formatter("{x:g}%")
    legend(axes, dict(colours))
    return figure
