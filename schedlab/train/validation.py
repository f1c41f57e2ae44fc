"""Judging an agent while it trains. Nothing here touches the test split."""

import math

from schedlab.agents.catalogue import baselines_for
from schedlab.agents.network import Agent
from schedlab.agents.scorer import as_policy
from schedlab.envs.world import World
from schedlab.eval.rollout import play
from schedlab.eval.tuning import tuned, validation_score
from schedlab.progress import each_of
from schedlab.train.learner import Learner


class Validator:
    def __init__(self, world: World, threads: int) -> None:
        self._world, self._threads = world, threads
        self._windows = world.splits.windows("validation").episodes
        policies = baselines_for(world)
        self._baseline_scores = {
            name: validation_score(world, tuned(world, policies[name], threads, name), threads)
            for name in each_of(policies, "Scoring {} on the validation split")
        }
        honest = [name for name, policy in policies.items() if not policy.is_oracle_in(world)]
        best = max(honest, key=self._baseline_scores.__getitem__)
        self.best_baseline = best, self.baselines()[best]
        self.baselines_tie = len(honest) > 1 and len({self._baseline_scores[name] for name in honest}) == 1

    def baselines(self) -> dict[str, float]:
        """Each baseline's objective on the validation windows."""
        return {name: self._world.objective.sign * score for name, score in self._baseline_scores.items()}

    def judge(self, learner: Learner, agent: Agent) -> tuple[float | None, float | None]:
        """The objective on the validation windows, and the worth of those and the training windows together.

        The second picks the best checkpoint, because a tenth of a log is too noisy to choose on.
        Either is None where an episode didn't finish.
        """
        modes = {module: module.training for module in agent.modules()}
        played = play(self._world, as_policy(agent), self._world.splits.for_choosing(), self._threads)
        for module, was_training in modes.items():  # Or dropout and the like would stay off from here on.
            module.training = was_training
        validation = self._world.objective.sign * float(played.scores[-len(self._windows) :].mean())
        return _if_finite(validation), _if_finite(float(learner.worth_of_episodes(played).mean()))


def _if_finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
