"""Any network plays a step at a time in torch, and autograd finds its gradient."""

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.critic import summarise
from schedlab.agents.decisions import Decisions
from schedlab.agents.graphs.reader import Memory
from schedlab.agents.network import Agent
from schedlab.envs.arrays import CUT_OFF
from schedlab.envs.engine.simulator import Observation
from schedlab.train.learner import Task
from schedlab.train.policy_gradient import clipped_losses, sampled
from schedlab.train.ppo.rollout import Rollout
from schedlab.train.ppo.spec import PpoSettings


class Stepped:
    def __init__(self, task: Task, actor: Agent, anchor: Agent | None) -> None:
        self.task, self.actor, self.anchor = task, actor, anchor
        self.device = task.torch_device
        self.settings: PpoSettings = task.settings
        self.envs = task.endless(self.settings.envs)
        self.simulator = self.envs.simulator
        self.see = actor.sight(self.simulator)
        self.features = self.simulator.candidate_width
        self.observation: Observation | None = None

    @torch.no_grad()
    def play(self, rng: np.random.Generator) -> Rollout:
        observation = self.observation or self.envs.reset(rng.spawn(1)[0])
        self.seen: list[Decisions] = []
        steps, at_cuts, memory = [], {}, Memory()
        for step in range(self.settings.horizon):
            with self.task.timing("inference"):
                decisions = self.see(observation).kept()
                actions, chosen = sampled(self.actor, decisions, memory, rng)
            with self.task.timing("simulation"):
                began = self.simulator.turns["elapsed"].copy()
                outcomes, observation = self.envs.step(actions)
            durations = (outcomes["elapsed"] - began).astype(np.float32)
            rewards, statuses = outcomes["reward"].astype(np.float32), outcomes["status"].copy()
            if CUT_OFF in statuses:
                at_cuts[step] = summarise(Decisions.of(self.envs.unanswered))
            self.seen.append(decisions)
            steps.append((actions, chosen, rewards, statuses, durations))
        self.observation = observation
        with self.task.timing("inference"):
            summaries = torch.stack([summarise(each) for each in [*self.seen, Decisions.of(observation)]])
        arrays = (np.stack(column) for column in zip(*steps, strict=True))
        self.actions, self.chosen, *columns = map(decisions.beside, arrays)
        unanswered = torch.zeros_like(summaries[1:])
        for step, summary in at_cuts.items():
            unanswered[step] = summary
        return Rollout._make([summaries, *columns, unanswered])

    def backward(self, steps: Tensor, gains: Tensor) -> dict[str, Tensor]:
        decisions = Decisions.join([self.seen[step] for step in steps.tolist()])
        log_probabilities = decisions.log_softmax(self.actor(decisions))
        chosen = log_probabilities.index_select(0, decisions.offsets[:-1] + self.actions[steps].flatten())
        log_ratio = chosen - self.chosen[steps].flatten()
        policy, kl = clipped_losses(log_ratio, gains[steps].flatten(), self.settings.clip)
        probabilities = log_probabilities.exp()
        losses = {
            "policy": policy.mean(),
            "entropy": -(probabilities @ log_probabilities) / len(chosen),
            "kl": kl.mean(),
        }
        total = losses["policy"] - self.settings.entropy * losses["entropy"]
        if self.anchor:
            taught = decisions.log_softmax(self.anchor(decisions))
            losses["drift"] = probabilities @ (log_probabilities - taught) / len(chosen)
            total = total + self.settings.anchor * losses["drift"]
        torch.autograd.backward(total)
        return {f"losses/{name}": loss.detach() for name, loss in losses.items()}
