"""Free processors over future time, as a step function: `free` holds from each step's `time` to the next."""

from typing import Any

from schedlab.envs.arrays import record
from schedlab.envs.engine.jit import rule

STEP = record(time="i8", free="i8")


@rule
def earliest_start(steps: Any, count: int, width: int, duration: int) -> int:
    """The last step frees the whole machine, so every job fits somewhere."""
    start: int = steps[0].time
    for index in range(count):
        if steps[index].time >= start + duration:
            break
        if steps[index].free < width:
            start = steps[index + 1].time
    return start


@rule
def add_free(steps: Any, count: int, start: int, end: int, change: int) -> int:
    """Change the free processors from `start` to `end`, and return the new count of steps."""
    start = max(start, steps[0].time)
    if start >= end:
        return count
    first, count = _split(steps, count, start)
    last, count = _split(steps, count, end)
    for index in range(first, last):
        steps[index].free += change
    return _merge(steps, _merge(steps, count, last), first)


@rule
def forget_before(steps: Any, count: int, time: int) -> int:
    past = _step_at(steps, count, time)
    if past > 0:
        for index in range(count - past):
            steps[index] = steps[index + past]
    steps[0].time = time
    return count - past


@rule
def _step_at(steps: Any, count: int, time: int) -> int:
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        if steps[middle].time <= time:
            low = middle
        else:
            high = middle
    return low


@rule
def _split(steps: Any, count: int, time: int) -> tuple[int, int]:
    at = _step_at(steps, count, time)
    if steps[at].time == time:
        return at, count
    for index in range(count, at, -1):
        steps[index] = steps[index - 1]
    steps[at + 1].time = time
    return at + 1, count + 1


@rule
def _merge(steps: Any, count: int, at: int) -> int:
    if at == 0 or steps[at].free != steps[at - 1].free:
        return count
    for index in range(at, count - 1):
        steps[index] = steps[index + 1]
    return count - 1
