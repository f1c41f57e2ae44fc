"""An agent's layers in one flat array for compiled code, and their gradient on its way back to torch."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.layers import Perceptron
from schedlab.envs.arrays import rows
from schedlab.envs.engine.threads import run_sliced

# Gradients are summed in so many shares whatever the threads, so that those don't change a result.
SHARES = 16
FLOATS_PER_LINE = 16
LOSSES = POLICY, ENTROPY, KL = range(3)


class Layer(NamedTuple):
    matrix: Tensor | None
    """A row an input."""
    bias: Tensor | None = None
    inputs: int = 0
    """Rows of zeros fill the matrix up to so many."""

    @property
    def shape(self) -> tuple[int, int]:
        if self.matrix is None:
            assert self.bias is not None
            return 0, len(self.bias)
        return max(self.inputs, len(self.matrix)), self.matrix.shape[1]


def layers_of(*perceptrons: Perceptron) -> list[Layer]:
    linear = (layer for each in perceptrons for layer in each.layers if isinstance(layer, nn.Linear))
    return [Layer(layer.weight.T, layer.bias) for layer in linear]


class FlatWeights:
    def __init__(self, layers: Callable[[], Sequence[Layer]], threads: int, shares: int = SHARES) -> None:
        self._layers, self._threads = layers, threads
        self._shapes = [layer.shape for layer in layers()]
        lines = [math.ceil((1 + 2 * inputs) * outputs / FLOATS_PER_LINE) for inputs, outputs in self._shapes]
        *places, size = (FLOATS_PER_LINE * np.cumsum([0, *lines])).tolist()
        self.places: tuple[int, ...] = tuple(places)
        """Where each layer begins."""
        self.values = rows(1, size, np.float32)[0]
        self._gradients = rows(shares, size, np.float32)

    def load(self) -> list[tuple[Tensor, slice]]:
        """Take up the latest weights. Return the tensors, and where each lies."""
        pieces = []
        for layer, at, (inputs, outputs) in zip(self._layers(), self.places, self._shapes, strict=True):
            for tensor, first in ((layer.bias, at), (layer.matrix, at + outputs)):
                if tensor is not None:
                    pieces.append((tensor, place := slice(first, first + tensor.numel())))
                    self.values[place] = tensor.numpy(force=True).ravel()
            matrix, transposed = self.values[at + outputs :][: 2 * inputs * outputs].reshape(2, -1)
            transposed[:] = matrix.reshape(inputs, outputs).T.ravel()
        return pieces

    def backward(self, work: Callable[[int, np.ndarray, np.ndarray], None], scale: float) -> np.ndarray:
        """Each `work(share, gradient, sums)` adds to its own gradient and `LOSSES`. Return the latter."""
        shares = len(self._gradients)
        pieces, sums = self.load(), rows(shares, len(LOSSES), np.float64)

        def work_on(first: int, last: int) -> None:
            for share in range(first, last):
                self._gradients[share] = 0
                work(share, self._gradients[share], sums[share])

        run_sliced(work_on, shares, self._threads, slices=shares)
        gradient = self._gradients.sum(0) * np.float32(scale)
        slopes = torch.from_numpy(np.concatenate([gradient[place] for _, place in pieces]))
        flat = torch.cat([tensor.flatten() for tensor, _ in pieces])
        torch.autograd.backward(flat @ slopes.to(flat.device))
        return np.asarray(sums.sum(0)[: len(LOSSES)])
