"""Whose stages a decision offers."""

from collections.abc import Collection

import numpy as np

from schedlab.envs.dag.state import STAGE_TURN, State
from schedlab.envs.dag.world import DagWorld
from schedlab.envs.narrator import BEHIND_TWINS, Narrator, candidates_of, follows_its_like


class DagNarrator(Narrator):
    world: DagWorld

    def jobs_offered(self, state: State) -> np.ndarray | None:
        is_of_stages = state.turn.kind == STAGE_TURN
        return state.stages["job"][candidates_of(state)].astype(np.int64) if is_of_stages else None

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        schedule, submit = self.schedule, self.schedule.submit.iloc[job]
        is_deep = self.world.hides_twins(((schedule.submit <= submit) & (schedule.end >= submit)).sum())
        return [BEHIND_TWINS] if is_deep and follows_its_like(schedule, job, "stages", "tasks") else []


NARRATOR = DagNarrator
