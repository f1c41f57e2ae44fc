"""Whose grants a decision offers."""

from collections.abc import Collection

import numpy as np

from schedlab.envs.gpu.exclusive.grants import JOB_SHIFT, TAKEN_BACK, TYPE_SHIFT, WHOLE
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.gpu.exclusive.world import ExclusiveWorld
from schedlab.envs.narrator import BEHIND_TWINS, NO_JOB, Narrator, candidates_of, follows_its_like


class ExclusiveNarrator(Narrator):
    world: ExclusiveWorld

    def jobs_offered(self, state: State) -> np.ndarray:
        """A grant that suspends its job serves nobody."""
        ids = candidates_of(state)
        jobs, types = ids >> JOB_SHIFT, (ids % (1 << JOB_SHIFT)) >> TYPE_SHIFT
        suspends = (ids & (WHOLE | TAKEN_BACK) == WHOLE) & (types == state.jobs["type"][jobs])
        return np.where(suspends, NO_JOB, jobs)

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        schedule = self.schedule
        is_deep = self.world.hides_twins((schedule.submit == schedule.submit.iloc[job]).sum())
        return [BEHIND_TWINS] if is_deep and follows_its_like(schedule, job, "tenant", "fastest_gpus") else []


NARRATOR = ExclusiveNarrator
