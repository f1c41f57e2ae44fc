"""The dag world's observer: which stages get a group of free executors, and how many each?"""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.dag.executors import start_task
from schedlab.envs.dag.jobs import arrive, finish_job, finish_stage
from schedlab.envs.dag.options import MAX_EXECUTORS
from schedlab.envs.dag.rounds import expect, list_grants, list_stages, open_round, promise
from schedlab.envs.dag.state import CONFIG, IDLE_GROUP, NEVER, NOBODY, REST, State, allocate
from schedlab.envs.dag.workload import make_tables
from schedlab.envs.dag.world import DagWorld
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP
from schedlab.envs.observing.decision import Trained
from schedlab.envs.observing.mirror import Choose, Mirror, with_rows
from schedlab.envs.observing.records import (
    Amount,
    AtLeastOne,
    Clock,
    Positive,
    checked,
    known,
    read,
    read_by_id,
    refuse_repeat,
)
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError
from schedlab.traces.dag.graph import Draft, assemble


class Stage(msgspec.Struct):
    id: Hashable
    tasks: AtLeastOne
    task_time: Amount
    """An estimate of a task's seconds."""
    parents: list[Hashable] = []


class Job(msgspec.Struct):
    id: Hashable
    stages: object
    """A list of records."""
    inflation: Positive = 1.0
    """Its work on 50 executors, over that on 5."""


class Executor(msgspec.Struct):
    """One that idles without a job needn't be listed."""

    id: Hashable
    job: Hashable = None
    """The one that it belongs to, unless it travels."""
    next_job: Hashable = None
    """With `next_stage`, where it was granted, until it gets there."""
    next_stage: Hashable = None


class Grant(NamedTuple):
    job: Hashable
    stage: Hashable
    executors: int


