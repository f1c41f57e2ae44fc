"""A policy for `MaskablePPO` that scores each candidate alike, where SB3's own would mix the slots."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from schedlab.agents.critic import Critic, summarise
from schedlab.agents.decisions import MASKED, Decisions
from schedlab.agents.network import Agent
from schedlab.agents.scorer import Scorer


class CandidatePolicy(MaskableMultiInputActorCriticPolicy):
    """A policy for sb3-contrib's `MaskablePPO` that scores every candidate with one network."""

    mlp_extractor: "_Heads"  # type: ignore[assignment]

    def __init__(self, *arguments: Any, agent: Agent | None = None, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        space: Any = self.observation_space
        self.mlp_extractor = _Heads(space["candidates"].shape[1], space["context"].shape[0], agent)
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        optimiser: Callable[..., torch.optim.Optimizer] = self.optimizer_class
        self.optimizer = optimiser(self.parameters(), lr=self._first_rate, **self.optimizer_kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        """Modules can't be handed in before `nn.Module` is set up, so `__init__` builds them afterwards."""
        self._first_rate = lr_schedule(1)

    def extract_features(self, obs: PyTorchObs, features_extractor: object = None) -> Any:
        return obs

    def get_distribution(
        self, obs: PyTorchObs, action_masks: np.ndarray | None = None
    ) -> MaskableDistribution:
        distribution = self._get_action_dist_from_latent(self.mlp_extractor.forward_actor(obs))
        distribution.apply_masking(action_masks)
        return distribution

    def _predict(
        self, observation: PyTorchObs, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> Tensor:
        """A replay asks this at every decision, and making the distribution costs more than the network."""
        if not deterministic:
            return super()._predict(observation, deterministic, action_masks)
        logits = self.mlp_extractor.forward_actor(observation)
        if action_masks is not None:
            is_legal = torch.as_tensor(action_masks, dtype=torch.bool, device=logits.device)
            logits = logits.masked_fill(~is_legal.reshape(logits.shape), MASKED)
        return logits.argmax(1)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.mlp_extractor.forward_critic(obs)


class _Heads(nn.Module):
    def __init__(self, candidate_features: int, context_features: int, agent: Agent | None) -> None:
        super().__init__()
        self.actor = agent or Scorer(candidate_features, context_features)
        self.critic = Critic(candidate_features, context_features)

    def forward(self, padded: PyTorchObs) -> tuple[Tensor, Tensor]:
        decisions = _packed(padded)
        return self._logits(decisions, padded), self._value(decisions)

    def forward_actor(self, padded: PyTorchObs) -> Tensor:
        return self._logits(_packed(padded), padded)

    def forward_critic(self, padded: PyTorchObs) -> Tensor:
        return self._value(_packed(padded))

    def _logits(self, decisions: Decisions, padded: PyTorchObs) -> Tensor:
        if isinstance(self.actor, Agent):
            scores = self.actor(decisions)
        else:
            scores = self.actor(decisions.candidates, decisions.context, decisions.owner)
        mask = _legal(padded)
        logits: Tensor = scores.new_full(mask.shape, MASKED).masked_scatter(mask, scores)
        return logits

    def _value(self, decisions: Decisions) -> Tensor:
        values: Tensor = self.critic(summarise(decisions))[:, None]
        return values


def _legal(padded: PyTorchObs) -> Tensor:
    assert isinstance(padded, dict)
    return padded["mask"] > 0  # VecNormalize takes empty slots below 0.


def _packed(padded: PyTorchObs) -> Decisions:
    assert isinstance(padded, dict)
    mask = _legal(padded)
    counts = mask.sum(1)
    return Decisions(
        padded["candidates"][mask],
        padded["context"],
        kinds=padded["kind"][:, 0].long() if "kind" in padded else torch.zeros_like(counts),
        offsets=nn.functional.pad(counts.cumsum(0), (1, 0)),
        owner=torch.repeat_interleave(counts),
    )
