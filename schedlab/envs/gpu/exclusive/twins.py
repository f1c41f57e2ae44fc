"""In a very deep queue, twins wait unlisted behind the first of them, so that a job array costs as one job.

Twins arrived together, ask for the same, have the same tenant and work, and have been given nothing yet.
Jobs of unknown duration have none: an oracle tells them apart, and nobody else may.
"""

import numpy as np

from schedlab.envs.arrays import Record, Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.state import State

# Only among so many that arrive at once.
DEEP = 1000


def has_a_burst(entries: Table) -> bool:
    """One that may hold twins."""
    moments, counts = np.unique(entries["submit"], return_counts=True)
    return bool(entries["known"][np.isin(entries["submit"], moments[counts >= DEEP])].any())


@rule
def goes_behind_a_twin(state: State, index: int) -> bool:
    """Link a job that has just arrived, if it has one."""
    cluster, job = state.cluster, state.jobs[index]
    job.last_twin = index
    if index == 0 or state.jobs[index - 1].submit != job.submit:
        cluster.burst = index
    # An observer's episode has no length, so it never has a burst.
    last = cluster.burst + state.config.deep - 1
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
