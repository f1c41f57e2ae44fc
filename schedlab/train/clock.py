"""The time that a run has spent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.event import Listener, install_listener


class Clock(Listener):  # type: ignore[misc]
    """Wall-clock seconds without compilation, so that the first run on a machine gets as far as the next."""

    def __init__(self) -> None:
        self._banked, self._since = 0.0, 0.0
        # It stands still while this is above 0. Compilations nest.
        self._holds = 1

    @property
    def seconds(self) -> float:
        return self._banked + (0.0 if self._holds else time.perf_counter() - self._since)

    def set(self, seconds: float) -> None:
        self._banked, self._since = seconds, time.perf_counter()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._hold(-1)
        try:
            with install_listener("numba:compile", self):
                yield
        finally:
            self._hold(+1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._hold(+1)
        try:
            yield
        finally:
            self._hold(-1)

    def on_start(self, event: object) -> None:
        self._hold(+1)

    def on_end(self, event: object) -> None:
        self._hold(-1)

    def _hold(self, change: int) -> None:
        self.set(self.seconds)
        self._holds += change
