"""Which request a decision dispatches, and where to."""

from schedlab.envs.edge.state import DISPATCH_TURN, State
from schedlab.envs.narrator import NO_JOB, Narrator


class EdgeNarrator(Narrator):
    def job_placed(self, state: State) -> int:
        return int(state.cluster.next) if state.turn.kind == DISPATCH_TURN else NO_JOB

    def place(self, state: State, candidate: int) -> str:
        return str(self.schedule.node.cat.categories[candidate])


NARRATOR = EdgeNarrator
