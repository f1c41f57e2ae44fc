"""The process's global state while it trains."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from schedlab.agents.network import torch_threads
from schedlab.train.learner import Task


@contextmanager
def torch_set_up(task: Task) -> Iterator[None]:
    """The seed is global in torch, so the caller's is put back."""
    with torch.random.fork_rng(devices=[]), torch_threads(task.threads):
        torch.manual_seed(task.seed)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise MemoryError("on the GPU") from error
