"""Which pod a decision places, or which pods it orders."""

import numpy as np

from schedlab.envs.narrator import NO_JOB, candidates_of
from schedlab.envs.pods.composed.state import NODE_SHIFT
from schedlab.envs.pods.narrator import PodsNarrator
from schedlab.envs.world import OwnState


class ComposedNarrator(PodsNarrator):
    def jobs_offered(self, state: OwnState) -> np.ndarray | None:
        return candidates_of(state) if self._kind(state) == "pod" else None

    def job_placed(self, state: OwnState) -> int:
        return int(state.cluster.pod) if self._kind(state) == "node" else NO_JOB

    def place(self, state: OwnState, candidate: int) -> str:
        return str(self.schedule.node.cat.categories[candidate >> NODE_SHIFT])

    def _kind(self, state: OwnState) -> str:
        return self.world.rules.kinds[int(state.turn.kind)].name


NARRATOR = ComposedNarrator
