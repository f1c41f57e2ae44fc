"""In a very deep queue, twins wait unlisted behind the first of them, so that a job array costs as one job.

Twins arrived together, look the same to policies, and have been promised nothing yet.
"""

from schedlab.envs.arrays import Table
from schedlab.envs.dag import frontier
from schedlab.envs.dag.state import NOBODY, State
from schedlab.envs.engine.jit import rule


@rule
def enter(state: State, index: int) -> None:
    """A job that has just arrived."""
    first = _first_twin(state, index) if _is_deep(state, index) else NOBODY
    state.twins[index].behind, state.twins[index].last = 0, index
    if first == NOBODY:
        _list(state, index, state.cluster.listed, state.cluster.listed)
    else:
        twins = state.twins[first]
        state.twins[twins.last].next = index
        twins.behind, twins.last = twins.behind + 1, index


@rule
def list_next(state: State, first: int) -> None:
    """That job is promised executors, so its next twin stands for the rest."""
    twins, job = state.twins[first], state.jobs[first]
    index, place, by_work = twins.next, state.cluster.listed, 0
    state.twins[index].behind, twins.behind = twins.behind - 1, 0
    state.jobs[index].rank, state.jobs[index].offer_due = job.rank + int(job.work > 0), job.offer_due
    while state.listed[place - 1] > index:
        place -= 1
    while state.by_work[by_work] != first:
        by_work += 1
    _list(state, index, place, by_work + 1)


@rule
def _is_deep(state: State, index: int) -> bool:
    """With all the jobs that arrive at this moment. An observer's episode has no length, so it never is."""
    last = index + max(state.config.deep - state.cluster.active, 0)
    return bool(last < state.turn.length and state.jobs[last].submit == state.jobs[index].submit)


@rule
def _first_twin(state: State, index: int) -> int:
    job, entries = state.jobs[index], state.tables.entries
    for place in range(state.cluster.listed - 1, -1, -1):
        other = state.jobs[state.listed[place]]
        if other.submit != job.submit:
            break
        if entries[other.entry].looks == entries[job.entry].looks:
            return int(state.listed[place])
    return NOBODY


@rule
def _list(state: State, index: int, by_arrival: int, by_work: int) -> None:
    cluster, turn, job = state.cluster, state.turn, state.jobs[index]
    _insert(state.listed, cluster.listed, by_arrival, index)
    _insert(state.by_work, cluster.listed, by_work, index)
    cluster.listed += 1
    turn.nodes += job.stages_left
    turn.edges += state.tables.entries[job.entry].edges
    turn.parts += 1
    for stage in range(job.first, job.last):
        if state.stages[stage].uncovered_parents == 0:
            frontier.add(state, stage)


@rule
def _insert(items: Table, count: int, place: int, item: int) -> None:
    for later in range(count, place, -1):
        items[later] = items[later - 1]
    items[place] = item
