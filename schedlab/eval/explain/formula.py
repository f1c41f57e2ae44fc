"""A short formula: a weighted sum of terms, lowest first, which may decline what scores above 0."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.agents.heuristic import lowest_ranked, the_first
from schedlab.agents.policy import CompiledPolicy
from schedlab.agents.start.tracing import formula_of
from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine.jit import rule, written_out
from schedlab.envs.engine.kernels import Choose, Chooser
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.kinds import Kind
from schedlab.eval.explain.choices import Choices, features_of

DIGITS = 3
# What compiled code calls a decision's two parts.
PARTS = "candidate", "context"


@rule
def soft_log(x: float) -> float:
    """A logarithm that is 0 at 0."""
    return math.log2(1 + x) if x >= 0 else -math.log2(1 - x)


class Term(NamedTuple):
    """Columns are those of `Choices.values`. Without one, it is the constant 1."""

    column: int | None = None
    scale: float | None = None
    """With one, it is the `soft_log` of the feature over that."""
    flag: int | None = None
    """The column of a flag that it is multiplied by."""

    def of(self, values: np.ndarray) -> np.ndarray:
        term = np.ones(len(values)) if self.column is None else values[:, self.column]
        if self.scale:
            term = np.sign(term) * np.log2(1 + np.abs(term) / self.scale)
        return term if self.flag is None else term * values[:, self.flag]

    def factors(self, kind: Kind, parts: Sequence[str]) -> list[str]:
        """As Python, in which the candidate and its context have the names in `parts`."""

        def feature(column: int) -> str:
            return f"{parts[column >= len(kind.candidate._fields)]}.{features_of(kind)[column][0]}"

        if self.column is None:
            return []
        text = feature(self.column)
        if self.scale:
            text = f"soft_log({text})" if self.scale == 1 else f"soft_log({text} / {self.scale:g})"
        return [text] if self.flag is None else [text, feature(self.flag)]


CONSTANT = Term()


@dataclass(frozen=True)
class Formula:
    """For one kind of decision. The lowest score is taken, also in a contest."""

    kind: Kind
    terms: tuple[Term, ...] = ()
    weights: tuple[float, ...] = ()
    stops_when_idle: bool = True

    @property
    def declines(self) -> bool:
        return CONSTANT in self.terms

    def table(self, choices: Choices) -> np.ndarray:
        """[rows, terms]"""
        columns = [term.of(choices.values) for term in self.terms]
        return np.column_stack(columns) if columns else np.zeros((len(choices.values), 0))

    def choose(self, choices: Choices) -> np.ndarray:
        scores = self.table(choices) @ np.array(self.weights)
        lowest = np.lexsort((scores, choices.owner))[choices.firsts]
        is_declined = (scores[lowest] > 0) & self.declines
        if not self.stops_when_idle:
            is_declined &= ~choices.is_idle
        return np.asarray(np.where(is_declined, choices.counts * choices.may_stop, lowest - choices.firsts))

    def agreement(self, choices: Choices) -> float:
        """The share of those decisions that it makes the same."""
        return float(np.mean(self.choose(choices) == choices.taken)) if len(choices) else math.nan

    def weighted(self, weights: np.ndarray) -> "Formula":
        """Rounded as they are written, so that what is measured is what the file does."""
        return replace(self, weights=tuple(float(f"{weight:.{DIGITS}g}") for weight in weights))

    def outcome(self, parts: Sequence[str]) -> str:
        """As Python: what a heuristic returns, given the sum as `score`."""
        if not self.declines:
            return "score"
        idle = None if self.stops_when_idle else idleness(self.kind, parts[1])
        return f"math.inf if score > 0{f' and not {idle}' if idle else ''} else score"


def idleness(kind: Kind, context: str) -> str | None:
    """The kind's `is_idle` as Python, if it has one that can be written out."""
    text = kind.is_idle and formula_of(kind.is_idle, ("context", kind.context._fields))
    return text and f"({text.replace('context.', f'{context}.')})"


class FormulaPolicy(CompiledPolicy):
    def __init__(
        self, formulas: Sequence[Formula], population: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """By kind, a `population` has rows of other weights, which environments take in turn."""
        self.formulas, self.population = {each.kind.name: each for each in formulas}, population or {}

    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        formula = self.formulas[kind.name]
        if not formula.terms:
            return Chooser(the_first, 0)
        products = (
            " * ".join([f"weights[{at}]", *term.factors(kind, PARTS)])
            for at, term in enumerate(formula.terms)
        )
        weights = np.ascontiguousarray(self.population.get(kind.name, [formula.weights]), float)
        return Chooser(_compiled(kind, " + ".join(products), formula.outcome(PARTS)), weights)


@cache
def _compiled(kind: Kind, total: str, outcome: str) -> Choose:
    lines = ["candidate = describe(state, id)", f"score = {total}", f"return {outcome}"]
    known = {"describe": kind.describe, "soft_log": soft_log, "math": math}
    choose = lowest_ranked(
        replace(kind, contest=False), written_out("rank", "state, id, context, weights", lines, **known)
    )

    @rule
    def choose_as_member(state: AnyState, env: int, population: Table) -> int:
        return choose(state, env, population[env % len(population) :])

    return choose_as_member
