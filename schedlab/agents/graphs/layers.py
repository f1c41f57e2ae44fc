"""The stack of layers that the graph networks are built from."""

from itertools import pairwise

from torch import Tensor, nn

LEAK = 0.2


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
