"""The formula that best predicts given choices: a conditional logit, whose terms are chosen one by one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from schedlab.eval.explain.choices import Choices, features_of
from schedlab.eval.explain.formula import CONSTANT, Formula, Term, idleness

# So many of the most promising terms are fitted before one is added.
TRIED = 4
# So many terms too many are added, before the least useful are taken out again.
SPARE_TERMS = 6
# No term is added once so many choices are right, or for less than this fall in the loss.
ENOUGH_AGREEMENT, LEAST_FALL = 0.998, 0.005
# A policy's choices have no noise, so the weights of an exact formula would grow for ever.
RIDGE = 1e-6
NEWTON_STEPS, HALVINGS, TOLERANCE = 30, 12, 1e-3
LEAST_STOPS = 0.002
# A product is harder to read, so it must do this much more than a plain term.
PRODUCT_HANDICAP = 1.15


def imitate(choices: Choices, most_terms: int, part: np.ndarray | None = None) -> Formula:
    """Of all the decisions, or of a mask's `part`. A feature that is infinite in any could make a NaN."""
    formula, is_finite = Formula(choices.kind), np.isfinite(choices.values).all(0)
    choices = choices if part is None else choices.where(part)
    if not len(choices) or formula.agreement(choices) == 1:
        return formula
    declines = choices.stopped.mean() >= LEAST_STOPS
    if declines and idleness(choices.kind, "context") and not (choices.stopped & choices.is_idle).any():
        formula = replace(formula, stops_when_idle=False)
    choices = choices if declines else choices.where(~choices.stopped)
    is_open = choices.may_stop & declines & (formula.stops_when_idle | ~choices.is_idle)
    terms, table, spreads = _library(choices, is_open, np.flatnonzero(is_finite).tolist())
    logit = _Logit(choices, is_open)
    chosen = [terms.index(CONSTANT)] if declines else []
    fit = logit.fitted(table[chosen], np.zeros(len(chosen)))
    handicaps = np.array([1 if term.flag is None else PRODUCT_HANDICAP for term in terms])
    fixed = len(chosen)

    def as_formula() -> Formula:
        return _formula(formula, [terms[at] for at in chosen], fit.weights / spreads[chosen])

    for _ in range(most_terms + SPARE_TERMS):
        promise = logit.promise(table, chosen, fit) / handicaps
        likely = [int(at) for at in np.argsort(-promise)[:TRIED] if promise[at] > 0]
        fits = {at: logit.fitted(table[[*chosen, at]], np.append(fit.weights, 0)) for at in likely}
        best = max(fits, key=lambda at: (fit.loss - fits[at].loss) / handicaps[at], default=None)
        if best is None or fits[best].loss > (1 - LEAST_FALL) * fit.loss:
            break
        chosen, fit = [*chosen, best], fits[best]
        if as_formula().agreement(choices) >= ENOUGH_AGREEMENT:
            break
    # An early term may have stood in for later ones, and now be needless.
    while len(chosen) > fixed + 1:
        place = fixed + int(np.argmin(logit.worth(table[chosen], fit)[fixed:]))
        fewer = [*chosen[:place], *chosen[place + 1 :]]
        without = logit.fitted(table[fewer], np.delete(fit.weights, place))
        if len(fewer) < fixed + most_terms and (1 - LEAST_FALL) * without.loss > fit.loss:
            break
        chosen, fit = fewer, without
    return as_formula() if chosen else formula


def _formula(like: Formula, terms: list[Term], weights: np.ndarray) -> Formula:
    """Only the weights' ratios matter, so the first term's is made 1 in size. The constant goes last."""
    order = sorted(range(len(terms)), key=lambda at: terms[at] == CONSTANT)
    return replace(like, terms=tuple(terms[at] for at in order)).weighted(
        weights[order] / abs(weights[order[0]])
    )


