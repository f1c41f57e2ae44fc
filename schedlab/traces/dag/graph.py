"""A job's graph from stages that name their parents, checked the same way for every format."""

import heapq
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag.model import (
    MAX_DURATION,
    MAX_JOB_STAGES,
    MAX_SUBMIT,
    MAX_TASKS,
    Dag,
    Stage,
    Waves,
)

SHOWN_OF_CYCLE = 12


class Draft(NamedTuple):
    """A stage as its file gives it. Durations are milliseconds."""

    name: str
    tasks: int
    parents: Sequence[str]
    recorded: np.ndarray | None = None
    profile: Mapping[int, Waves] | None = None
    declared: int | None = None


class BrokenJob(SchedlabError):
    """A reader of a log that is known to be damaged may catch this, and count the job under `reason`."""

    def __init__(self, source: str, job: str, reason: str, detail: str, mend: str) -> None:
        self.reason, self.example = reason, f"job {shown(job)}: {detail}"
        super().__init__(f"{source}, {self.example}. {mend}.")


def shown(name: str) -> str:
    """A name from a file, fit for a message of one line."""
    return repr(name if len(name) <= 80 else name[:77] + "...")


def case(job: str, stage: str) -> str:
    """An example for the caveats."""
    return f"job {shown(job)}, stage {shown(stage)}"


def assemble(name: str, drafts: Sequence[Draft], source: str, submit: int | None = None) -> Dag:
    """Repeated edges are merged, and a stage moves only as far as it must to follow its parents."""
    if fault := _size_fault(drafts, submit) or _name_fault(drafts):
        raise BrokenJob(source, name, *fault)
    places = {draft.name: place for place, draft in enumerate(drafts)}
    parents = [{places[parent] for parent in draft.parents} for draft in drafts]
    try:
        order = _parents_first(parents)
    except CycleError as error:
        path = [shown(drafts[place].name) for place in error.args[1]]
        if len(path) > SHOWN_OF_CYCLE:
            path[SHOWN_OF_CYCLE - 2 : -1] = ["..."]
        detail = f"its stages form a cycle, {' -> '.join(path)}"
        raise BrokenJob(source, name, "a cycle", detail, "Remove one of these dependencies") from None
    moved = {old: new for new, old in enumerate(order)}
    stages = []
    for old in order:
        draft, above = drafts[old], tuple(sorted(moved[parent] for parent in parents[old]))
        stages.append(Stage(draft.name, draft.tasks, above, draft.recorded, draft.profile, draft.declared))
    return Dag(name, stages, submit)


def _size_fault(drafts: Sequence[Draft], submit: int | None) -> tuple[str, str, str] | None:
    if not drafts:
        return "no stages", "it has no stages", "Remove it"
    limit = "past a limit"
    if len(drafts) > MAX_JOB_STAGES:
        return limit, f"it has {len(drafts):,} stages", f"The limit is {MAX_JOB_STAGES:,}"
    if submit is not None and not 0 <= submit <= MAX_SUBMIT:
        return limit, f"it arrives at {submit / 1000:g} s", "Submit times run from 0 to under 1e11 s"
    for draft in drafts:
        if not 1 <= draft.tasks <= MAX_TASKS:
            detail = f"stage {shown(draft.name)} has {draft.tasks:,} tasks"
            return limit, detail, f"A stage has 1 to {MAX_TASKS:,}"
        if draft.recorded is not None and (longest := draft.recorded.max()) > MAX_DURATION:
            detail = f"a task of stage {shown(draft.name)} lasts {longest / 1000:g} s"
            return limit, detail, f"The limit is {MAX_DURATION // 1000:,} s"
    return None


def _name_fault(drafts: Sequence[Draft]) -> tuple[str, str, str] | None:
    names = set()
    for draft in drafts:
        if draft.name in names:
            return "a repeated stage", f"stage {shown(draft.name)} is given twice", "Rename or remove one"
        names.add(draft.name)
    for draft in drafts:
        for parent in draft.parents:
            if parent not in names:
                detail = f"stage {shown(draft.name)} has the parent {shown(parent)}, which is missing"
                return "a missing parent", detail, "Add that stage, or remove the dependency"
    return None


def _parents_first(parents: Sequence[set[int]]) -> Sequence[int]:
    if all(parent < place for place, own in enumerate(parents) for parent in own):
        return range(len(parents))
    sorter = TopologicalSorter(dict(enumerate(parents)))
    sorter.prepare()
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for place in sorter.get_ready():
            heapq.heappush(ready, place)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
