"""Whose steps a decision offers, and whose worker it places."""

import numpy as np

from schedlab.envs.gpu.shared.state import GROW, STEP_BITS, STEP_TURN, State
from schedlab.envs.narrator import NO_JOB, Narrator, candidates_of


class SharedNarrator(Narrator):
    def jobs_offered(self, state: State) -> np.ndarray | None:
        """A step that takes workers away serves nobody."""
        if state.turn.kind != STEP_TURN:
            return None
        jobs, steps = np.divmod(candidates_of(state), 1 << STEP_BITS)
        return np.where(steps == GROW, jobs, NO_JOB)

    def job_placed(self, state: State) -> int:
        return NO_JOB if state.turn.kind == STEP_TURN else int(state.cluster.chosen)

    def place(self, state: State, candidate: int) -> str:
        return f"GPU {candidate}"


NARRATOR = SharedNarrator
