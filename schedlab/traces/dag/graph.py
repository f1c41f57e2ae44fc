"""A log of jobs that are graphs of stages. One without arrival times is a pool, from which episodes draw.

Times become whole milliseconds, and a task lasts at least one. Repeated edges are merged. A cycle, a missing
parent or two different stages of one name are an error that names the job. In Spark's logs and Alibaba's
table, which nobody mends by hand, they drop the job.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.cleaning import listed
from schedlab.traces.dag.model import (
    MAX_DURATION,
    MAX_JOB_STAGES,
    MAX_STAGES,
    MAX_SUBMIT,
    MAX_TASKS,
    Dag,
    DagLog,
    Stage,
    Waves,
)
from schedlab.traces.io.slips import STRAY, stray
from schedlab.traces.io.source import require_few

SHOWN_OF_CYCLE = 12
INSTANT = "a task under 1 ms lasts 1 ms"
TWICE = "a stage that is listed twice counts once"
MOST_NAMED = 10


def read_dags(path: PathLike, columns: str | None = None) -> DagLog:
    log: DagLog = registry.read(path, "dag", columns)
    return log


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


class Collector:
    def __init__(self, source: str) -> None:
        self.is_read_anew = False
        self.source = source
        self._jobs: dict[str, tuple[Dag, Mapping[str, str]]] = {}
        self._stages = 0
        self._dropped: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._notes: dict[str, list[str]] = {}
        self.unread: list[SchedlabError] = []
        """Why some of a folder's files can't be read. That is an error only if no job can."""

    def add(self, job: Dag, changes: Mapping[str, str] | None = None) -> None:
        """`changes` gives an example for each way in which the job was adjusted."""
        self._stages += len(job.stages)
        require_few(self._stages, MAX_STAGES, "stages", self.source)
        if job.name in self._jobs:
            raise SchedlabError(f"{self.source} has the job {shown(job.name)} twice. Remove one.")
        self._jobs[job.name] = job, changes or {}

    def drop(self, reason: str, example: str, count: int = 1) -> None:
        self._dropped[reason] += count
        self._examples.setdefault(reason, example)

    def note(self, what: str, file: str) -> None:
        self._notes.setdefault(what, []).append(file)

    def log(self, format: str) -> DagLog:
        """Jobs that arrive together, and those of a pool, keep the file's order."""
        if not self._jobs:
            if self.unread:
                raise self.unread[0]
            why = listed(self._dropped, self._examples) or "it holds none"
            raise SchedlabError(f"{self.source} has no usable job: {why}.")
        self._drop_strays()
        adjusted: Counter[str] = Counter()
        for _, changes in self._jobs.values():
            for reason, example in changes.items():
                adjusted[reason] += 1
                self._examples.setdefault(reason, example)
        jobs = sorted((job for job, _ in self._jobs.values()), key=lambda job: job.submit or 0)
        counts = dict(self._dropped), dict(adjusted)
        return DagLog(jobs, format, *counts, self._examples, self._sentences(), self.is_read_anew)

    def _drop_strays(self) -> None:
        submit = np.array([job.submit for job, _ in self._jobs.values()], float) / 1000
        for name in np.array(list(self._jobs), object)[stray(submit)]:
            del self._jobs[name]
            self.drop(STRAY, f"job {shown(name)}")
            self.is_read_anew = True

    def _sentences(self) -> list[str]:
        unread = [f"a file was left out: {error}" for error in self.unread[:MOST_NAMED]]
        if more := len(self.unread) - len(unread):
            unread.append(f"{more:,} more files could not be read, and were left out.")
        return unread + [
            f"{what}: {files[0]}{f' and {len(files) - 1:,} more' if files[1:] else ''}."
            for what, files in self._notes.items()
        ]
