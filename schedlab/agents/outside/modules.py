"""A torch module as a policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.hardware import torch_threads
from schedlab.agents.outside.policy import OutsidePolicy
from schedlab.envs.padding import Padded
from schedlab.errors import SchedlabError

HINT = "A module takes a dict of tensors for B decisions, and gives scores [B, slots] or actions [B]."


def from_module(module: nn.Module, name: str) -> OutsidePolicy:
    """One whose `forward` takes `candidates, context, owner` is a network, as `--network` has them."""
    is_network = len(signature(module.forward).parameters) == 3
    device = next((each.device for each in module.parameters()), "cpu")

    def act(padded: Padded, which: np.ndarray) -> np.ndarray:
        seen = {key: torch.from_numpy(array).to(device) for key, array in padded.items()}
        mask = seen["mask"].bool()
        if is_network:
            scores = module(seen["candidates"][mask], seen["context"], mask.nonzero()[:, 0]).reshape(-1)
            return _best(scores.new_zeros(mask.shape).masked_scatter(mask, scores), mask, name)
        given = module(seen)
        if given.is_floating_point() and given.numel() == mask.numel():
            return _best(given.reshape(mask.shape), mask, name)
        return np.asarray(given.cpu())

    @contextmanager
    def evaluating() -> Iterator[None]:
        modes = {each: each.training for each in module.modules()}
        module.eval()
        try:
            with torch.no_grad(), torch_threads(1):
                yield
        finally:
            for each, was_training in modes.items():
                each.training = was_training

    space = getattr(module, "observation_space", None)
    return OutsidePolicy(name, lambda envs: act, space, hint=HINT, setting=evaluating)


def _best(scores: Tensor, mask: Tensor, name: str) -> np.ndarray:
    if scores[mask].isnan().any():
        raise SchedlabError(f"{name} gave a score of NaN, so its weights are of no use.")
    return np.asarray(scores.masked_fill(~mask, -torch.inf).argmax(1).cpu())
