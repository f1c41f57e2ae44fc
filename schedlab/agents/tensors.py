"""The simulator's arrays as torch tensors."""

import numpy as np
import torch
from torch import Tensor

from schedlab.errors import SchedlabError


def as_tensor(resident: object) -> Tensor:
    """It shares the array's memory, on a GPU too."""
    if not hasattr(resident, "__cuda_array_interface__"):
        return torch.from_numpy(np.asarray(resident))
    if not torch.cuda.is_available():
        raise SchedlabError(
            f"this needs torch with CUDA, and {torch.__version__} has none. "
            "Install a build from pytorch.org/get-started, or use --device cpu."
        )
    return torch.as_tensor(resident)
