"""Running a kernel over slices of the batch, on ordinary threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import chain

from numba.core.errors import NumbaError

from schedlab.envs.engine.jit import compile_failure


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helper(number: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process as well, because threads don't survive a fork."""
    return ThreadPoolExecutor(1, thread_name_prefix=f"schedlab-{number}")


def run_together(work: Callable[[int], None], threads: int) -> None:
    """Run `work(number)` on each thread. A number keeps its thread, and so its core's cache."""
    helpers = [_helper(number, os.getpid()).submit(work, number) for number in range(1, threads)]
    try:
        work(0)
        for helper in helpers:
            helper.result()
    except NumbaError as error:
        raise compile_failure(error) from error
    finally:
        wait(helpers)


def run_sliced(work_on: Callable[[int, int], None], envs: int, threads: int, slices: int) -> None:
    """Threads take the next slice as they become free, which evens out episodes of unequal cost."""
    slices = max(1, min(slices, envs))
    threads = min(threads, slices)
    remaining = iter(range(threads, slices))

    def work(number: int) -> None:
        for index in chain([number], remaining):
            work_on(envs * index // slices, envs * (index + 1) // slices)

    run_together(work, threads)
