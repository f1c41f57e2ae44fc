"""What `explain --job` asks of a world. A rule set keeps its `NARRATOR` in a `narrator.py` of its own."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.envs.kinds import STOP
from schedlab.envs.parts import part_of
from schedlab.envs.world import OwnState, World

NO_JOB = -1
BEHIND_TWINS = (
    "It arrived in a very deep queue with identical jobs, and may have been offered only once those before "
    "it had been served. Decisions until then aren't counted here."
)


class Spell(NamedTuple):
    """A part of a wait, with its `cause` as a clause that can follow "for three hours"."""

    seconds: float
    cause: str


class Narrator:
    """A job is its row in the episode's finished `schedule`. `state` is one environment's, at a decision."""

    def __init__(self, world: World, schedule: pd.DataFrame) -> None:
        self.world, self.schedule = world, schedule

    def jobs_offered(self, state: OwnState) -> np.ndarray | None:
        """Where the decision is whom to serve: the job that each candidate but Stop serves, or `NO_JOB`."""
        return None

    def job_placed(self, state: OwnState) -> int:
        """Where the decision is where a job goes."""
        return NO_JOB

    def place(self, state: OwnState, candidate: int) -> str:
        """What a candidate of such a decision is called."""
        return f"candidate {candidate}"

    def holder(self, state: OwnState, job: int) -> int:
        """The job whose reservation alone keeps this one from being a candidate."""
        return NO_JOB

    def spells(self, job: int, passed_over: Collection[float]) -> list[Spell]:
        """What its wait was spent on, given the times at which the policy stopped though it was on offer."""
        return []

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        """Sentences on what the rules did, given the times at which the policy took it."""
        return []


def follows_its_like(schedule: pd.DataFrame, job: int, *columns: str) -> bool:
    """Whether an earlier job arrived with it, and is equal to it in those columns."""
    return bool(schedule[["submit", *columns]].iloc[: job + 1].duplicated().iloc[-1])


def narrator_of(world: World, schedule: pd.DataFrame) -> Narrator | None:
    module = part_of(type(world), "narrator")
    return module.NARRATOR(world, schedule) if module else None


def candidates_of(state: OwnState) -> np.ndarray:
    """Their ids, without Stop."""
    legal = state.legal[: state.turn.choices]
    return np.asarray(legal[legal != STOP], np.int64)
