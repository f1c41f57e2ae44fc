"""The edges between the stages of a query, which Spark runs as many jobs and links only within each."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from schedlab.traces.dag.spark_events import Operator, StageInfo
from schedlab.traces.dag.spark_queries import Application, Query, SparkJob

Parents = dict[int, set[int]]


class Run(NamedTuple):
    """A stage that ran, in the first of the query's jobs that needed it."""

    info: StageInfo
    job: SparkJob

    def precedes(self, other: "Run") -> bool:
        return self.job.ended < other.job.began


class Edges(NamedTuple):
    parents: Parents
    reused: int | None
    """The first stage that the query needed and didn't run, because another query had."""
    inferred: int | None
    """The first stage whose children follow only from the order of the jobs."""


def edges(query: Query, runs: Mapping[int, Run], application: Application) -> Edges:
    """No edge leads to an earlier job, so only a job's own cycle can make one."""
    parents, reused = _shuffles(query, runs, application)
    found = list(_reruns(runs))
    if query.plan and len(query.jobs) > 1:
        found += _planned(query.plan, runs, parents, application.accumulators)
    for parent, child in found:
        parents[child].add(parent)
    inferred = list(_by_order(runs, parents))
    for parent, child in inferred:
        parents[child].add(parent)
    return Edges(parents, reused, inferred[0][0] if inferred else None)


def _output(stage: StageInfo) -> int | None:
    """An RDD is numbered after those that it is made of."""
    return max((rdd.rdd_id for rdd in stage.rdd_info), default=None)


def _shuffles(query: Query, runs: Mapping[int, Run], application: Application) -> tuple[Parents, int | None]:
    """A later job lists a finished stage again under a new id, and skips it. Both end in the same RDD."""
    writers: dict[int | None, int] = {}
    stands_for, reused = {stage: stage for stage in runs}, []
    for job in query.jobs:
        for info in job.start.stage_infos if job.has_succeeded else ():
            if info.stage_id in runs:
                writers[_output(info)] = info.stage_id
            elif info.rdd_info and _output(info) in writers:
                stands_for.setdefault(info.stage_id, writers[_output(info)])
            else:
                reused.append(info.stage_id)
    # A parent that the log never declares stays, to be reported as missing.
    parents = {
        stage: {
            stands_for.get(parent, parent)
            for parent in run.info.parent_ids
            if parent in stands_for or parent not in application.waiting
        }
        for stage, run in runs.items()
    }
    return parents, min(reused, default=None)


def _reruns(runs: Mapping[int, Run]) -> Iterator[tuple[int, int]]:
    """A job that goes over an earlier one's RDD needed its result: a sort's sample, or `take`'s rows."""
    last: dict[int, int] = {}
    for stage, run in runs.items():
        for rdd in run.info.rdd_info:
            if (earlier := last.get(rdd.rdd_id)) is not None and runs[earlier].precedes(run):
                yield earlier, stage
            last[rdd.rdd_id] = stage


def _planned(
    plan: Operator, runs: Mapping[int, Run], shuffles: Parents, accumulators: Mapping[int, set[int]]
) -> Iterator[tuple[int, int]]:
    """Broadcasts and subqueries pass through the driver, so only the plan tells which stage needs them.

    An operator ran in the stages that added to its metrics. An exchange's are its writer and its readers.
    """
    pending: list[tuple[Operator, set[int]]] = [(plan, set())]
    while pending:
        operator, above = pending.pop()
        own = {stage for metric in operator.metrics for stage in accumulators.get(metric.accumulator_id, ())}
        own &= runs.keys()
        readers = {stage for stage in own if shuffles[stage] & own}
        if own.isdisjoint(above):
            for stage in readers or own:
                yield from ((stage, child) for child in above if runs[stage].precedes(runs[child]))
        pending += [(child, own - readers or above) for child in operator.children]


def _by_order(runs: Mapping[int, Run], parents: Parents) -> Iterator[tuple[int, int]]:
    """Where the log doesn't tell who needed a job's result, the jobs that began next wait for it."""
    stages: dict[SparkJob, set[int]] = {}
    for stage, run in runs.items():
        stages.setdefault(run.job, set()).add(stage)
    jobs, needed = list(stages), set().union(*parents.values())
    for stage, run in runs.items():
        if stage not in needed:
            for job in _together(jobs[bisect(jobs, run.job.ended, key=lambda job: job.began) :]):
                yield from ((stage, first) for first in stages[job] if not parents[first] & stages[job])


def _together(jobs: Iterable[SparkJob]) -> Iterator[SparkJob]:
    """Those at the head that began before any of them ended."""
    first_end = float("inf")
    for job in jobs:
        if job.began > first_end:
            return
        first_end = min(first_end, job.ended)
        yield job
