"""Whose grants a decision offers."""

import numpy as np

from schedlab.envs.gpu.exclusive.grants import JOB_SHIFT, TAKEN_BACK, TYPE_SHIFT, WHOLE
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.narrator import NO_JOB, Narrator, candidates_of


class ExclusiveNarrator(Narrator):
    def jobs_offered(self, state: State) -> np.ndarray:
        """A grant that suspends its job serves nobody."""
        ids = candidates_of(state)
        jobs, types = ids >> JOB_SHIFT, (ids % (1 << JOB_SHIFT)) >> TYPE_SHIFT
        suspends = (ids & (WHOLE | TAKEN_BACK) == WHOLE) & (types == state.jobs["type"][jobs])
        return np.where(suspends, NO_JOB, jobs)


NARRATOR = ExclusiveNarrator
