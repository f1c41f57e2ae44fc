"""The stack of layers that the graph networks are built from, and the head that scores candidates."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from schedlab.agents.standardised import Standardised

LEAK = 0.2
# A new network that took Stop half the time would leave the cluster idle.
FIRST_STOP_SCORE = -5.0


class Perceptron(nn.Module):
    """A leaky ReLU follows each layer. Weights start at a size that keeps a deep stack's signal alive."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(glorot(inputs, outputs) for inputs, outputs in pairwise(widths))

    def forward(self, values: Tensor) -> Tensor:
        for layer in self.layers:
            values = nn.functional.leaky_relu_(layer.forward(values), LEAK)
        return values


def gathered(values: Tensor, rows: Tensor, count: int) -> Tensor:
    """Each of `values` added to its row, among `count` rows."""
    return values.new_zeros(count, values.shape[1]).scatter_add_(0, rows[:, None].expand_as(values), values)


def glorot(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Head(Standardised):
    """Decima's, which goes with an encoder: a layer of `hidden` units, one of half as many, and the score."""

    def __init__(self, candidate_features: int, context_features: int, hidden: int) -> None:
        super().__init__(candidate_features + context_features)
        self.first = glorot(candidate_features + context_features, hidden)
        self.second = Perceptron(hidden, (hidden + 1) // 2)
        self.output = nn.Parameter(torch.randn((hidden + 1) // 2) / hidden)
        self.stop = nn.Parameter(torch.tensor(FIRST_STOP_SCORE))

    def forward(self, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        """A decision's context is weighed once, not once for each candidate."""
        features = candidates.shape[1]
        weights = self.folding(features)[:-1, :-1] @ torch.cat([self.first.weight.T, self.first.bias[None]])
        shared = torch.addmm(weights[-1], context, weights[features:-1])
        units = shared.index_select(0, owner).addmm_(candidates, weights[:features])
        scores: Tensor = self.second(nn.functional.leaky_relu_(units, LEAK)) @ self.output
        return scores + self.stop * candidates[:, 0]
