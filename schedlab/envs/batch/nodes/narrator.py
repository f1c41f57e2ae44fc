"""Why a job waited on nodes."""

from schedlab.envs.batch.narrator import PoolNarrator
from schedlab.envs.narrator import NO_JOB


class NodesNarrator(PoolNarrator):
    held_back = (
        "enough processors were free, but a reservation or a limit held it, "
        "or its nodes lacked cores, memory or GPUs"
    )

    def holder(self, state: object, job: int) -> int:
        """Several jobs may have reserved nodes at once."""
        return NO_JOB


NARRATOR = NodesNarrator
