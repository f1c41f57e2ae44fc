"""A learner of your own: REINFORCE on short rollouts. Its settings become flags.

schedlab train batch --agent examples/own_learner.py:Reinforce --horizon 32
"""

import torch

import schedlab


class Reinforce(schedlab.Learner):
    class Settings(schedlab.Learner.Settings):
        horizon: int = 64
        learning_rate: float = 0.01

    def __init__(self, task, agent):
        super().__init__(task, agent)
        self.envs = task.endless(128)
        self.observation = self.envs.reset(task.rng(0))
        self.optimiser = torch.optim.Adam(agent.parameters(), task.settings.learning_rate)

    def improve(self, iteration, progress):
        chosen, rewards = [], []
        for _ in range(self.task.settings.horizon):
            decisions = schedlab.Decisions.of(self.observation).kept()
            log_probabilities = decisions.log_softmax(self.agent(decisions))
            gumbel = -torch.empty_like(log_probabilities).exponential_().log()
            actions = decisions.highest(log_probabilities.detach() + gumbel)
            outcomes, self.observation = self.envs.step(actions)
            chosen.append(log_probabilities[decisions.offsets[:-1] + torch.from_numpy(actions)])
            rewards.append(torch.tensor(outcomes["reward"].tolist()))

        to_go = torch.stack(rewards).flip(0).cumsum(0).flip(0)
        advantage = (to_go - to_go.mean(1, keepdim=True)) / (to_go.std() + 1e-8)
        loss = -(torch.stack(chosen) * advantage).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return to_go.numel(), {"losses/policy": loss.item()}
