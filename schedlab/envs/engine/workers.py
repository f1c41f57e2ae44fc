"""Threads that share a short piece of work again and again, without sleeping or taking the GIL between.

Waking a thread costs about as much as stepping a hundred environments. So while rounds come in quick
succession, helpers stay inside the kernel and watch a counter. Work goes to whoever claims it first, so
a helper that is late or asleep holds nobody up.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache

import numpy as np

from schedlab.envs.arrays import Table
from schedlab.envs.engine import atomic
from schedlab.envs.engine.failures import short_compile_errors
from schedlab.envs.engine.jit import Body, Data, compile_cached, rule
from schedlab.envs.engine.threads import helper_thread

SLICES_PER_THREAD = 4
# If the caller comes back sooner than this, helpers look for its next round this often: about as long.
QUICK_RETURN_S, LOOKS = 3e-4, 500_000
# Rows of the board, each with a counter on cache lines of its own. A slice's holds its last claimed phase.
OPENED, SLICES_DONE, FIRST_SLICE = 0, 1, 2
_COUNTERS_APART = 16


class WorkerPool:
    """A round runs `first` for every environment, then `between(arguments)` once, then `second`."""

    def __init__(
        self,
        phases: tuple[Body, Callable[[Data], None], Body],
        envs: int,
        threads: int,
        batch: Data,
        arguments: Data,
    ) -> None:
        self._kernel, self._threads, self._work = _kernel(*phases), threads, (envs, batch, arguments)
        slices = SLICES_PER_THREAD * threads
        self._board = np.zeros((FIRST_SLICE + slices, _COUNTERS_APART), np.int64)
        self._helpers: dict[tuple[int, int], Future[None]] = {}
        self._left_at: float | None = None
        self._failure: Exception | None = None

    def run(self) -> None:
        # The first round compiles, which helpers would only wait for.
        if self._left_at is not None:
            self._call_helpers(LOOKS if time.perf_counter() - self._left_at < QUICK_RETURN_S else 0)
        self._take_part(0, 0)
        if self._failure:
            with short_compile_errors():
                raise self._failure
        self._left_at = time.perf_counter()

    def _call_helpers(self, looks: int) -> None:
        for number in range(1, self._threads):
            key = number, os.getpid()
            if key not in self._helpers or self._helpers[key].done():
                self._helpers[key] = helper_thread(*key).submit(self._take_part, number, looks)

    def _take_part(self, number: int, looks: int) -> None:
        try:
            if not self._failure:
                self._kernel(number, looks, self._board, *self._work)
        except Exception as error:
            self._failure = error
            self._board[SLICES_DONE, 0] = 2**62  # So that nobody waits for the slice that failed.


@cache
def _kernel(first: Body, between: Callable[[Data], None], second: Body) -> Callable[..., None]:
    @rule
    def take_slices(phase: int, number: int, board: Table, envs: int, batch: Data, arguments: Data) -> None:
        """A thread's own slices first, whose state is in its cache, then the others' from the far end."""
        slices, own = len(board) - FIRST_SLICE, number * SLICES_PER_THREAD
        for turn in range(slices):
            index = own + turn if turn < SLICES_PER_THREAD else (own + SLICES_PER_THREAD - 1 - turn) % slices
            if atomic.raise_to(board[FIRST_SLICE + index], phase) < phase:
                for env in range(max(0, envs * index // slices), envs * (index + 1) // slices):
                    if phase % 2:
                        first(env, batch, arguments)
                    else:
                        second(env, batch, arguments)
                atomic.add(board[SLICES_DONE], 1)

    def step_batch(number: int, looks: int, board: Table, envs: int, batch: Data, arguments: Data) -> None:
        """Number 0 opens a round's two phases in turn. The others join whichever is open."""
        phase = 0
        while True:
            if number == 0:
                phase = atomic.add(board[OPENED], 1) + 1
            elif _changes(board[OPENED], phase, LOOKS if phase % 2 else looks):
                phase = atomic.read(board[OPENED])
            else:
                return
            take_slices(phase, number, board, envs, batch, arguments)
            if number == 0:
                while atomic.read(board[SLICES_DONE]) < phase * (len(board) - FIRST_SLICE):
                    pass
                if phase % 2 == 0:
                    return
                between(arguments)

    return compile_cached(step_batch)


@rule
def _changes(counter: Table, value: int, looks: int) -> bool:
    while atomic.read(counter) == value and looks > 0:
        looks -= 1
    return bool(atomic.read(counter) != value)
