"""Judging an agent while it trains. Nothing here touches the test split."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from schedlab.agents.catalogue import baselines_for
from schedlab.agents.network import Agent
from schedlab.agents.policy import Policy
from schedlab.agents.scorer import as_policy
from schedlab.envs.world import Objective, World
from schedlab.eval.rollout import play
from schedlab.eval.statistics import geometric_mean, quotient
from schedlab.eval.tuning import tuned, validation_score
from schedlab.progress import each_of
from schedlab.train.learner import Learner

# It keeps a workload in which nobody waits from making every policy's worth zero.
LEAST_DELAY_S = 1.0
OTHER_SHAKE = 0.6


class Validator:
    def __init__(self, worlds: Sequence[World], threads: int) -> None:
        self._worlds, self._threads, self._sign = worlds, threads, worlds[0].objective.sign
        policies = baselines_for(worlds[0])
        others = [baselines_for(world) for world in worlds[1:]]
        shared = [name for name in policies if all(name in each for each in others)]
        self._baseline_scores = {
            name: pooled(
                [
                    validation_score(each, tuned(each, policies[name], threads, name), threads)
                    for each in worlds
                ],
                worlds[0].objective,
            )
            for name in each_of(shared, "Scoring {} on the validation split")
        }
        honest = [name for name in shared if not policies[name].is_oracle_in(worlds[0])]
        best = max(honest, key=self._baseline_scores.__getitem__)
        self.best_baseline = best, self.baselines()[best]
        self.baselines_tie = len(honest) > 1 and len({self._baseline_scores[name] for name in honest}) == 1

    def baselines(self) -> dict[str, float]:
        """Each baseline's objective on the validation split."""
        return {name: self._sign * score for name, score in self._baseline_scores.items()}

    def gain(self, validation: float) -> float:
        """In percent over the best baseline."""
        return float(100 * self._sign * (quotient(validation, self.best_baseline[1]) - 1)) + 0.0

    def judge(self, learner: Learner, agent: Agent) -> list[float | None]:
        """A `Point`'s validation, selection and score.

        The last two are of the training and validation splits, as a tenth of a log is too noisy to choose on.
        """
        scores = []
        with playing(agent) as policy:
            for world in self._worlds:
                played = play(world, policy, choosing_replays(world), self._threads)
                worth = float(learner.worth_of_episodes(played).mean())
                if weight := learner.tail_weight:
                    delay = float(world.rms_delays(played.batch).mean()) + LEAST_DELAY_S
                    worth *= delay ** -math.copysign(weight, worth)
                scores.append((validation_score(world, policy, self._threads), worth, played.scores.mean()))
        validation, selection, score = (
            pooled(each, self._worlds[0].objective) for each in zip(*scores, strict=True)
        )
        return [each if math.isfinite(each) else None for each in (self._sign * validation, selection, score)]


@contextmanager
def playing(agent: Agent) -> Iterator[Policy]:
    """Afterwards it is in its modes again, or dropout and the like would stay off from here on."""
    modes = {module: module.training for module in agent.modules()}
    try:
        yield as_policy(agent)
    finally:
        for module, was_training in modes.items():
            module.training = was_training


def choosing_replays(world: World) -> np.ndarray:
    """Shaken otherwise than in tuning. The start won there, partly by luck that no checkpoint would share."""
    episodes = world.splits.for_choosing()
    episodes["load"] = 1 + OTHER_SHAKE * (episodes["load"] - 1)
    return episodes


def pooled(scores: Sequence[float], objective: Objective) -> float:
    """The geometric mean of several traces' scores, which are negative where the objective is minimised.

    An objective that can be 0 is shifted by 1, or a trace without a queue would decide alone.
    """
    if len(scores) == 1 or -math.inf in scores:
        return float(min(scores))
    shift = 0 if objective.least else 1
    return math.copysign(geometric_mean(np.abs(scores) + shift) - shift, sum(scores))
