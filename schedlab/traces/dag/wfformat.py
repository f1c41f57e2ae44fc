"""WfCommons' WfFormat. A workflow is a job, and each of its tasks is a stage of one task.

Version 1.5 and the older layouts are read. A task lasts its `runtimeInSeconds` on one executor, whatever its
cores, and transfers of files take no time. Workflows have no arrival times, so they make a pool.
"""

import re
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag.graph import INSTANT, TWICE, Collector, Draft, assemble, case, shown
from schedlab.traces.dag.model import MAX_DURATION, Dag, DagLog
from schedlab.traces.io.decoding import decode, is_object
from schedlab.traces.io.source import Source, printable, read_text

FORMAT, ABOUT = "wfformat", "WfCommons workflows"
MANY_CORES = "a task of several cores takes one executor"

Seconds = Annotated[float, msgspec.Meta(ge=0, le=MAX_DURATION / 1000)]


class _Run(msgspec.Struct, rename="camel"):
    id: str
    runtime_in_seconds: Seconds | None = None
    core_count: float | None = None


class _Task(msgspec.Struct):
    id: str
    parents: list[str] = []
    children: list[str] = []


class _OldTask(msgspec.Struct, rename="camel"):
    """Up to version 1.4, one record holds both, and others refer to it by name."""

    name: str
    parents: list[str] = []
    children: list[str] = []
    runtime_in_seconds: Seconds | None = None
    runtime: Seconds | None = None
    cores: float | None = None

    @property
    def run(self) -> _Run:
        return _Run(self.name, self.runtime_in_seconds if self.runtime is None else self.runtime, self.cores)


class _Specification(msgspec.Struct):
    tasks: list[_Task]


class _Execution(msgspec.Struct):
    tasks: list[_Run]


class _Workflow(msgspec.Struct):
    specification: _Specification | None = None
    execution: _Execution | None = None
    tasks: list[_OldTask] = []
    jobs: list[_OldTask] = []


class _File(msgspec.Struct):
    workflow: _Workflow


def sniff(head: str) -> bool:
    return is_object(head) and re.search(r'"workflow"\s*:\s*[{[]', head) is not None


def parse(source: Source) -> DagLog:
    add(jobs := Collector(source.name), source.path, source.path.parent)
    return jobs.log(FORMAT)


def add(jobs: Collector, file: Path, folder: Path) -> None:
    try:
        job, changes = _job(file, folder)
    except SchedlabError as error:
        jobs.unread.append(error)
    else:
        jobs.add(job, changes)


def _job(file: Path, folder: Path) -> tuple[Dag, dict[str, str]]:
    """It is named after its file, because many workflows call themselves the same."""
    name = re.sub(r"(?<=.)\.json(\.\w+)?$", "", printable(file.relative_to(folder)), flags=re.I)
    place = f"{file}, job {shown(name)}"
    tasks, runs = _records(decode(read_text(file), _File, str(file), "WfFormat").workflow, place)
    parents = {task.id: list(task.parents) for task in tasks}
    for task in tasks:
        for child in task.children:
            if child not in parents:
                raise SchedlabError(
                    f"{place}: stage {shown(task.id)} has the child {shown(child)}, which is missing. "
                    "Add that task, or remove the dependency."
                )
            parents[child].append(task.id)
    drafts = []
    changes: dict[str, str] = {}
    seen: dict[str, _Task] = {}
    for task in tasks:
        if seen.get(task.id) == task:
            changes.setdefault(TWICE, case(name, task.id))
            continue
        seen[task.id] = task
        run = runs.get(task.id)
        if run is None or run.runtime_in_seconds is None:
            raise SchedlabError(
                f"{place}: task {shown(task.id)} has no runtimeInSeconds. Give a workflow that has been run."
            )
        duration = round(1000 * run.runtime_in_seconds)
        if duration == 0:
            changes.setdefault(INSTANT, case(name, task.id))
        if (run.core_count or 1) > 1:
            changes.setdefault(MANY_CORES, case(name, task.id))
        drafts.append(Draft(task.id, 1, parents[task.id], np.array([max(duration, 1)])))
    return assemble(name, drafts, str(file)), changes


def _records(workflow: _Workflow, place: str) -> tuple[list[_Task], dict[str, _Run]]:
    if workflow.specification is None:
        old = workflow.tasks or workflow.jobs
        tasks = [_Task(task.name, task.parents, task.children) for task in old]
        listed = [task.run for task in old]
    else:
        tasks, listed = workflow.specification.tasks, workflow.execution.tasks if workflow.execution else []
    runs: dict[str, _Run] = {}
    for run in listed:
        if runs.setdefault(run.id, run) != run:
            raise SchedlabError(f"{place}: task {shown(run.id)} has two different runs. Remove one.")
    return tasks, runs
