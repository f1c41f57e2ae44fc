"""Which job a decision sends, and where to."""

from collections.abc import Collection

from schedlab.envs.federation.state import State
from schedlab.envs.narrator import Narrator


class FederationNarrator(Narrator):
    def job_placed(self, state: State) -> int:
        return int(state.broker.sent)

    def place(self, state: State, candidate: int) -> str:
        return str(self.schedule.cluster.cat.categories[candidate])

    def remarks(self, job: int, picked: Collection[float]) -> list[str]:
        has_waited = self.schedule.start.iloc[job] > self.schedule.submit.iloc[job]
        return ["It waited in its cluster's own queue, which the policy doesn't order."] * bool(has_waited)


NARRATOR = FederationNarrator
