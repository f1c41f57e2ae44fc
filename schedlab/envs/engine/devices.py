"""Where worlds run: on CPU threads, or on a GPU."""

import os
import platform
from contextlib import AbstractContextManager, nullcontext, suppress
from ctypes import CDLL
from importlib.util import find_spec
from pkgutil import resolve_name

from schedlab.envs.engine.failures import gist
from schedlab.envs.engine.simulator import Simulator
from schedlab.errors import SchedlabError

AUTO, CPU, CUDA = "auto", "cpu", "cuda"


def why_no_gpu() -> str | None:
    if platform.system() != "Linux":
        return "needs Linux"
    if find_spec("numba_cuda") is None:
        return "needs the cuda extra: pip install 'schedlab[cuda]'"
    try:
        if not _has_gpu():
            return "found no NVIDIA GPU. It needs one, and a driver for CUDA 13: see what nvidia-smi says"
        from schedlab.envs.engine.cuda.driver import why_too_old

        return why_too_old()
    except Exception as error:  # NVIDIA's packages raise ImportError, RuntimeError and many of their own.
        return f"can't start CUDA ({gist(error)}). See what nvidia-smi and `pip check` say"


def _has_gpu() -> bool:
    """Importing Numba's CUDA takes a second, which a machine without a driver is spared."""
    if os.environ.get("NUMBA_ENABLE_CUDASIM") != "1":
        try:
            CDLL("libcuda.so.1")
        except OSError:
            return False
    from numba import cuda

    return bool(cuda.is_available())


def require(device: str) -> None:
    if device == CUDA and (reason := why_no_gpu()):
        raise SchedlabError(f"--device cuda {reason}. Or use --device cpu.")


def trying_gpu(wanted: str) -> AbstractContextManager[None]:
    """Under `auto`, the block just ends if the GPU is busy or full, or can't compile what the CPU can."""
    return suppress(SchedlabError, MemoryError) if wanted == AUTO else nullcontext()


def select_gpu(process: int) -> None:
    from schedlab.envs.engine.cuda.driver import open_gpu

    open_gpu(process)


def simulator_on(device: str, keeps_observations: bool = False) -> type[Simulator]:
    if device != CUDA:
        return Simulator
    name = "resident:ResidentSimulator" if keeps_observations else "simulator:CudaSimulator"
    kind: type[Simulator] = resolve_name(f"schedlab.envs.engine.cuda.{name}")
    return kind
