"""Spark's event logs, from Spark 1.4 on: a file, an `eventlog_v2_*` folder, or a folder of either.

Record them with `spark.eventLog.enabled=true`. Of Spark's codecs only zstd is read, so set
`spark.eventLog.compression.codec=zstd`.

A query is one job here, however many Spark jobs it ran as, and so is a Spark job outside any query. A stage
follows the writers of its shuffles, the broadcasts and subqueries that it uses, and earlier Spark jobs over
its RDD. Where the log doesn't tell who needed a result, the stages that began next wait for it. A task lasts
as long as its first attempt that succeeded.

Failed and unfinished queries are dropped. Cancelled Spark jobs, and stages that another query ran, are left
out. A log that is cut off is read as far as it goes, but one with a gap between its parts is refused. Jobs
are independent: one that waited for another's result still arrives at its recorded time.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag import spark_events
from schedlab.traces.dag.graph import INSTANT, BrokenJob, Collector, Draft, assemble, case, shown
from schedlab.traces.dag.model import DagLog
from schedlab.traces.dag.spark_edges import Run, edges
from schedlab.traces.dag.spark_queries import Application, Query
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import CutOff, Source, printable

FORMAT, ABOUT = "spark", "Spark event logs"
SKIPPED = "stages that were skipped or ran for another job are left out"
RETRIED = "failed and repeated attempts of tasks are left out"
GIVEN_UP = "a query's Spark jobs that didn't succeed are left out"
PARTIAL = "a stage has fewer recorded tasks than it declares"
INFERRED = "the plan doesn't tell which stage needed another, so those that began next wait for it"
INCOMPLETE = "a lost Spark job ended while the query ran"
NO_START, ABSENT = "its start is not in the log", "numbered by Spark, but not in the log"
_ROLLED = re.compile(r"events_(?P<index>\d+)_(?P<application>[^.]*).*?(?P<compact>\.compact)?")
_DATABRICKS = re.compile(r"eventlog(-\d{4}-[\d-]+\.gz)?")


def sniff(head: str) -> bool:
    is_event = re.match(r'\s*\{( *"Event" *:|[^\n]*"Event" *: *"SparkListener)', head)
    return bool(is_event or spark_events.codec_of(head))


def is_named_as_log(file: Path) -> bool:
    """For a file that is cut off too early to show its content."""
    return file.suffix == ".inprogress" or _ROLLED.fullmatch(file.name) is not None


def parse(source: Source) -> DagLog:
    add(jobs := Collector(source.name), [source.path])
    return jobs.log(FORMAT)


def add(jobs: Collector, files: Sequence[Path]) -> None:
    sources: dict[str, str] = {}
    for parts in _applications(files):
        try:
            application = _played(jobs, parts)
        except SchedlabError as error:
            jobs.unread.append(error)
            jobs.is_read_anew = True  # Format 1 read on past a missing part.
            continue
        if (other := sources.setdefault(application.name, application.source)) != application.source:
            raise SchedlabError(f"{other} and {application.source} log the same application. Remove one.")
        for query in application.queries:
            _add_query(jobs, query, application)
        _count_lost(jobs, application)


def _played(jobs: Collector, parts: Sequence[Path]) -> Application:
    _require_every_part(parts)
    application = Application(str(parts[0]), printable(parts[0].name))
    for part in parts:
        try:
            for event in spark_events.events(part):
                application.play(event)
        except CutOff:
            if part != parts[-1]:
                raise
            jobs.note("some logs are cut off, and were read as far as they go", printable(part))
    if parts[0].suffix == ".compact":
        jobs.note("Spark has compacted some logs, which removes their finished jobs", printable(parts[0]))
    return application


def _count_lost(jobs: Collector, application: Application) -> None:
    def example(number: int) -> str:
        return f"job {shown(f'{application.name}/{number}')}"

    for number in application.repeated:
        jobs.drop(REPEATED, example(number))
    for number in sorted(application.unstarted):
        jobs.drop(NO_START, example(number))
    expected = 0
    for number in sorted({*application.jobs, *application.unstarted}):
        if number > expected:
            jobs.drop(ABSENT, example(expected), count=number - expected)
        expected = number + 1


def _add_query(jobs: Collector, query: Query, application: Application) -> None:
    """It is named after its first Spark job."""
    first = query.jobs[0]
    name = f"{application.name}/{first.start.job_id}"
    # Format 1 took each Spark job that succeeded for a job.
    jobs.is_read_anew |= len(query.jobs) > 1 or first.has_succeeded == bool(query.fault)
    runs, tasks, changes = _runs(query, name)
    if reason := query.fault or (None if runs else "ran no task"):
        jobs.drop(reason, f"job {shown(name)}")
        return
    found = edges(query, runs, application)
    for change, stage in ((SKIPPED, found.reused), (INFERRED, found.inferred)):
        if stage is not None:
            changes[change] = case(name, str(stage))
    if query.lost_job is not None:
        changes[INCOMPLETE] = f"job {shown(name)}, Spark job {query.lost_job}"
    drafts = []
    for stage, run in sorted(runs.items()):
        label, own, declared = str(stage), sorted(tasks[stage].items()), run.info.number_of_tasks
        is_rerun = own[0][0][0] != own[-1][0][0]
        if is_rerun and len(own) > declared > 0:
            changes.setdefault(RETRIED, case(name, label))
            own = own[:declared]
        if len(own) < declared:
            changes.setdefault(PARTIAL, case(name, label))
        durations = np.array([duration for _, duration in own])
        if durations.min() < 0:
            jobs.drop("a task ends before it starts", case(name, label))
            return
        if durations.min() == 0:
            changes.setdefault(INSTANT, case(name, label))
        parents = list(map(str, sorted(found.parents[stage])))
        drafts.append(Draft(label, len(own), parents, np.maximum(durations, 1)))
    try:
        jobs.add(assemble(name, drafts, application.source, first.start.submission_time), changes)
    except BrokenJob as fault:
        jobs.drop(fault.reason, fault.example)


def _runs(
    query: Query, name: str
) -> tuple[dict[int, Run], dict[int, dict[tuple[int, int], int]], dict[str, str]]:
    """The stages that ran, by their jobs' order; their tasks' durations; and what was left out."""
    needed: dict[int, Run] = {}
    for job in query.jobs:
        for info in job.start.stage_infos if job.has_succeeded else ():
            needed.setdefault(info.stage_id, Run(info, job))
    tasks: dict[int, dict[tuple[int, int], int]] = {}
    changes: dict[str, str] = {}
    for job in query.jobs:
        if not job.has_succeeded:
            changes.setdefault(GIVEN_UP, f"job {shown(name)}, Spark job {job.start.job_id}")
        elif job.retried is not None:
            changes.setdefault(RETRIED, case(name, str(job.retried)))
        for stage, durations in job.durations.items():
            if tasks.get(stage, {}).keys() & durations.keys():
                changes.setdefault(RETRIED, case(name, str(stage)))
            tasks[stage] = durations | tasks.get(stage, {})
    return {stage: run for stage, run in needed.items() if stage in tasks}, tasks, changes


def _applications(files: Iterable[Path]) -> list[list[Path]]:
    """Each application's files in order, given files that are sorted by the numbers in their names."""
    found: dict[object, list[Path]] = {}
    for file in files:
        if rolled := _ROLLED.fullmatch(file.name):
            parts = found.setdefault((file.parent, rolled["application"]), [])
            if rolled["compact"]:  # It replaces those before it.
                parts.clear()
            parts.append(file)
        elif _DATABRICKS.fullmatch(file.name):
            # All parts but the latest have a date.
            parts = found.setdefault(file.parent, [])
            parts.append(file)
            parts.sort(key=lambda part: part.name == "eventlog")
        else:
            found[file] = [file]
    return list(found.values())


def _require_every_part(parts: Sequence[Path]) -> None:
    """Spark's history server refuses a gap too."""
    numbered = [(int(found["index"]), part) for part in parts if (found := _ROLLED.fullmatch(part.name))]
    for (index, part), (following, later) in pairwise(numbered):
        if following == index:
            raise SchedlabError(f"{part} and {later.name} are the same part of a log. Remove one.")
        if following > index + 1:
            raise SchedlabError(
                f"{part.parent} lacks part {index + 1} of its log, between {part.name} and {later.name}. "
                "Copy the whole folder again."
            )
