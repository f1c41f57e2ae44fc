"""Evolution strategies: mirrored perturbations of the built-in network play whole episodes, compiled."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from schedlab.agents.network import Agent
from schedlab.agents.scorer import Scorer, population_policy
from schedlab.errors import SchedlabError
from schedlab.train.learner import Learner, Task
from schedlab.train.optimiser import average_into, optimiser_state, restore_optimiser
from schedlab.train.options import EsSettings


class Es(Learner):
    Settings = EsSettings

    def __init__(self, task: Task, agent: Agent) -> None:
        if any(type(network) is not Scorer for network in agent.networks.values()):
            raise SchedlabError(
                "es compiles the built-in network, so it takes no --network. Add --agent ppo."
            )
        super().__init__(task, agent)
        self.settings: EsSettings = task.settings
        self.simulator = task.simulator(2 * self.settings.pairs)
        self.centre = parameters_to_vector(agent.parameters()).detach().clone()
        self.optimiser = torch.optim.AdamW(
            [self.centre], self.settings.learning_rate, weight_decay=self.settings.weight_decay, maximize=True
        )

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        task, pairs, rng = self.task, self.settings.pairs, self.task.rng(iteration)
        with task.timing("learning"):
            noise = torch.from_numpy(rng.standard_normal((pairs, len(self.centre)), np.float32))
            policy = population_policy(
                self.agent, self.centre + self.settings.sigma * torch.cat([noise, -noise])
            )
        with task.timing("simulation"):
            self.simulator.reset(np.tile(task.episodes(rng, pairs), 2))
            policy.play(self.simulator)
        with task.timing("learning"):
            plus, minus = self.simulator.turns["total_reward"].reshape(2, pairs)
            # Relative, so that one congested window doesn't drown the others.
            lead = (plus - minus) / (np.abs(plus) + np.abs(minus) + 1e-12)
            self.centre.grad = torch.from_numpy(lead).float() @ noise / pairs
            self.optimiser.step()
            self._update_agent(iteration)
        figures = {
            "train/return": float((plus + minus).mean() / 2),
            "losses/pair_gap": float(np.abs(lead).mean()),
        }
        return int(self.simulator.turns["steps"].sum()), figures

    def _update_agent(self, iteration: int) -> None:
        parameters = list(self.agent.parameters())
        pieces = torch.split(self.centre, [parameter.numel() for parameter in parameters])
        latest = [piece.view_as(parameter) for piece, parameter in zip(pieces, parameters, strict=True)]
        average_into(parameters, latest, iteration, self.settings.averaging)

    def state(self) -> dict[str, Tensor]:
        return optimiser_state(self.optimiser)

    def restore(self, state: dict[str, Tensor]) -> None:
        restore_optimiser(self.optimiser, state)
