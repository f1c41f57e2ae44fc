"""Kernels that give each environment a thread."""

import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import FunctionType
from unittest.mock import patch

import numpy as np
from numba import config, cuda
from numba.core.event import trigger_event
from numba.core.target_extension import jit_registry, target_registry
from numba.cuda.cudadrv import nvvm

from schedlab.envs.arrays import Table
from schedlab.envs.engine.cuda.memory import mapped
from schedlab.envs.engine.failures import short_compile_errors
from schedlab.envs.engine.fingerprint import fingerprint
from schedlab.envs.engine.jit import Body, Data, cache_if_possible
from schedlab.errors import SchedlabError

# A block is one warp, so that a few environments spread over all multiprocessors.
WARP = 32
body: Body
_SIGNATURE = re.compile(r"^define .*\)", re.MULTILINE)


def _kernel(unfinished: Table, batch: Data, arguments: Data) -> None:
    """A rule that raises ends its thread without a word, which `unfinished` gives away."""
    env = cuda.grid(1)
    if env < len(unfinished):
        unfinished[env] += 1
        body(env, batch, arguments)  # noqa: F821
        unfinished[env] -= 1


def kernel_source(work: Body) -> Callable[..., None]:
    """The body is a global, since a closure would make the disk cache's key differ between processes."""
    kernel = FunctionType(_kernel.__code__, {"__name__": __name__, "cuda": cuda, "body": work})
    kernel.__qualname__ = f"{work.__name__}_{fingerprint(work)}"
    return kernel


@cache
def _compiled(work: Body) -> Data:
    if config.ENABLE_CUDASIM:
        return cuda.jit(kernel_source(work))
    # The link-time optimiser would fuse the multiplications and additions that are kept apart below.
    kernel = cuda.jit(lto=False)(kernel_source(work))
    cache_if_possible(kernel)
    return kernel


def _compiled_small(compile_ir: Callable[..., bytes], modules: str | list[str], **options: object) -> bytes:
    """Optimised for size, rollouts fit in a thread's registers. For speed, they spill to memory."""
    if "g" not in options:  # Code for a debugger mustn't be optimised.
        texts = [modules] if isinstance(modules, str) else modules
        modules = [_SIGNATURE.sub(r"\g<0> optsize", text) for text in texts]
    return compile_ir(modules, **options)


@contextmanager
def compiler_set_up() -> Iterator[None]:
    """Settings that Numba has no option for.

    A fused multiply-add would round otherwise than the CPU does. And CUDA refuses to check a rule's indices,
    and has its own compiler.
    """

    def unchecked(pipeline_class: object = None, **options: object) -> object:
        return cuda.jit(**options | {"boundscheck": False})

    with (
        patch.object(nvvm, "compile_ir", partial(_compiled_small, nvvm.compile_ir, fma=False)),
        patch.dict(jit_registry, {target_registry["cuda"]: unchecked}),
    ):
        yield


def launch(work: Body, unfinished: Table, batch: Data, arguments: Data) -> None:
    """It returns at once."""
    kernel, blocks = _compiled(work), math.ceil(len(unfinished) / WARP)
    if config.ENABLE_CUDASIM:
        kernel[len(unfinished), 1](unfinished, _simulated(batch), _simulated(arguments))
        return
    # The event stops a training run's clock, in case the kernel has yet to be compiled.
    with compiler_set_up(), short_compile_errors(), trigger_event("numba:compile"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")
        try:
            kernel[blocks, WARP](unfinished, batch, arguments)
        except KeyError as error:
            if not isinstance(lacking := error.args[0], np.ufunc):
                raise
            raise SchedlabError(
                f"the GPU has no np.{lacking.__name__}. Use `math` instead, or --device cpu."
            ) from error


def _simulated(value: Data) -> Data:
    """Numba's CUDA simulator unwraps only the arrays that lie outside tuples."""
    return mapped(lambda each: each._ary if hasattr(each, "copy_to_host") else each, value)
