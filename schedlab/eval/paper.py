"""The table of results for a paper, as LaTeX and as Markdown."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from schedlab.envs.world import Objective
from schedlab.eval.overall import OWN_BEST, Overall
from schedlab.eval.record import RECORDED
from schedlab.eval.standings import Standings
from schedlab.eval.table import interval, with_seeds
from schedlab.eval.units import number, percent

LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After a row's end, LaTeX would take these for a part of the line break.
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "\N{INFINITY}": r"$\infty$"}
)
KEY = "Bold is the best. A policy in italics reads the future, and so is no rival. Intervals are at 95%."


class Cell(NamedTuple):
    text: str
    is_best: bool = False
    is_oracle: bool = False


class PaperTable(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[Cell]]

    def as_latex(self) -> str:
        """It needs the packages booktabs and adjustbox, which shrinks a table that is too wide."""
        header, *rows = (
            " & ".join(row) + r" \\" for row in self._texts(_as_latex, r"\textbf{%s}", r"\textit{%s}")
        )
        lines = [
            r"% Needs \usepackage{booktabs,adjustbox}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_as_latex(self.caption)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            *(rf"\end{{{name}}}" for name in ("tabular", "adjustbox", "table")),
        ]
        return "\n".join(lines) + "\n"

    def as_markdown(self) -> str:
        header, *rows = (f"| {' | '.join(row)} |" for row in self._texts(_as_markdown, "**%s**", "*%s*"))
        rule = "|---|" + "--:|" * (len(self.header) - 1)
        return "\n".join([_as_markdown(self.caption), "", header, rule, *rows]) + "\n"

    def _texts(self, escaped: Callable[[str], str], bold: str, italic: str) -> list[list[str]]:
        return [
            [
                (bold if cell.is_best else italic if cell.is_oracle else "%s") % escaped(cell.text)
                for cell in row
            ]
            for row in ([*map(Cell, self.header)], *self.rows)
        ]


def table_of(standings: Standings) -> PaperTable:
    results, objective = standings.results[standings.results.kind != RECORDED], standings.world.objective
    ranges = (results.ci_low.map(number) + " to " + results.ci_high.map(number)).mask(
        results.ci_low.isna(), ""
    )
    columns = {objective.label: _means(results, objective), "interval": [*map(Cell, ranges)]}
    where = f"{standings.world.description}, on the {standings.split} split, in {standings.played}"
    caption = f"{_measured(objective)} of {where}. Gains are over {standings.reference.name}."
    return _table(caption, results, [*columns.items(), *_gains(results)])


def table_of_suite(overall: Overall, aggregates: pd.DataFrame) -> PaperTable:
    summary, objective = overall.summary, overall.objective
    columns = [
        (
            trace + " (held out)" * (trace in overall.held_out),
            _means(each.results.set_index("policy").loc[summary.policy], objective),
        )
        for trace, each in overall.standings.items()
    ]
    pooled = aggregates.set_index("policy").reindex(summary.policy)
    columns += _gains(summary)
    for column, label in {"iqm": "IQM", "improvement": "P(better)"}.items():
        columns.append((label, [Cell("-" if pd.isna(each) else f"{each:.2f}") for each in pooled[column]]))
    caption = (
        f"{_measured(objective)} on each trace's {overall.split} split. The gain (a geometric mean), the "
        "interquartile mean of the runs' scores and the probability of improvement are relative to "
        f"{overall.against or OWN_BEST}."
    )
    return _table(caption, summary, columns)


def _table(caption: str, results: pd.DataFrame, columns: list[tuple[str, list[Cell]]]) -> PaperTable:
    names = map(Cell, with_seeds(results), [False] * len(results), results.kind == "oracle")
    rows = [list(row) for row in zip(names, *(cells for _, cells in columns), strict=True)]
    return PaperTable(f"{caption} {KEY}", ["policy", *(name for name, _ in columns)], rows)


def _means(results: pd.DataFrame, objective: Objective) -> list[Cell]:
    """A policy that has seen the jobs has no gain, and its mean is left out too."""
    means, are_oracles = results["mean"].where(results.gain.notna()), results.kind == "oracle"
    best = (objective.sign * means[~are_oracles]).max()
    return [*map(Cell, means.map(number), ~are_oracles & (objective.sign * means == best), are_oracles)]


def _gains(results: pd.DataFrame) -> list[tuple[str, list[Cell]]]:
    intervals = map(interval, results.gain_low, results.gain_high)
    return [("gain", [*map(Cell, results.gain.map(percent))]), ("interval", [*map(Cell, intervals)])]


def _measured(objective: Objective) -> str:
    way = "higher" if objective.sign > 0 else "lower"
    return f"{objective.label[0].upper()}{objective.label[1:]} ({way} is better)"


def _as_latex(text: str) -> str:
    """Before a number, a hyphen becomes a minus sign."""
    return re.sub(r"(?<![^ ])-(?=\d|\$)", "$-$", " ".join(text.split()).translate(LATEX))


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(text.split()))
