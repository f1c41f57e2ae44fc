"""Finding the nearest short formula, on the training and validation splits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.envs.world import World
from schedlab.eval.explain.choices import Choices, joined, watch
from schedlab.eval.explain.evolving import evolved
from schedlab.eval.explain.formula import Formula, FormulaPolicy
from schedlab.eval.explain.imitation import imitate
from schedlab.eval.explain.options import ExplainOptions
from schedlab.eval.explain.witness import Witness
from schedlab.eval.rollout import mean_score
from schedlab.eval.tuning import choosing_score
from schedlab.progress import doing

# One that makes so many of the choices is the policy, as near as can be told.
SAME_AGREEMENT = 0.95
# One that has lost more agreement than this is another policy, however well it does.
MOST_DRIFT = 0.15


class Attempt(NamedTuple):
    method: str
    formulas: Sequence[Formula]
    agreement: float
    """The share of the policy's choices on the training split that it makes too."""
    score: float
    """In the replays that baselines are tuned on."""


def attempts_at(
    world: World,
    policy: Policy,
    witnesses: Sequence[Witness],
    options: ExplainOptions,
    rng: np.random.Generator,
) -> list[Attempt]:
    """Until one makes the policy's choices, or does as well as it: a better one would be no nearer."""
    search = _Search(policy.world_for(world), witnesses, options, rng)
    with doing("Imitating its choices"):
        search.add("imitation", [imitate(each.seen, options.terms) for each in witnesses])
    if all(
        not each.agreement(seen) < SAME_AGREEMENT
        for each, seen in zip(search.attempts[0].formulas, search.seen, strict=True)
    ):
        return search.attempts
    with doing("Refitting and tuning the formula"):
        to_reach = choosing_score(world, policy, options.threads)
        further = search.further()
        while best_of(search.attempts).score < to_reach and (found := next(further, None)):
            search.add(*found)
    return search.attempts


def best_of(attempts: Sequence[Attempt]) -> Attempt:
    near = [each for each in attempts if not each.agreement < attempts[0].agreement - MOST_DRIFT]
    return max(near, key=lambda each: each.score)


def table_of(attempts: Sequence[Attempt], sign: int) -> pd.DataFrame:
    best = best_of(attempts)
    rows = [(each.method, each.agreement, sign * each.score, each is best) for each in attempts]
    return pd.DataFrame(rows, columns=["method", "agreement", "mean", "chosen"])


def agreement_of(formulas: Sequence[Formula], seen: Sequence[Choices]) -> float:
    """The mean over the kinds of decision that came up."""
    shares = [
        formula.agreement(choices) for formula, choices in zip(formulas, seen, strict=True) if len(choices)
    ]
    return float(np.mean(shares)) if shares else np.nan


class _Search:
    def __init__(
        self, world: World, witnesses: Sequence[Witness], options: ExplainOptions, rng: np.random.Generator
    ) -> None:
        self.world, self.witnesses, self.options, self.rng = world, witnesses, options, rng
        self.seen = [each.seen for each in witnesses]
        self.attempts: list[Attempt] = []

    def add(self, method: str, formulas: Sequence[Formula]) -> None:
        episodes = self.world.splits.for_choosing()
        score = mean_score(self.world, FormulaPolicy(formulas), episodes, self.options.threads)
        self.attempts.append(Attempt(method, formulas, agreement_of(formulas, self.seen), score))

    def further(self) -> Iterator[tuple[str, Sequence[Formula]]]:
        """Each builds on the best of those that were added before it."""
        terms = self.options.terms
        # Where many candidates wait, a choice matters most.
        crowded = [each.counts * len(each) >= each.counts.sum() for each in self.seen]
        if not all(part.all() for part in crowded):
            parts = zip(self.seen, crowded, strict=True)
            yield "imitation of crowded decisions", [imitate(each, terms, part) for each, part in parts]
        if any(each.is_the_policy for each in self.witnesses):
            met = watch(self.world, FormulaPolicy(best_of(self.attempts).formulas), "train", self.rng)
            yield (
                "imitation on its own path",
                [imitate(each, terms) for each in map(_taught, self.witnesses, met)],
            )
        start, generations = best_of(self.attempts).formulas, self.options.generations
        for formulas in evolved(self.world, start, self.seen, generations, self.rng, self.options.threads):
            yield "tuning on the objective", formulas


def _taught(witness: Witness, met: Choices) -> Choices:
    """As in DAgger: the policy's choices, and those that it would make where the formula has led."""
    if not (witness.is_the_policy and len(met)):
        return witness.seen
    return joined(met.kind, [witness.seen, replace(met, taken=witness.ask(met))])
