"""An iteration: collect a rollout, and learn from replayed ones."""

import copy
import math
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.critic import Critic, summarise
from schedlab.agents.heuristic import heuristic
from schedlab.agents.network import Agent, Decisions
from schedlab.envs.arrays import CUT_OFF, RUNNING
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Observation
from schedlab.envs.gpu.exclusive.features import Cluster, Grant
from schedlab.envs.gpu.exclusive.rules import Totals
from schedlab.envs.gpu.exclusive.state import GRANT_TURN
from schedlab.train.dl2.spec import Dl2Settings, Dl2Spec
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import Adam, anneal, average_network, descend

BATCH, REPLAYED_ROLLOUTS, PRIORITY_POWER = 256, 4, 0.9
OVERRIDE_CHANCE, LOPSIDED = 0.4, 10


@rule
def speed_gain(before: Totals, after: Totals) -> float:
    """What a grant adds to the progress that jobs make in a round."""
    return after.speed_granted - before.speed_granted


@heuristic
def mend_a_job(grant: Grant, cluster: Cluster) -> float:
    """Starts a job that has nothing, or adds the scarcer role to a lopsided one."""
    workers, servers = grant.workers - grant.more_workers, grant.servers - grant.more_servers
    lacks_servers = grant.more_servers > grant.more_workers == 0 and workers >= LOPSIDED * servers
    lacks_workers = grant.more_workers > grant.more_servers == 0 and servers >= LOPSIDED * workers
    return grant.order if grant.fits and (grant.starts or lacks_servers or lacks_workers) else math.inf


class Experience(NamedTuple):
    decisions: Decisions
    summaries: Tensor
    actions: Tensor
    log_probabilities: Tensor
    returns: Tensor
    priorities: Tensor

    def take(self, which: Tensor) -> "Experience":
        return Experience(self.decisions.take(which), *(column[which] for column in self[1:]))


