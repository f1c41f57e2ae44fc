"""A Spark application's events, gathered into queries: the Spark jobs that share an execution id."""

import math
from dataclasses import dataclass, field

from schedlab.errors import SchedlabError
from schedlab.traces.dag import spark_events as events


@dataclass(eq=False)
class SparkJob:
    start: events.JobStart
    query: "Query"
    began: int
    """This and `ended` are places among the events, whose order no clock can upset."""
    ended: float = math.inf
    has_succeeded: bool = False
    durations: dict[int, dict[tuple[int, int], int]] = field(default_factory=dict)
    """By stage, then by task."""
    retried: int | None = None
    """The first stage with an attempt that doesn't count."""

    def record(self, task: events.TaskEnd) -> None:
        info = task.task_info
        # A stage's new attempt numbers its tasks anew, and only later versions of Spark give the partition.
        key = (0, info.partition_id) if info.partition_id >= 0 else (task.stage_attempt_id, info.index)
        if task.task_end_reason.reason == "Success" and key not in self.durations.get(task.stage_id, ()):
            self.durations.setdefault(task.stage_id, {})[key] = info.finish_time - info.launch_time
        elif self.retried is None:
            self.retried = task.stage_id


@dataclass(eq=False)
class Query:
    """A Spark job outside any query is one by itself."""

    jobs: list[SparkJob] = field(default_factory=list)
    plan: events.Operator | None = None
    end: events.QueryEnd | None = None
    lost_job: int | None = None
    """One that ended while this ran, and whose start isn't in the log."""

    @property
    def fault(self) -> str | None:
        """Adaptive execution cancels the jobs that a new plan doesn't need, and the query goes on."""
        if self.end and self.end.error_message is not None:
            return "failed" if self.end.error_message else None
        last_success = max((job.began for job in self.jobs if job.has_succeeded), default=-1)
        if any(not job.has_succeeded and last_success < job.ended < math.inf for job in self.jobs):
            return "failed"
        is_open = self.plan is not None and self.end is None
        return "unfinished" if is_open or any(job.ended == math.inf for job in self.jobs) else None


class Application:
    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        self.jobs: dict[int, SparkJob] = {}
        self.repeated: list[int] = []
        """Jobs whose start is logged again."""
        self.unstarted: set[int] = set()
        """Jobs of which only the end is logged. Spark drops events when its listeners fall behind."""
        self.accumulators: dict[int, set[int]] = {}
        """The stages that added to each."""
        self.waiting: dict[int, list[SparkJob]] = {}
        """For each stage so far, the running jobs that need it. Its tasks count for the first."""
        self._executions: dict[str, Query] = {}
        self._open: set[Query] = set()
        self._place = 0

    @property
    def queries(self) -> list[Query]:
        return list(dict.fromkeys(job.query for job in self.jobs.values()))

    def play(self, event: events.Event) -> None:
        self._place += 1
        match event:
            case events.TaskEnd() if self.waiting.get(event.stage_id):
                self.waiting[event.stage_id][0].record(event)
            case events.ApplicationStart(app_id=str(name), app_attempt_id=attempt):
                self.name = f"{name}_{attempt}" if attempt else name
            case events.JobStart():
                self._start(event)
            case events.JobEnd():
                self._end(event)
            case events.StageCompleted(stage_info=stage):
                for accumulable in stage.accumulables:
                    self.accumulators.setdefault(accumulable.id, set()).add(stage.stage_id)
            case events.Plan():
                query = self._query(event.execution_id)
                query.plan = event.spark_plan_info
                self._open.add(query)
            case events.QueryEnd():
                query = self._query(event.execution_id)
                query.end = event
                self._open.discard(query)

    def _query(self, execution: str | int | None) -> Query:
        return Query() if execution is None else self._executions.setdefault(str(execution), Query())

    def _start(self, event: events.JobStart) -> None:
        if earlier := self.jobs.get(event.job_id):
            if earlier.start != event:
                raise SchedlabError(
                    f"{self.source}: job {event.job_id} starts twice. Give each application its own file."
                )
            self.repeated.append(event.job_id)
            return
        query = self._query(event.properties.execution_id if event.properties else None)
        self.jobs[event.job_id] = job = SparkJob(event, query, self._place)
        query.jobs.append(job)
        for stage in event.stage_infos:
            self.waiting.setdefault(stage.stage_id, []).append(job)

    def _end(self, event: events.JobEnd) -> None:
        job = self.jobs.get(event.job_id)
        if job is None:
            self.unstarted.add(event.job_id)
            for query in self._open:
                query.lost_job = event.job_id
        elif job.ended == math.inf:
            job.ended, job.has_succeeded = self._place, event.job_result.result == "JobSucceeded"
            for stage in job.start.stage_infos:
                others = self.waiting[stage.stage_id]
                others[:] = [other for other in others if other is not job]
