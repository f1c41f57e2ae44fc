"""Copies to and from the GPU, and how much fits there."""

from collections.abc import Callable

import numpy as np
import psutil
from numba import config, cuda

from schedlab.envs.engine.cuda.driver import open_gpu, short_driver_errors
from schedlab.envs.engine.jit import Data
from schedlab.envs.world import World
from schedlab.errors import SchedlabError

# So many threads fit on a multiprocessor when each takes the most registers there can be.
THREADS_PER_MULTIPROCESSOR = 256
MEMORY_SHARE = 0.5
# Numba's CUDA simulator runs each as a thread of plain Python.
SIMULATED_THREADS = 4


def mapped(function: Callable[[Data], Data], value: Data) -> Data:
    """The same nest of tuples, with the function's results for leaves."""
    if not isinstance(value, tuple):
        return function(value)
    items = [mapped(function, item) for item in value]
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)


def leaves(value: Data) -> list[Data]:
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, tuple) else [value]


@short_driver_errors()
def uploaded(value: Data) -> Data:
    """An array that appears twice is one array on the GPU too."""
    arrays = {id(leaf): leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray)}
    copies = {key: cuda.to_device(array) for key, array in arrays.items()}
    return mapped(lambda leaf: copies.get(id(leaf), leaf), value)


@short_driver_errors()
def download(on_gpu: Data, value: Data) -> None:
    """Back into the arrays that were `uploaded`."""
    for copy, array in zip(leaves(on_gpu), leaves(value), strict=True):
        if isinstance(array, np.ndarray) and array.flags.writeable:
            copy.copy_to_host(array)


def fitting_envs(world: World, length: int, more_bytes: int = 0, share: float = 1.0) -> int:
    """As many as the GPU runs at once, and as fit in a `share` of its memory with `more_bytes` for each."""
    one, two = (
        sum(getattr(leaf, "nbytes", 0) for leaf in leaves(world.allocate(envs, length))) for envs in (1, 2)
    )
    threads, room = capacity()
    envs = min(threads, int(share * MEMORY_SHARE * room / (two - one + more_bytes)) // 2 * 2)
    if envs < 2:
        raise SchedlabError(f"the GPU has no room for episodes of {length:,} jobs. Use --device cpu.")
    return envs


@short_driver_errors()
def capacity() -> tuple[int, int]:
    """Threads at once, and bytes. The host keeps a copy of the states, so its memory counts too."""
    host = psutil.virtual_memory().total
    if config.ENABLE_CUDASIM:
        return SIMULATED_THREADS, host
    open_gpu()
    multiprocessors = cuda.get_current_device().MULTIPROCESSOR_COUNT
    free = cuda.current_context().get_memory_info().free
    return multiprocessors * THREADS_PER_MULTIPROCESSOR, min(host, free)
