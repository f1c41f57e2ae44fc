"""Whose stages a decision offers."""

import numpy as np

from schedlab.envs.dag.state import STAGE_TURN, State
from schedlab.envs.narrator import Narrator, candidates_of


class DagNarrator(Narrator):
    def jobs_offered(self, state: State) -> np.ndarray | None:
        is_of_stages = state.turn.kind == STAGE_TURN
        return state.stages["job"][candidates_of(state)].astype(np.int64) if is_of_stages else None


NARRATOR = DagNarrator
