"""The value network of the actor-critics. It sees a summary of fixed size, so long queues cost it little."""

import torch
from torch import Tensor, nn

from schedlab.agents.decisions import Decisions

UNITS = 64
# Inputs are logarithms of up to about 15.
INPUT_SCALE = 4


class Critic(nn.Sequential):
    def __init__(self, candidate_features: int, context_features: int) -> None:
        super().__init__(
            nn.Linear(candidate_features + context_features + 2, UNITS),
            nn.ReLU(),
            nn.Linear(UNITS, UNITS),
            nn.ReLU(),
            nn.Linear(UNITS, 1),
            nn.Flatten(-2),
        )


def summarise(decisions: Decisions) -> Tensor:
    """For each decision: the mean candidate, their number, the context and the kind."""
    counts = decisions.offsets.diff().clamp(min=1)[:, None]
    total = torch.segment_reduce(decisions.candidates, "sum", offsets=decisions.offsets, unsafe=True)
    parts = [total / counts, counts.log2(), decisions.context, decisions.kinds[:, None]]
    return torch.cat(parts, 1) / INPUT_SCALE
