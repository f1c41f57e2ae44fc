"""What the driver says, in a line."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba import config, cuda
from numba.cuda.cudadrv import driver, nvrtc

from schedlab.envs.engine.failures import gist
from schedlab.errors import SchedlabError

OUT_OF_MEMORY = 2  # The driver's code.
# Their errors have no common base, and which of them are public varies by release.
DRIVER_PACKAGES = ("cuda.", "numba.cuda.cudadrv.")


def why_too_old() -> str | None:
    """Numba calls such a GPU available, and fails at its first kernel."""
    if config.ENABLE_CUDASIM:
        return None
    if (has := driver.get_version()[0]) < (needs := cuda.runtime.get_version()[0]):
        return f"needs a driver for CUDA {needs}, and this one is for CUDA {has}"
    if (has := cuda.gpus[0].compute_capability) < (needs := min(nvrtc.get_supported_ccs())):
        return "needs a GPU of compute capability {}.{}, and this one has {}.{}".format(*needs, *has)
    return None


def open_gpu(process: int | None = None) -> None:
    """The processes of one machine take its GPUs in turn. A GPU that others hold or have filled refuses."""
    try:
        if process is not None:
            cuda.select_device(process % len(cuda.gpus))
        cuda.current_context()
    except Exception as error:
        raise SchedlabError(
            f"the GPU is busy or out of order ({gist(error)}). See what nvidia-smi says, or use --device cpu."
        ) from error


@contextmanager
def short_driver_errors() -> Iterator[None]:
    """A kernel's fault comes up in the next copy."""
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(DRIVER_PACKAGES):
            raise
        if getattr(error, "code", None) == OUT_OF_MEMORY or "CUDA_ERROR_OUT_OF_MEMORY" in str(error):
            raise MemoryError("on the GPU") from error
        raise SchedlabError(f"the GPU stopped ({gist(error)}). Run it with --device cpu.") from error
