"""The layers that the built-in networks are made of, and the head that scores a graph's candidates."""

from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn

# An input that hardly varies in the sample isn't magnified without bound.
LEAST_SPREAD = 0.25
# With this spread, what an input adds to a unit is lost in rounding.
OFF_SPREAD = 1e12
LEAK = 0.2
# A new network that took Stop half the time would leave the cluster idle.
FIRST_STOP_SCORE = -5.0


class ScaledInputs(nn.Module):
    """A module whose inputs are centred and scaled, so that all weights matter alike."""

    centre: Tensor
    spread: Tensor

    def register_scales(self, inputs: int) -> None:
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))


class Standardised(ScaledInputs):
    """A network that scores candidates from such inputs."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_scales(inputs)

    def standardise(self, candidates: Tensor, context: Tensor) -> None:
        """Learn each input's mean and spread from a sample."""
        columns = [*candidates[candidates[:, 0] == 0].T, *context.T]
        for index, column in enumerate(columns[1:], 1):
            if len(column) > 1 and self.spread[index] < OFF_SPREAD / 2:
                self.centre[index], self.spread[index] = column.mean(), column.std().clamp(min=LEAST_SPREAD)

    def folding(self, candidate_features: int) -> Tensor:
        """Times weights (a row an input, the bias, and one more), it gives the weights for raw inputs.

        Stop has no features of its own, so it is given the mean candidate's.
        """
        inputs, shift = len(self.centre), self.centre / self.spread
        folding = torch.diag(nn.functional.pad(1 / self.spread, (0, 2), value=1))
        folding[inputs, :inputs] = -shift
        folding[0, 1:candidate_features] = shift[1:candidate_features]
        return folding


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


def making_beside(inputs: Tensor) -> AbstractContextManager[object]:
    """A user's network may make tensors without naming a device."""
    return nullcontext() if inputs.is_cpu else inputs.device


def glorot(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Head(Standardised):
    """What scores after an encoder: a layer of `hidden` units, one of half as many, and the score."""

    def __init__(self, candidate_features: int, context_features: int, hidden: int) -> None:
        super().__init__(candidate_features + context_features)
        self.first = glorot(candidate_features + context_features, hidden)
        self.second = Perceptron(hidden, (hidden + 1) // 2)
        self.output = nn.Parameter(torch.randn((hidden + 1) // 2) / hidden)
        self.stop = nn.Parameter(torch.tensor(FIRST_STOP_SCORE))

    def forward(self, candidates: Tensor, context: Tensor, owner: Tensor) -> Tensor:
        """A decision's context is weighed once, not once for each candidate."""
        features = candidates.shape[1]
        weights = self.raw_weights(features)
        shared = torch.addmm(weights[-1], context, weights[features:-1])
        units = shared.index_select(0, owner).addmm_(candidates, weights[:features])
        scores: Tensor = self.second(nn.functional.leaky_relu_(units, LEAK)) @ self.output
        return scores + self.stop * candidates[:, 0]

    def raw_weights(self, candidate_features: int) -> Tensor:
        """Of the first layer: a row an input, and the bias."""
        weights = torch.cat([self.first.weight.T, self.first.bias[None]])
        return self.folding(candidate_features)[:-1, :-1] @ weights
