"""Tuning formulas' few weights on the objective itself, by evolution strategies on the training split."""

from collections.abc import Iterator, Sequence

import numpy as np

from schedlab.envs.world import World
from schedlab.eval.explain.choices import Choices, episode_length
from schedlab.eval.explain.formula import CONSTANT, Formula, FormulaPolicy
from schedlab.eval.rollout import play

PAIRS, SIGMA, LEARNING_RATE, LOAD_SPREAD = 16, 0.2, 0.02, 0.1
# In each generation the weights go this share of the way back to the imitation, so that noise doesn't add up.
PULL = 0.03
# A pair's lead is relative, and clipped, so that one busy episode doesn't decide.
MOST_LEAD = 0.5
# The root mean square of the delays is far less noisy than a mean of slowdowns, and keeps the tail short.
TAIL_WEIGHT = 0.5
# The weights are averaged over this many generations.
STAGE = 20
LEAST_VARIANCE = 0.01


def evolved(
    world: World,
    formulas: Sequence[Formula],
    seen: Sequence[Choices],
    generations: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Iterator[list[Formula]]:
    """The formulas after each `STAGE` of generations."""
    bases = [_basis(formula, choices) for formula, choices in zip(formulas, seen, strict=True)]
    cuts = np.cumsum([len(basis) for basis in bases])

    def weights_at(places: np.ndarray) -> dict[str, np.ndarray]:
        pieces = zip(formulas, bases, np.split(places, cuts[:-1], -1), strict=True)
        return {formula.kind.name: formula.weights + piece @ basis for formula, basis, piece in pieces}

    place, path = np.zeros(cuts[-1]), []
    for generation in range(1, generations + 1):
        noise = rng.standard_normal((PAIRS, len(place)))
        policy = FormulaPolicy(formulas, weights_at(place + SIGMA * np.vstack([noise, -noise])))
        episodes = world.splits.sample(
            rng, PAIRS, "train", LOAD_SPREAD, episode_length(world.splits, "train")
        )
        leads = _leads(world, policy, episodes, threads)
        if leads.any():
            place = (1 - PULL) * place + LEARNING_RATE * leads @ noise / np.linalg.norm(leads)
        path.append(place)
        if generation % STAGE == 0 or generation == generations:
            weights = weights_at(np.mean(path[-STAGE:], 0))
            yield [formula.weighted(weights[formula.kind.name]) for formula in formulas]


def _basis(formula: Formula, choices: Choices) -> np.ndarray:
    """Rows of changes to the weights, each of which moves scores as much as the formula spreads them.

    They are uncorrelated, so that terms which nearly cancel move together.
    """
    if not formula.terms:
        return np.zeros((0, 0))
    table = formula.table(choices)
    means = np.add.reduceat(table, choices.firsts) / choices.counts[:, None]
    within = table - means[choices.owner]
    # A term of the context alone varies only from one decision to the next.
    is_own = within.std(0) > 1e-9 * np.abs(table).max(0)
    varying = np.where(is_own, within, table - table.mean(0))
    spreads = np.where(varying.std(0) > 0, varying.std(0), 1)
    correlations = (varying / spreads).T @ (varying / spreads) / len(varying)
    np.fill_diagonal(correlations, 1 + LEAST_VARIANCE)
    basis = np.linalg.inv(np.linalg.cholesky(correlations)) / spreads
    if formula.declines:
        # The constant makes up for each other change, which then doesn't decline more or less by itself.
        constant, usual = formula.terms.index(CONSTANT), means.mean(0)
        usual[constant] = 0
        basis[:, constant] -= basis @ usual
    return np.asarray(basis * (varying @ formula.weights).std())


def _leads(world: World, policy: FormulaPolicy, episodes: np.ndarray, threads: int | None) -> np.ndarray:
    """By how much each pair's first member does better than its mirror image, in the same episode."""
    played = play(world, policy, np.tile(episodes, 2), threads)
    leads = _relative(played.scores)
    if world.tail:
        leads -= (
            TAIL_WEIGHT
            * _relative(world.rms_delays(played.batch))
            * np.isfinite(played.scores).reshape(2, -1).all(0)
        )
    return np.asarray(np.clip(leads, -MOST_LEAD, MOST_LEAD))


def _relative(values: np.ndarray) -> np.ndarray:
    first, second = np.nan_to_num(values, neginf=-1e300).reshape(2, -1)
    return np.asarray(2 * (first - second) / np.maximum(abs(first) + abs(second), 1e-300))