class Dl2(Dl2Spec, Learner):
    own_reward = speed_gain

    def __init__(self, task: Task, agent: Agent) -> None:
        super().__init__(task, agent)
        self.settings: Dl2Settings = task.settings
        self.envs = task.endless(self.settings.envs)
        self.observation: Observation | None = None
        self.mend = mend_a_job.actor(self.envs.simulator)
        self.actor = copy.deepcopy(agent).train()
        self.critic = Critic(self.envs.simulator.candidate_width, self.envs.simulator.context_width)
        parameters = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = Adam(parameters, self.settings.learning_rate, fused=True)
        self.memory: deque[Experience] = deque(maxlen=1 if self.settings.no_replay else REPLAYED_ROLLOUTS)

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        rng, metrics = self.task.rng(iteration), defaultdict(list)
        latest = self._collect(rng)
        self.memory.append(latest)
        anneal(self.optimiser, self.settings.learning_rate, progress)
        entropy_weight = self.settings.entropy * (1 - progress)
        with self.task.timing("learning"):
            for _ in range(self.settings.minibatches):
                losses = self._losses(*self._sample(rng))
                total = losses["policy"] + losses["value"] - entropy_weight * losses["entropy"]
                descend(self.optimiser, total, self.actor, self.critic)
                for name, loss in losses.items():
                    metrics[f"losses/{name}"].append(loss.item())
            average_network(self.agent, self.actor, iteration, self.settings.averaging)
        means = {name: float(np.mean(losses)) for name, losses in metrics.items()}
        return len(latest.actions), means | {"train/return": float(latest.returns.mean())}

    @torch.no_grad()
    def _collect(self, rng: np.random.Generator) -> Experience:
        observation = self.observation or self.envs.reset(rng.spawn(1)[0])
        seen, steps = [], []
        for _ in range(self.settings.horizon):
            with self.task.timing("inference"):
                decisions = Decisions.of(observation).kept()
                log_probabilities = decisions.log_softmax(self.actor(decisions))
                actions = self._explored(decisions.sample(log_probabilities, rng), observation, rng)
            with self.task.timing("simulation"):
                began = self.envs.simulator.turns["elapsed"].copy()
                outcomes, observation = self.envs.step(actions)
            same_round = outcomes["elapsed"] == began
            goes_on = same_round & (outcomes["status"] == RUNNING)
            taken = torch.from_numpy(actions)
            seen.append(decisions)
            rewards = torch.from_numpy(outcomes["reward"].astype(np.float32))
            if (cut := torch.from_numpy(same_round & (outcomes["status"] == CUT_OFF))).any():
                unplayed = self._values(summarise(Decisions.of(self.envs.unanswered)), rewards.new_zeros(()))
                rewards[cut] += self.settings.gamma * unplayed[cut]
            chosen = log_probabilities[decisions.offsets[:-1] + taken]
            steps.append((taken, chosen, rewards, torch.from_numpy(goes_on)))
        self.observation = observation
        taken, chosen, rewards, goes_on = (torch.stack(column) for column in zip(*steps, strict=True))
        last = self._values(summarise(Decisions.of(observation)), rewards.new_zeros(()))
        returns = round_returns(rewards, goes_on, last, self.settings.gamma).flatten()
        decisions = Decisions.join(seen)
        summaries = summarise(decisions)
        surprise = (returns - self._values(summaries, returns.mean())).abs()
        priorities = (surprise + surprise.mean() + 1e-9) ** PRIORITY_POWER
        return Experience(decisions, summaries, taken.flatten(), chosen.flatten(), returns, priorities)

    def _explored(
        self, actions: np.ndarray, observation: Observation, rng: np.random.Generator
    ) -> np.ndarray:
        if self.settings.no_exploration:
            return actions
        advice = self.mend()
        is_stop = observation.candidates[observation.offsets[:-1] + advice, 0] > 0.5
        can_mend = (observation.kinds == GRANT_TURN) & ~is_stop
        return np.where(can_mend & (rng.random(len(actions)) < OVERRIDE_CHANCE), advice, actions)

    def _values(self, summaries: Tensor, without_critic: Tensor) -> Tensor:
        return without_critic.expand(len(summaries)) if self.settings.no_critic else self.critic(summaries)

    def _sample(self, rng: np.random.Generator) -> tuple[Experience, Tensor]:
        """A batch, and the weights that undo its priorities."""
        rollout = self.memory[int(rng.integers(len(self.memory)))]
        priorities = rollout.priorities.double().numpy()
        chances = np.ones(len(priorities)) if self.settings.no_replay else priorities
        which = rng.choice(len(chances), BATCH, p=chances / chances.sum())
        weights = torch.from_numpy(chances.mean() / chances[which]).float()
        return rollout.take(torch.from_numpy(which)), weights

    def _losses(self, batch: Experience, weights: Tensor) -> dict[str, Tensor]:
        decisions = batch.decisions
        log_probabilities = decisions.log_softmax(self.actor(decisions))
        chosen = log_probabilities.index_select(0, decisions.offsets[:-1] + batch.actions)
        errors = batch.returns - self._values(batch.summaries, (weights * batch.returns).mean())
        gains = errors.detach() / ((weights * errors.detach() ** 2).mean().sqrt() + 1e-8)
        # A replayed choice counts less once the policy has turned away from it.
        staleness = (chosen.detach() - batch.log_probabilities).exp().clamp(max=1)
        return {
            "policy": -(weights * staleness * gains * chosen).mean(),
            "value": (weights * errors**2).mean(),
            "entropy": -(log_probabilities.exp() @ log_probabilities) / len(chosen),
        }


def round_returns(rewards: Tensor, goes_on: Tensor, last: Tensor, gamma: float) -> Tensor:
    """Discounted rewards up to the end of each step's round. `last` stands for what follows the last step."""
    returns = rewards.clone()
    for step in reversed(range(len(rewards))):
        last = returns[step] = rewards[step] + gamma * goes_on[step] * last
    return returns
