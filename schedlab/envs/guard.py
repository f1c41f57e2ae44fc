"""What the worlds' guards against starvation have in common."""

import math

from msgspec import Meta

from schedlab.settings import about

# A guard that is off lasts this many ticks, to which a time can still be added.
OFF = 2**61
MOST_HOURS = 1e6
# A guard stops once its jobs hold this share of the cluster. Else an overload would make every job overdue in
# turn, and every policy first come, first served.
GUARD_SHARE = 0.5


def about_guard(default: str = "") -> Meta:
    """For the `Annotated` of a world's `guard_hours`."""
    text = "a job that has waited this long in all goes first, whatever the policy; 0 is off"
    return about(f"{text} (default: {default})" if default else text, ge=0, le=MOST_HOURS)


def guard_ticks(hours: float, per_second: int) -> int:
    return math.ceil(hours * 3600 * per_second) or OFF
