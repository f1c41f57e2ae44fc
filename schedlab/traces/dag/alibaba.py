"""The `batch_task` table of Alibaba's 2018 trace. A row is a stage, and `J4_2_3` is stage 4 after 2 and 3.

A stage has `instance_num` tasks. Each lasts until the row's `end_time`, from its `start_time` or its parents'
end, whichever is later. A job is dropped if a row isn't `Terminated`, has no instances or no start, or ends
before it starts. A row of 0 s lasts 1 ms, since whole seconds round up as often as down. The whole table is
past the limit on stages, so take a part that keeps each job's rows together.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.dag.graph import INSTANT, TWICE, BrokenJob, Collector, Draft, assemble, case
from schedlab.traces.dag.model import MAX_STAGES, Dag, DagLog
from schedlab.traces.io import batch_task
from schedlab.traces.io.batch_task import DAY, STATUSES
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Table

ABOUT = "Alibaba's batch_task table"
REQUIRED = ("task_name", "instance_num", "job_name", "start_time", "end_time")
LAYOUT = Layout(plain_fields(*REQUIRED, "status"), REQUIRED, most_lines=MAX_STAGES + 1, unsummed="job_name")
NAME_LENGTH = 50
CUT_NAME = f"a name cut at {NAME_LENGTH} characters may have lost parents"
NO_START = "no start time"
WAITED = "a stage's time counts only from its parents' end"
OUTLIVED = "a stage that ends before a parent lasts 1 ms"

_NUMBERED = re.compile(r"([A-Za-z]+0*([0-9]+))(?:_(.*))?")


class _Row(NamedTuple):
    name: str
    instances: float
    status: str
    start: float
    end: float


def sniff(head: str) -> bool:
    return batch_task.header(head, REQUIRED) is not None


def parse(source: Source) -> DagLog:
    columns = Table(source, LAYOUT, batch_task.header(source.head, REQUIRED)).read()
    instances = columns["instance_num"].numbers()
    columns["instance_num"].refuse(instances % 1 > 0, "is not a whole number")
    statuses = pd.Series("terminated", instances.index)
    if column := columns.get("status"):
        statuses = column.cells.str.lower()
        column.refuse(~statuses.isin(("", *STATUSES)), f"is not one of {', '.join(STATUSES)}")
    start, end = columns["start_time"].instants(), columns["end_time"].instants()
    fields = [each.tolist() for each in (columns["task_name"].filled(), instances, statuses, start, end)]
    rows: dict[str, list[_Row]] = {}
    for job, row in zip(columns["job_name"].filled().tolist(), map(_Row, *fields), strict=True):
        rows.setdefault(job, []).append(row)
    jobs, spans_days = Collector(source.name), bool((end >= DAY).any())
    for job, own in rows.items():
        _add(jobs, job, own, spans_days)
    return jobs.log("alibaba")


def _add(jobs: Collector, job: str, rows: Sequence[_Row], spans_days: bool) -> None:
    """The published table is damaged in places, so a bad job is counted and the others stay."""
    for row in rows:
        if reason := _damage(row, spans_days):
            jobs.drop(reason, case(job, row.name))
            jobs.is_read_anew |= row.start == row.end == 0 and reason == NO_START
            return
    copies = Counter(rows)
    changes = {TWICE: case(job, copies.most_common(1)[0][0].name)} if len(copies) < len(rows) else {}
    rows = list(copies)
    parsed = [_parsed(row.name) for row in rows]
    labels = {number: label for label, number, _ in parsed}
    drafts = []
    for row, (_, number, parents) in zip(rows, parsed, strict=True):
        if len(row.name) == NAME_LENGTH and parents:
            changes.setdefault(CUT_NAME, case(job, row.name))
        named = [labels.get(parent, parent) for parent in parents]
        drafts.append(Draft(labels[number], int(row.instances), named, np.array([_ms(row.end - row.start)])))
    try:
        spans = assemble(job, drafts, jobs.source, _ms(min(row.start for row in rows)))
    except BrokenJob as fault:
        jobs.drop(fault.reason, fault.example)
        return
    working = _without_waits(
        spans, {draft.name: row for draft, row in zip(drafts, rows, strict=True)}, changes
    )
    jobs.is_read_anew |= bool(changes.keys() & {WAITED, TWICE})
    jobs.add(working, changes)


def _without_waits(job: Dag, rows: Mapping[str, _Row], changes: dict[str, str]) -> Dag:
    """A row often starts when its job does, long before the stage has anything to work on."""
    stages, ends = [], list[float]()
    for stage in job.stages:
        row = rows[stage.name]
        start = max([row.start, *(ends[parent] for parent in stage.parents)])
        duration = _ms(row.end - start)
        if start > row.start:
            changes.setdefault(WAITED, case(job.name, row.name))
        if duration <= 0:
            changes.setdefault(OUTLIVED if duration else INSTANT, case(job.name, row.name))
        ends.append(max(start, row.end))
        stages.append(replace(stage, recorded=np.array([max(duration, 1)])))
    return replace(job, stages=stages)


def _ms(seconds: float) -> int:
    return round(1000 * seconds)


def _damage(row: _Row, spans_days: bool) -> str | None:
    if row.status != "terminated":
        return "unfinished or failed"
    if not row.instances >= 1:
        return "no instances"
    # The table's records begin on its second day, and it writes 0 for an unknown time.
    if not row.start >= 0 or (row.start == 0 and spans_days and not 0 < row.end < DAY):
        return NO_START
    if not row.end >= row.start:
        return "no end after its start"
    return None


def _parsed(name: str) -> tuple[str, str, list[str]]:
    """A stage's short name, its number and its parents'. Names like `task_Nzg3` stand alone."""
    found = _NUMBERED.fullmatch(name)
    if found is None:
        return name, name, []
    parents = [piece.lstrip("0") or "0" for piece in (found[3] or "").split("_") if piece.isdecimal()]
    # Parents are listed in rising order, so a last one that falls has lost a digit.
    if len(name) == NAME_LENGTH and name[-1] != "_" and parents[1:] and int(parents[-1]) <= int(parents[-2]):
        parents.pop()
    return found[1], found[2], parents
