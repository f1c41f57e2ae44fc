"""Where torch runs: on how many threads, and on which device."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numba import config
from torch import Tensor

from schedlab.envs.engine.devices import CPU, CUDA
from schedlab.errors import SchedlabError


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """The number is global in torch, so the caller's is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def torch_device(device: str) -> torch.device:
    """Numba's CUDA simulator keeps its arrays on the CPU."""
    if device == CPU or config.ENABLE_CUDASIM:
        return torch.device(CPU)
    if not torch.cuda.is_available():
        raise SchedlabError(
            f"this needs torch with CUDA, and {torch.__version__} has none. "
            "Install a build from pytorch.org/get-started, or use --device cpu."
        )
    return torch.device(CUDA)


def as_tensor(resident: object) -> Tensor:
    """A simulator's array as a tensor that shares its memory, on a GPU too."""
    if isinstance(resident, Tensor):
        return resident
    if not hasattr(resident, "__cuda_array_interface__"):
        return torch.from_numpy(np.asarray(resident))
    torch_device(CUDA)
    return torch.as_tensor(resident)
