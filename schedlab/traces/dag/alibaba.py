"""The `batch_task` table of Alibaba's 2018 trace. A row is a stage, and `J4_2_3` is stage 4 after 2 and 3."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from schedlab.traces.batch import plain_csv
from schedlab.traces.dag.collector import INSTANT, TWICE, Collector, require_few_stages
from schedlab.traces.dag.graph import BrokenJob, Draft, assemble, case
from schedlab.traces.dag.model import Dag, DagLog
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import SEPARATORS, Header, find_header, read_columns
from schedlab.traces.io.text import HEAD_CHARACTERS

COLUMNS = ["task_name", "instance_num", "job_name", "task_type", "status", "start_time", "end_time"]
COLUMNS += ["plan_cpu", "plan_mem"]
REQUIRED = ("task_name", "instance_num", "job_name", "start_time", "end_time")
NAME_LENGTH = 50
CUT_NAME = f"a name cut at {NAME_LENGTH} characters may have lost parents"
NO_START = "no start time"
WAITED = "a stage's time counts only from its parents' end"
OUTLIVED = "a stage that ends before a parent lasts 1 ms"
DAY = 86400
STATUSES = ("terminated", "running", "waiting", "ready", "failed", "cancelled", "interrupted")

_NUMBERED = re.compile(r"([A-Za-z]+0*([0-9]+))(?:_(.*))?")


class _Row(NamedTuple):
    name: str
    instances: float
    status: str
    start: float
    end: float


def recognises(head: str) -> bool:
    return _header(head) is not None


def parse(text: str, source: str) -> DagLog:
    header = _header(text[:HEAD_CHARACTERS])
    assert header is not None
    header.require(REQUIRED, source)
    require_few_stages(text.count("\n") - header.line, source)
    columns = read_columns(text, header, (*REQUIRED, "status"), source)
    for name in ("job_name", "task_name"):
        if (empty := columns[name].cells == "").any():
            raise columns[name].fault(empty.idxmax(), "is empty. Fill it in")
    instances = columns["instance_num"].numbers()
    if (fractional := instances % 1 > 0).any():
        raise columns["instance_num"].fault(fractional.idxmax(), "is not a whole number")
    fields = (
        columns["task_name"].cells.tolist(),
        instances.tolist(),
        _statuses(columns["status"]) if "status" in columns else ["terminated"] * len(instances),
        columns["start_time"].instants().tolist(),
        columns["end_time"].instants().tolist(),
    )
    rows: dict[str, list[_Row]] = {}
    for job, row in zip(columns["job_name"].cells.tolist(), map(_Row, *fields), strict=True):
        rows.setdefault(job, []).append(row)
    jobs, spans_days = Collector(source), any(end >= DAY for end in fields[-1])
    for job, own in rows.items():
        _add(jobs, job, own, source, spans_days)
    return jobs.log("alibaba")


def _header(head: str) -> Header | None:
    if plain_csv.is_complete(head):
        return None
    header = find_header(head, {name: name for name in COLUMNS})
    # With one column absent it is still this table, so that the message can name that column.
    if header and len(set(REQUIRED) - set(header.names)) <= 1 and "plan_gpu" not in header.names:
        return header
    first_line = head.lstrip().partition("\n")[0]
    for separator in SEPARATORS:
        cells = next(csv.reader([first_line], delimiter=separator), [])
        is_as_wide = len(cells) >= len(COLUMNS) and not "".join(cells[len(COLUMNS) :]).strip()
        if is_as_wide and cells[COLUMNS.index("status")].strip(' "').lower() in STATUSES:
            return Header(0, separator, COLUMNS)
    return None


def _statuses(column: Column) -> list[str]:
    statuses = column.cells.str.lower()
    if (unknown := ~statuses.isin(("", *STATUSES))).any():
        raise column.fault(unknown.idxmax(), f"is not one of {', '.join(STATUSES)}")
    return list(statuses.tolist())


def _add(jobs: Collector, job: str, rows: Sequence[_Row], source: str, spans_days: bool) -> None:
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
        spans = assemble(job, drafts, source, _ms(min(row.start for row in rows)))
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
