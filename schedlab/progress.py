"""Saying what is going on, whenever that takes a while."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Timer
from typing import TypeVar

T = TypeVar("T")

PATIENCE_S = 2.0
log = logging.getLogger("schedlab")


@contextmanager
def doing(activity: str, since: float | None = None) -> Iterator[None]:
    """Log the `activity`, such as "Reading kth.swf", once it has taken `PATIENCE_S`.

    That is counted from now, or `since` an earlier `time.monotonic()`.
    """
    timer = Timer(PATIENCE_S - (time.monotonic() - since if since else 0), log.info, ("%s…", activity))
    timer.daemon = True  # An error can leave `each_of` unfinished, and Python would wait for this at exit.
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def each_of(items: Collection[T], activity: str) -> Iterator[T]:
    """The items. Every `PATIENCE_S`, it logs the `activity`, such as "Playing {}", with the one in hand."""
    said = time.monotonic()
    for number, item in enumerate(items, 1):
        count = f" ({number} of {len(items)})" if len(items) > 1 else ""
        with doing(activity.replace("{}", str(item)) + count, said):
            yield item
        if time.monotonic() - said >= PATIENCE_S:
            said = time.monotonic()
