"""Gradients that the processes of one run average."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

from schedlab.train.optimiser import parameters_of
from schedlab.train.processes import Processes


class SharedGradients:
    """Every step of a learner's optimisers is taken by all processes, on the mean gradient.

    A process may have more steps to take than another, or take its optimisers in another order.
    So each exchange has room for every parameter, and one that has run out of steps follows in `finish`.
    """

    def __init__(self, processes: Processes) -> None:
        self._processes, self._is_following = processes, False
        self._optimisers: list[Optimizer] = []

    def share(self, optimisers: Iterable[Optimizer]) -> None:
        """They all begin with the first process's parameters."""
        for optimiser in optimisers:
            self._optimisers.append(optimiser)
            optimiser.register_step_pre_hook(self._before_step)
            for parameter in parameters_of(optimiser):
                parameter.data.copy_(self._processes.total(parameter.data * (self._processes.rank == 0)))

    def finish(self) -> None:
        """Take the steps that others still take. It follows every iteration, but a learner may be earlier."""
        while self._optimisers and self._exchange(None):
            pass

    def _before_step(self, optimiser: Optimizer, *_: object) -> None:
        if not self._is_following:
            self._exchange(optimiser)

    def _exchange(self, own: Optimizer | None) -> bool:
        """Give `own` its mean gradients, and step the others on theirs. Return whether anybody steps."""
        pieces = [
            _counted(parameter, parameter.grad if optimiser is own else None)
            for optimiser in self._optimisers
            for parameter in parameters_of(optimiser)
        ]
        pieces.append(torch.tensor([float(own is not None)]))
        *sums, stepping = torch.split(self._processes.total(torch.cat(pieces)), [*map(len, pieces)])
        for optimiser in self._optimisers:
            means = {parameter: _mean(parameter, sums.pop(0)) for parameter in parameters_of(optimiser)}
            if optimiser is own:
                own_means = means
            elif any(mean is not None for mean in means.values()):
                self._follow(optimiser, means)
        if own:
            _set_gradients(own_means)
        return bool(stepping)

    def _follow(self, optimiser: Optimizer, means: dict[Tensor, Tensor | None]) -> None:
        """This process's own gradients stay, since its step with them may be yet to come."""
        waiting = {parameter: parameter.grad for parameter in means}
        _set_gradients(means)
        self._is_following = True
        optimiser.step()
        self._is_following = False
        _set_gradients(waiting)


def _counted(parameter: Tensor, gradient: Tensor | None) -> Tensor:
    """The gradient, and then a 1 if there is one. Every process must send the same type of number."""
    if gradient is None:
        return torch.zeros(parameter.numel() + 1)
    return torch.cat([gradient.flatten().float().cpu(), torch.ones(1)])


def _mean(parameter: Tensor, summed: Tensor) -> Tensor | None:
    return (summed[:-1] / summed[-1]).view_as(parameter).to(parameter) if summed[-1] else None


def _set_gradients(gradients: dict[Tensor, Tensor | None]) -> None:
    for parameter, gradient in gradients.items():
        parameter.grad = gradient
