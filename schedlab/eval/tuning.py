"""Choosing baselines and their knobs, on the training and validation splits.

A policy's first setting plays all episodes of the training and validation splits: on a log, four shaken
replays. Each other setting plays half of them or at most 8, then twice as many, and so on. It drops out once
it is four standard errors behind the best so far, and takes the lead only if it is ahead after all. On a long
log the replays take different parts, which together cover the latest jobs.
"""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from schedlab.agents.catalogue import without_oracles
from schedlab.agents.policy import Policy
from schedlab.cache import Arrays
from schedlab.envs.world import World
from schedlab.eval.keeping import is_ours, kept_play
from schedlab.eval.other_measure import is_by_other_measure, scores_of
from schedlab.eval.rollout import mean_score, play, replayed_score
from schedlab.progress import each_of

# A setting plays half the episodes or at most so many, then doubles that, until it is far behind.
FIRST_EPISODES, STANDARD_ERRORS = 8, 4

# By world and `id`: a policy, kept so that its `id` isn't reused, its best variant, and that one's score.
_TUNED: WeakKeyDictionary[World, dict[int, tuple[Policy, Policy, float]]] = WeakKeyDictionary()


def tuned(world: World, policy: Policy, threads: int | None = None, name: str = "the policy") -> Policy:
    """The policy's variant that scores best on the replays of the training and validation splits."""
    first, *others = policy.variants()
    return _best_variant(world, policy, threads, name)[0] if others else first


def ranked_baselines(world: World, threads: int | None) -> list[tuple[str, Policy, float]]:
    """Each that is no oracle, tuned, with its mean score on `splits.for_choosing()`. The best comes first."""
    honest = without_oracles(world)
    scored = [
        (name, *_best_variant(world, honest[name], threads, name)) for name in each_of(honest, "Scoring {}")
    ]
    return sorted(scored, key=lambda each: -each[2])


def best_baseline(world: World, threads: int) -> Policy:
    return ranked_baselines(world, threads)[0][1]


def validation_score(world: World, policy: Policy, threads: int | None) -> float:
    """The headline of the validation split as a score, kept on disk. On a long log, that of a part of it."""
    replays = world.splits.for_validating()

    def score() -> Arrays:
        return {"score": np.array(replayed_score(world, policy, replays, threads))}

    # The measures of a user's world are plain Python, which no digest covers.
    if replays.lead_in and not is_ours(world):
        return replayed_score(world, policy, replays, threads)
    return float(kept_play("validation", world, policy, replays.episodes, score)["score"])


def _best_variant(world: World, policy: Policy, threads: int | None, name: str) -> tuple[Policy, float]:
    known = _TUNED.setdefault(world, {})
    if id(policy) not in known:
        variants, episodes = policy.variants(), world.splits.for_choosing()
        race = partial(_race, world, variants, episodes, threads, name)
        is_opaque = is_by_other_measure(world) and not is_ours(world)
        won = race() if is_opaque else kept_play("race", world, policy, episodes, race)
        known[id(policy)] = policy, variants[int(won["index"])], float(won["score"])
    return known[id(policy)][1:]


def _race(
    world: World, variants: list[Policy], episodes: np.ndarray, threads: int | None, name: str
) -> Arrays:
    """Each challenges the best so far, and takes its place only if it is ahead after all episodes."""
    leader, best = 0, np.full(len(episodes), -np.inf)
    for index in each_of(range(len(variants)), f"Tuning {name}" if variants[1:] else f"Playing {name}"):
        scores = _challenge(world, variants[index], episodes, best, threads)
        if scores.mean() > best.mean():
            leader, best = index, scores
    return {"index": np.array(leader), "score": np.array(best.mean())}


def _challenge(
    world: World, policy: Policy, episodes: np.ndarray, best: np.ndarray, threads: int | None
) -> np.ndarray:
    """Its scores, which are -inf in the episodes that it was spared once it had fallen far behind `best`."""
    scores, length = np.full(len(episodes), -np.inf), int(episodes["length"].max())
    # The hardest episodes weigh most in a mean, and the others stand for the rest: they take turns.
    by_difficulty = np.argsort(best, kind="stable")
    in_turns = np.column_stack([by_difficulty, np.random.default_rng(0).permutation(len(episodes))])
    order = np.array(list(dict.fromkeys(in_turns.ravel())))
    first = min(FIRST_EPISODES, max(2, len(episodes) // 2))
    played, upto = 0, first if np.isfinite(best).all() else len(episodes)
    while played < len(episodes):
        heat = order[played:upto]
        scores[heat] = scores_of(world, play(world, policy, episodes[heat], threads, length=length))
        played, upto = upto, 2 * upto
        if played < len(episodes) and _is_beaten((scores - best)[order[:played]]):
            break
    return scores


def _is_beaten(leads: np.ndarray) -> bool:
    if not np.isfinite(leads).all():
        return True
    return bool(leads.mean() + STANDARD_ERRORS * leads.std(ddof=1) / np.sqrt(len(leads)) < 0)


def choosing_score(world: World, policy: Policy, threads: int | None) -> float:
    """With the knobs that it has, on the replays that baselines are tuned on."""
    episodes = world.splits.for_choosing()

    def score() -> Arrays:
        return {"score": np.array(mean_score(world, policy, episodes, threads))}

    return float(kept_play("score", world, policy, episodes, score)["score"])
