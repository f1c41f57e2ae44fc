"""Which pod a decision places, and where."""

from collections.abc import Collection

from schedlab.envs.narrator import Narrator
from schedlab.envs.pods.state import PLACE_BITS, State


class PodsNarrator(Narrator):
    def job_placed(self, state: State) -> int:
        return int(state.cluster.pod)

    def place(self, state: State, candidate: int) -> str:
        return str(self.schedule.node.cat.categories[candidate >> PLACE_BITS])

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        is_late = self.world.tail and self.world.delays(self.schedule)[job] > 0
        return ["While a pod is pending, the policy is asked only when it may be placed."] * bool(is_late)


NARRATOR = PodsNarrator
