"""Arithmetic that the policy-gradient learners share."""

import math

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.decisions import Decisions
from schedlab.agents.graphs.reader import Memory
from schedlab.agents.network import Agent


def sampled(
    actor: Agent, decisions: Decisions, memory: Memory, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each decision's action and its log-probability. Both mean nothing where there is no candidate."""
    log_probabilities = decisions.log_softmax(actor(decisions, memory))
    actions = decisions.sample(log_probabilities, rng)
    rows = decisions.offsets.numpy(force=True)[:-1] + actions
    return actions, log_probabilities.numpy(force=True).take(rows, mode="clip")


def clipped_losses(log_ratio: Tensor, gains: Tensor, clip: float) -> tuple[Tensor, Tensor]:
    """For each decision: the policy's loss, and an estimate of its divergence from the one that played."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains), ratio - 1 - log_ratio


def advantages(
    rewards: Tensor,
    values: Tensor,
    durations: Tensor,
    ended: Tensor,
    gamma: float,
    gae_lambda: float,
    unplayed: Tensor | float = 0.0,
) -> Tensor:
    """Generalised advantage estimates in continuous time. `values` has one more step than the others.

    `gamma` and `gae_lambda` apply for each unit of `durations`, and a reward is spread evenly over its step.
    Discounting by steps would teach an agent to fill its horizon with idle ones. `unplayed` is the value of
    what would have followed a step that ended its episode.
    """
    decay = (-math.log(gamma) * durations).clamp(min=1e-12)
    later = gamma**durations * torch.where(ended, unplayed, values[1:])
    gains = rewards * -torch.expm1(-decay) / decay + later - values[:-1]
    carried = gamma**durations * ~ended * gae_lambda**durations
    # NumPy's steps cost a fraction of torch's.
    sums, shares = (gains.numpy(), carried.numpy()) if gains.is_cpu else (gains, carried)
    for step in reversed(range(len(gains) - 1)):
        sums[step] += shares[step] * sums[step + 1]
    return gains
