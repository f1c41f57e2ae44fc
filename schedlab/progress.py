"""Saying what is going on, whenever that takes a while."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

PATIENCE_S = 2.0
log = logging.getLogger("schedlab")


@contextmanager
def doing(activity: str) -> Iterator[None]:
    """Log the `activity`, such as "Reading kth.swf", once it has taken `PATIENCE_S`."""
    timer = Timer(PATIENCE_S, log.info, ("%s…", activity))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
