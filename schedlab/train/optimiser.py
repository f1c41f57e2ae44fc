"""Pieces that learners share: Adam, its state as plain tensors, annealing, and weight averaging."""

from collections.abc import Iterable, Mapping
from inspect import unwrap

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

MAX_GRADIENT_NORM = 0.5


class Adam(torch.optim.Adam):
    """torch's, less its wrappers for `torch.compile`, whose import takes as long as that of torch itself."""

    add_param_group = unwrap(Optimizer.add_param_group)
    zero_grad = unwrap(Optimizer.zero_grad)
    step = torch.no_grad()(unwrap(torch.optim.Adam.step))


def parameters_of(optimiser: Optimizer) -> list[Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]


def state_of(optimisers: Mapping[str, Optimizer]) -> dict[str, Tensor]:
    """Each parameter that they optimise, and its moments, unless those are more than tensors."""
    state = {}
    for name, optimiser in optimisers.items():
        for index, parameter in enumerate(parameters_of(optimiser)):
            state[f"{name}.{index}.value"] = parameter.detach()
            if all(map(torch.is_tensor, (moments := optimiser.state[parameter]).values())):
                state |= {f"{name}.{index}.{key}": value for key, value in moments.items()}
    return state


@torch.no_grad()
def restore(optimisers: Mapping[str, Optimizer], state: Mapping[str, Tensor]) -> None:
    for name, optimiser in optimisers.items():
        for index, parameter in enumerate(parameters_of(optimiser)):
            prefix = f"{name}.{index}."
            own = {key.removeprefix(prefix): each for key, each in state.items() if key.startswith(prefix)}
            parameter.copy_(own.pop("value", parameter))
            optimiser.state[parameter] = {key: each.to(parameter.device) for key, each in own.items()}


def clipped_step(optimiser: Optimizer, *networks: nn.Module) -> None:
    for network in networks:
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    optimiser.step()


def descend(optimiser: Optimizer, loss: Tensor, *clipped: nn.Module) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    clipped_step(optimiser, *clipped)


def anneal(optimiser: Optimizer, learning_rate: float, progress: float) -> None:
    optimiser.param_groups[0]["lr"] = annealed(learning_rate, progress)


def annealed(learning_rate: float, progress: float) -> float:
    """The step size falls to a tenth over a run."""
    return learning_rate * (1 - 0.9 * progress)


@torch.no_grad()
def average_into(averages: Iterable[Tensor], latest: Iterable[Tensor], iteration: int, share: float) -> None:
    """A running mean over about the last `share` of all iterations so far, which evens out their noise."""
    for average, value in zip(averages, latest, strict=True):
        average.lerp_(value.to(average.device), 1 / (1 + share * iteration))


def average_network(average: nn.Module, latest: nn.Module, iteration: int, share: float) -> None:
    """Buffers are copied, since a user's network may keep statistics in them."""
    average_into(average.parameters(), latest.parameters(), iteration, share)
    for kept, newest in zip(average.buffers(), latest.buffers(), strict=True):
        kept.copy_(newest)