class Observer:
    """Call `round` for the executors of no job, and for the idle ones of a job. Other rounds are optional.

    ```python
    observer = policy.observer(executors=10)
    stages = [
        {"id": "map", "tasks": 40, "task_time": 2.5},
        {"id": "reduce", "tasks": 4, "task_time": 8, "parents": ["map"]},
    ]
    observer.submitted({"id": "q1", "stages": stages})
    for grant in observer.round(0, policy.choose, executors=[]):
        print(grant)
    ```

    A stage can be granted executors while its parents still run. A task can't fail or run twice. The options
    are pairs of a job's and a stage's id, and then numbers of executors.
    """

    def __init__(self, metadata: Trained, executors: int) -> None:
        config = np.zeros(1, CONFIG)
        config["executors"] = checked(executors, Annotated[int, Meta(ge=1, le=MAX_EXECUTORS)], "executors")
        batch = allocate(make_tables([], executors=1, fixed=True), config, 1, 1, 1, 1)
        self._mirror = Mirror(rules_of(DagWorld), batch, shows_graph=bool(metadata.encoder))
        self._clock = Clock(1000)
        self._jobs: dict[Hashable, int] = {}
        self._stages: dict[tuple[Hashable, Hashable], int] = {}
        self._stage_ids: list[tuple[Hashable, Hashable]] = []
        self._links = 0
        self._running: Counter[int] = Counter()

    def submitted(self, job: object, now: float | None = None) -> None:
        """Without `now`, it counts as of the last time that you gave. So does a task's end."""
        job = read(Job, job)
        refuse_repeat(self._jobs, job.id, "job")
        stages = read_by_id(Stage, job.stages)
        drafts = [
            Draft(str(key), each.tasks, [*map(str, each.parents)], np.array([max(1, 1000 * each.task_time)]))
            for key, each in stages.items()
        ]
        dag, ids = assemble(str(job.id), drafts, "the observer"), {str(key): key for key in stages}
        self._note_time(now)
        mirror, own = self._mirror, make_tables([dag], executors=1, fixed=True)
        index, first, tables = len(self._jobs), len(self._stage_ids), mirror.state.tables
        own.entries["first"], own.entries["inflation"] = first, job.inflation
        own.specs["links"] += self._links
        tables = tables._replace(
            entries=with_rows(tables.entries, index, own.entries),
            specs=with_rows(tables.specs, first, own.specs),
            links=with_rows(tables.links, self._links, own.links),
        )
        self._jobs[job.id], self._links = index, self._links + len(own.links)
        for stage in dag.stages:
            self._stages[job.id, ids[stage.name]] = len(self._stage_ids)
            self._stage_ids.append((job.id, ids[stage.name]))
        mirror.replace(tables=tables)
        mirror.make_room(index + 1, "jobs", "twins", "listed", "by_work")
        mirror.make_room(len(self._stage_ids) + 1, "stages", "frontier", "legal")
        entered = mirror.state.jobs[index]
        entered.entry, entered.first, entered.last = index, first, len(self._stage_ids)
        entered.submit = mirror.state.cluster.now
        arrive(mirror.state)

    def task_started(self, job_id: Hashable, stage_id: Hashable, now: float) -> None:
        state, index = self._mirror.state, self._stage(job_id, stage_id)
        stage = state.stages[index]
        if stage.unstarted == 0 or stage.unfinished_parents > 0:
            fault = "has no task left to start" if stage.unstarted == 0 else "still awaits a parent"
            raise SchedlabError(f"stage {stage_id!r} of job {job_id!r} {fault}.")
        state.cluster.now = self._clock.advance(now)
        self._mirror.run(_start_task, index)
        self._running[int(stage.job)] += 1

    def task_finished(self, job_id: Hashable, stage_id: Hashable, now: float | None = None) -> None:
        """A job ends with its last task."""
        state = self._mirror.state
        stage = state.stages[self._stage(job_id, stage_id)]
        if stage.executors == 0:
            raise SchedlabError(f"stage {stage_id!r} of job {job_id!r} has no task running.")
        self._note_time(now)
        stage.executors, stage.unfinished = stage.executors - 1, stage.unfinished - 1
        self._running[int(stage.job)] -= 1
        if stage.unfinished == 0:
            finish_stage(state, stage)
            if state.jobs[stage.job].stages_left == 0:
                finish_job(state, int(stage.job))
                del self._running[int(stage.job)]

    def round(
        self,
        now: float,
        choose: Choose,
        executors: Iterable[object],
        *,
        job: Hashable = None,
        stage: Hashable = None,
        expects_jobs: bool = False,
        spare: bool = False,
    ) -> list[Grant]:
        """Hand out the executors of no job, the idle ones of `job`, or all those of its `stage`.

        `spare` ones go only to runnable stages.
        """
        mirror, state = self._mirror, self._mirror.state
        source = IDLE_GROUP if stage is None else self._stage(job, stage)
        owner = NOBODY if job is None else known(self._jobs, job, "job")
        listed = read_by_id(Executor, executors, may_be_empty=True).values()
        owners = [NOBODY if each.job is None else known(self._jobs, each.job, "job") for each in listed]
        bound = Counter(
            (its_job, self._stage(each.next_job, each.next_stage))
            for its_job, each in zip(owners, listed, strict=True)
            if (each.next_job, each.next_stage) != (None, None)
        )
        group = self._count(Counter(owners), bound, source, owner)
        state.cluster.now, state.cluster.next_arrival = self._clock.advance(now), 0 if expects_jobs else NEVER
        state.cluster.promises, grants = 0, list[Grant]()
        for (its_job, target), count in bound.items():
            expect(state, its_job, target, count)
        try:
            mirror.run(open_round, source, owner, group)
            state.cluster.is_spare = bool(spare)
            while state.cluster.group > 0 and mirror.run(list_stages):
                if (target := mirror.ask(choose, self._stage_ids.__getitem__)) == STOP:
                    break
                list_grants(state, target)
                grants.append(Grant(*self._stage_ids[target], mirror.ask(choose, int)))
                state.cluster.promises = 0  # Nobody reads the list of them, so one place will do.
                promise(state, target, grants[-1].executors)
                bound[owner, target] += grants[-1].executors
        finally:
            # The next round's executors say what became of each promise.
            for (its_job, target), count in bound.items():
                expect(state, its_job, target, -count)
        return grants

    def _count(self, owners: Counter[int], bound: Counter[tuple[int, int]], source: int, owner: int) -> int:
        """Note where the executors are, and return the size of the group."""
        state = self._mirror.state
        if owners.total() > state.config.executors:
            raise SchedlabError(f"{owners.total()} executors are listed, of {state.config.executors}.")
        engaged = self._running + Counter([owner] * (source != IDLE_GROUP))
        if short := engaged - owners:
            index = next(iter(short))
            raise SchedlabError(
                f"job {list(self._jobs)[index]!r} has {engaged[index]} executors at work, "
                f"but only {owners[index]} of those listed belong to it."
            )
        for index in state.listed[: state.cluster.listed].tolist():
            state.jobs[index].attached, state.jobs[index].idle = owners[index], owners[index] - engaged[index]
        travelling = sum(count for (its_job, _), count in bound.items() if its_job == NOBODY)
        state.cluster.occupied = self._running.total() + travelling
        if source != IDLE_GROUP:
            return int(state.stages[source].executors) + 1
        if owner != NOBODY:
            return owners[owner] - engaged[owner]
        return int(state.config.executors) - (owners.total() - owners[NOBODY]) - travelling

    def _note_time(self, now: float | None) -> None:
        """Without one, an event counts as of the last."""
        if now is not None:
            self._mirror.state.cluster.now = self._clock.advance(now)

    def _stage(self, job_id: Hashable, stage_id: Hashable) -> int:
        known(self._jobs, job_id, "job")
        if (job_id, stage_id) not in self._stages:
            raise SchedlabError(f"job {job_id!r} has no stage {stage_id!r}.")
        return self._stages[job_id, stage_id]


@rule
def _start_task(state: State, index: int) -> None:
    """Nobody reads the executor's event, so any executor will do."""
    start_task(state, 0, index, REST)
    state.stages[index].executors += 1
