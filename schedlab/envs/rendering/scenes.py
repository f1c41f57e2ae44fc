"""What a picture of an episode under way shows. A built-in rule set's is made by its `midway.py`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from schedlab.envs.parts import part_of
from schedlab.envs.world import OwnState, World

# A world of a user's own gets a lane for each of so many of its latest jobs.
LATEST_JOBS = 40
WAITS = -1


class Bars(NamedTuple):
    """Who held what, and when. Bars in one lane lie on top of each other."""

    start: ArrayLike
    end: ArrayLike
    lane: ArrayLike
    share: ArrayLike
    """Of its lane."""
    colour: ArrayLike
    """A number, or `WAITS`."""


class Scene(NamedTuple):
    """Times are seconds since the episode began. Those that are NaN or yet to come are never shown."""

    submit: np.ndarray
    start: np.ndarray
    end: np.ndarray
    bars: Bars
    lanes: int
    caption: str
    """What the lanes are."""
    names: Sequence[str] = ()
    """The lanes' own, where they are few."""
    coloured_by: str = "job"
    jobs: int | None = None
    """In the episode, if not its length."""
    arrivals_shown: int = 300
    """The time axis goes back over so many."""


def scene_of(world: World, state: OwnState) -> Scene:
    if midway := part_of(type(world), "midway"):
        scene: Scene = midway.scene(state, world)
        return scene
    jobs = np.zeros(0, [(name, float) for name in ("submit", "start", "end")])
    if not world.state_type:
        jobs = state.jobs[state.jobs["submit"] <= state.turn.elapsed]
    latest, lanes = jobs[-LATEST_JOBS:], np.arange(min(len(jobs), LATEST_JOBS))
    waits = Bars(latest["submit"], np.fmin(latest["start"], latest["end"]), lanes, 1, WAITS)
    runs = Bars(latest["start"], latest["end"], lanes, 1, len(jobs) - len(latest) + lanes)
    caption = "the latest jobs, which wait in grey"
    times = jobs["submit"], jobs["start"], jobs["end"]
    return Scene(*times, joined(waits, runs), LATEST_JOBS, caption, arrivals_shown=LATEST_JOBS)


def joined(*parts: Bars) -> Bars:
    """With an array in every field."""
    return Bars(*map(np.concatenate, zip(*(np.broadcast_arrays(*each) for each in parts), strict=True)))


def seconds(ticks: np.ndarray, per_second: float = 1, origin: int = 0) -> np.ndarray:
    """A negative time is one that hasn't come."""
    return np.where(ticks < 0, np.nan, (ticks - origin) / per_second)
