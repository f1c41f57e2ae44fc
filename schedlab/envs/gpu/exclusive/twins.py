"""In a very deep queue, twins wait unlisted behind the first of them, so that a job array costs as one job.

Twins arrived together, ask for the same, have the same tenant and work, and have been given nothing yet.
Jobs of unknown duration have none: an oracle tells them apart, and nobody else may.
"""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.state import State

# Only in a workload where so many arrive at once, and only while so many are there.
DEEP = 1000


@rule
def goes_behind_a_twin(state: State, index: int) -> bool:
    """Link a job that has just arrived, if it has one."""
    cluster, job = state.cluster, state.jobs[index]
    job.last_twin = index
    # The queue counts with all that arrive now. An observer's episode has no length, so it is never deep.
    last = index + max(state.config.deep - cluster.active, 0)
    if not (job.known and last < state.turn.length and state.jobs[last].submit == job.submit):
        return False
    for place in range(cluster.eligible - 1, -1, -1):
        first = state.jobs[state.eligible[place]]
        if first.submit != job.submit:
            break
        if _looks(first) == _looks(job):
            state.jobs[first.last_twin].next_twin = index
            first.last_twin = index
            return True
    return False


@rule
def _looks(job: Record) -> tuple[float, ...]:
    return job.work, job.profile, job.tenant, job.asked, job.known
