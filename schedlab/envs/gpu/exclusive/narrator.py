"""Whose grants a decision offers."""

import numpy as np

from schedlab.envs.gpu.exclusive.grants import JOB_SHIFT
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.narrator import Narrator, candidates_of


class ExclusiveNarrator(Narrator):
    def jobs_offered(self, state: State) -> np.ndarray:
        return candidates_of(state) >> JOB_SHIFT


NARRATOR = ExclusiveNarrator
