"""An explanation's paragraphs. A line that begins with a space is laid out, and fits 80 columns."""

from collections.abc import Iterator, Sequence

import pandas as pd

from schedlab.eval.explain.choices import Choices
from schedlab.eval.explain.drivers import strongest
from schedlab.eval.explain.fitting import Attempt
from schedlab.eval.explain.formula import Formula
from schedlab.eval.explain.judging import Judgement
from schedlab.eval.explain.source import sum_of
from schedlab.eval.explain.witness import Witness

MOST_LISTED, LONGEST_BAR, LONGEST_NAME = 8, 20, 33


def on_drivers(drivers: pd.DataFrame) -> Iterator[str]:
    for kind, rows in strongest(drivers, MOST_LISTED).items():
        if rows.empty:
            yield f"No feature drives its choice of {kind}."
            continue
        width = min(LONGEST_NAME, rows.feature.str.len().max())
        bars = (LONGEST_BAR * rows.changes / rows.changes.max()).round().clip(1).astype(int)
        lines = [
            f"  {row.feature:<{width}.{width}}  {row.changes:>6.1%}  {'#' * bar:<{LONGEST_BAR}}  "
            + (f"prefers {row.prefers}" if row.prefers else "context" if row.of == "context" else "")
            for row, bar in zip(rows.itertuples(), bars, strict=True)
        ]
        heading = f"Choices of {kind} that change when a feature is shuffled:"
        yield "\n".join([heading, *map(str.rstrip, lines)])


def on_witnesses(witnesses: Sequence[Witness]) -> Iterator[str]:
    for seen, ask, is_the_policy in witnesses:
        if not len(seen):
            yield f"it never had a choice of {seen.kind.name} on the training split."
        elif not is_the_policy:
            same = (ask(seen) == seen.taken).mean()
            yield (
                f"its choice of {seen.kind.name} goes by more than the features, such as a plan, a graph or "
                f"chance. So the drivers are those of a formula that makes {same:.0%} of those choices too."
            )


def on_formula(best: Attempt, held_out: Sequence[Choices], judgement: Judgement) -> Iterator[str]:
    standings = judgement.standings
    for formula, choices in zip(best.formulas, held_out, strict=True):
        if len(choices) or formula.terms:
            share = formula.agreement(choices)
            same = f"It makes {share:.0%} of the policy's choices on the {standings.split} split."
            yield "\n".join([*_formula(formula), *[same] * bool(len(choices))])
    yield f"The formula comes from {best.method}. On the {standings.split} split, in {standings.played}:"
    yield "\n".join(judgement.sentences())


def _formula(formula: Formula) -> Iterator[str]:
    kind = formula.kind
    if not formula.terms:
        yield f"The nearest formula for the choice of {kind.name} takes the first candidate."
        return
    order = "the highest loses" if kind.contest else "lowest first"
    order += ", declining above 0" if formula.declines else ""
    yield f"The nearest formula for the choice of {kind.name}, {order}:"
    yield from (f"  {line}" for line in sum_of(formula))