def _library(
    choices: Choices, is_open: np.ndarray, columns: list[int]
) -> tuple[list[Term], np.ndarray, np.ndarray]:
    """The terms that could matter, their [terms, rows] over their spreads, and those spreads."""
    features = [feature for _, feature in features_of(choices.kind)]
    flags = [column for column in columns if features[column].unit == "flag"]
    others = [column for column in columns if column not in flags]
    logs = [Term(column, features[column].scale or 1) for column in others]
    products = [Term(column, flag=flag) for column in flags for flag in flags if column < flag]
    products += [term._replace(flag=flag) for term in logs for flag in flags]
    terms, rows, spreads = [], [], []
    for term in [CONSTANT, *logs, *map(Term, columns), *products]:
        row = term.of(choices.values)
        # Without Stop only differences count, and they keep their digits in a float32.
        row = row - np.where(is_open, 0, row[choices.firsts])[choices.owner]
        if 0 < (spread := np.sqrt(np.mean(row**2))) < np.inf:
            terms.append(term)
            rows.append((row / spread).astype(np.float32))
            spreads.append(spread)
    return terms, np.array(rows).reshape(len(terms), len(choices.values)), np.array(spreads)


class _Fit(NamedTuple):
    weights: np.ndarray
    loss: float
    chances: np.ndarray
    """Each row's, of being taken."""


class _Logit:
    """A candidate's odds are e to the minus its score, and those of Stop are 1 where it `is_open`."""

    def __init__(self, choices: Choices, is_open: np.ndarray) -> None:
        self.firsts, self.owner, self.count = choices.firsts, choices.owner, len(choices)
        self.of_stop = np.where(is_open, 0, -np.inf)
        self.taken = np.zeros(len(self.owner))
        self.taken[(choices.firsts + choices.taken)[~choices.stopped]] = 1

    def fitted(self, table: np.ndarray, weights: np.ndarray) -> _Fit:
        """By Newton's method, from those weights."""
        table = table.astype(float)
        fit = self._at(table, weights)
        for _ in range(NEWTON_STEPS):
            slope = table @ (self.taken - fit.chances) / self.count + RIDGE * fit.weights
            step = np.linalg.solve(self._curvature(table, fit), slope)
            if step @ slope <= TOLERANCE * fit.loss:
                break
            tries = (self._at(table, fit.weights - step / 2**halved) for halved in range(HALVINGS))
            if (better := next((each for each in tries if each.loss < fit.loss), None)) is None:
                break
            fit = better
        return fit

    def promise(self, library: np.ndarray, chosen: list[int], fit: _Fit) -> np.ndarray:
        """For each term, the fall in the loss that one step of Newton's method expects of adding it."""
        table, promise = library[chosen].astype(float), np.zeros(len(library))
        weighed, means = table * fit.chances, self._means(table, fit)
        inverse, errors = np.linalg.inv(self._curvature(table, fit)), self.taken - fit.chances
        for at in set(range(len(library))).difference(chosen):
            row = library[at].astype(float)
            mean = self._means(row, fit)
            shared = (weighed @ row - means @ mean) / self.count
            own = (row**2 @ fit.chances - mean @ mean) / self.count - shared @ inverse @ shared
            promise[at] = (row @ errors / self.count) ** 2 / (abs(own) + 100 * RIDGE)
        return promise

    def worth(self, table: np.ndarray, fit: _Fit) -> np.ndarray:
        """For each of the fit's terms, about how much the loss would rise without it."""
        return np.asarray(fit.weights**2 / np.diag(np.linalg.inv(self._curvature(table.astype(float), fit))))

    def _at(self, table: np.ndarray, weights: np.ndarray) -> _Fit:
        logits = -weights @ table
        top = np.maximum(np.maximum.reduceat(logits, self.firsts), self.of_stop)
        odds = np.exp(logits - top[self.owner])
        total = np.add.reduceat(odds, self.firsts) + np.exp(self.of_stop - top)
        loss = (
            (top + np.log(total)).sum() - logits @ self.taken
        ) / self.count + RIDGE * weights @ weights / 2
        return _Fit(weights, float(loss), odds / total[self.owner])

    def _means(self, table: np.ndarray, fit: _Fit) -> np.ndarray:
        return np.asarray(np.add.reduceat(table * fit.chances, self.firsts, -1))

    def _curvature(self, table: np.ndarray, fit: _Fit) -> np.ndarray:
        means = self._means(table, fit)
        return np.asarray(
            ((table * fit.chances) @ table.T - means @ means.T) / self.count + RIDGE * np.eye(len(table))
        )
