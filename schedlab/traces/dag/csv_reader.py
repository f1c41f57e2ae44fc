"""Reading our plain CSV of stages, which docs/traces.md describes."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag import csv_cells
from schedlab.traces.dag.collector import INSTANT, TWICE, Collector
from schedlab.traces.dag.graph import Draft, assemble, case
from schedlab.traces.dag.model import HIGHEST_LEVEL, MAX_LEVELS, MAX_STAGES, MAX_TASKS, DagLog, Waves
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import USUAL_RUNTIME, USUAL_SUBMIT, Field, Layout, plain_fields, time_field
from schedlab.traces.io.source import PARTLY, Source
from schedlab.traces.io.table import Table
from schedlab.traces.io.text import require_few

REQUIRED = ("job_id", "stage", "parents", "tasks", "duration")
ABOUT = f"CSV with the columns {', '.join(REQUIRED)}"
LAYOUT = Layout(
    {
        "job_id": Field("job_id job jobid"),
        "submit": time_field("submit submit_time arrival arrival_time", USUAL_SUBMIT),
        "stage": Field("stage stage_id stageid"),
        "parents": Field("parents parent parent_ids depends_on"),
        "tasks": Field("tasks num_tasks"),
        **plain_fields("executors", "wave"),
        "duration": time_field("duration durations task_duration runtime", USUAL_RUNTIME),
        "estimate": time_field("estimate"),
    },
    REQUIRED,
    title="dag trace",
    most_lines=4_000_000,
    unsummed="stage",
)
LAYOUTS = (LAYOUT,)


class _Row(NamedTuple):
    """Empty cells are '', 0 or, for `submit`, NaN."""

    line: int
    submit: float
    parents: str
    tasks: int
    executors: int
    wave: str
    durations: np.ndarray
    estimate: int

    @property
    def content(self) -> tuple[object, ...]:
        return str(self.submit), self.parents, self.tasks, self.durations.tolist(), self.estimate


def sniff(head: str) -> float:
    found = LAYOUT.found(head)
    return LAYOUT.is_titled(head) or not LAYOUT.missing(found) or PARTLY * bool(found & {"stage", "parents"})


def parse(given: Source) -> DagLog:
    table, source = Table(given, LAYOUT), given.name
    grouped = _grouped(table.read())
    is_timed = any(row.submit >= 0 for stages in grouped.values() for rows in stages.values() for row in rows)

    jobs = Collector(source)
    for reason, count in table.dropped.items():
        jobs.drop(reason, "the last row", count)
    for job, listed in grouped.items():
        stages = {stage: _once(rows) for stage, rows in listed.items()}
        twice = [stage for stage, rows in stages.items() if len(rows) < len(listed[stage])]
        drafts = [_draft(job, stage, rows, stages, source) for stage, rows in stages.items()]
        instant = [stage for stage, rows in stages.items() if not all(row.durations.all() for row in rows)]
        submit = _submit(job, stages, source) if is_timed else None
        changes = {change: case(job, at[0]) for change, at in ((INSTANT, instant), (TWICE, twice)) if at}
        jobs.add(assemble(job, drafts, source, submit), changes)
    return jobs.log("dag-csv")


def _once(rows: list[_Row]) -> list[_Row]:
    """Without the copies of a stage that was pasted again. Equal rows of a profile are just more samples."""
    starts = [place for place, row in enumerate(rows) if row.tasks]
    if len(starts) < 2 or any(row.wave for row in rows):
        return rows
    first = [row.content for row in rows[: starts[1]]]
    return rows[: starts[1]] if [row.content for row in rows] == first * len(starts) else rows


def _grouped(columns: Mapping[str, Column]) -> dict[str, dict[str, list[_Row]]]:
    """Rows by job, then by stage."""
    jobs, stages = columns["job_id"], columns["stage"]
    keys = list(zip(csv_cells.names(jobs.filled()), csv_cells.names(stages.filled()), strict=True))
    require_few(len(set(keys)), MAX_STAGES, "stages", jobs.source)
    tasks = csv_cells.counts(columns["tasks"], MAX_TASKS)
    rows = map(
        _Row,
        jobs.cells.index.tolist(),
        _submits(columns["submit"]) if "submit" in columns else [np.nan] * len(keys),
        csv_cells.names(columns["parents"].text()),
        tasks,
        csv_cells.counts(columns["executors"], HIGHEST_LEVEL) if "executors" in columns else [0] * len(keys),
        columns["wave"].cells.str.lower().tolist() if "wave" in columns else [""] * len(keys),
        csv_cells.durations(columns["duration"], tasks),
        csv_cells.estimates(columns["estimate"]) if "estimate" in columns else [0] * len(keys),
    )
    grouped: dict[str, dict[str, list[_Row]]] = {}
    for (job, stage), row in zip(keys, rows, strict=True):
        grouped.setdefault(job, {}).setdefault(stage, []).append(row)
    return grouped


def _submits(column: Column) -> list[float]:
    seconds = column.instants()
    column.refuse(seconds < 0, "is before time 0. Count seconds from the first job")
    return list(seconds.tolist())


def _submit(job: str, stages: Mapping[str, Sequence[_Row]], source: str) -> int:
    rows = [(stage, row) for stage, own in stages.items() for row in own]
    given = [(stage, row) for stage, row in rows if row.submit >= 0]
    if not given:
        raise _fault(source, job, *rows[0], "no submit time, though other jobs have one. Give all or none")
    first = given[0][1]
    for stage, row in given:
        if row.submit != first.submit:
            raise _fault(
                source, job, stage, row, f"another submit time than on line {first.line}. A job has one"
            )
    return round(1000 * first.submit)


def _draft(job: str, stage: str, rows: Sequence[_Row], stages: Container[str], source: str) -> Draft:
    first = rows[0]
    if not first.tasks:
        raise _fault(source, job, stage, first, "no number of tasks. Fill it in")
    for row in rows:
        if (row.wave or row.executors) and not (row.wave in Waves._fields and row.executors):
            mend = "Give executors and a wave (fresh, first or rest), or neither"
            raise _fault(source, job, stage, row, f"not a row of a profile. {mend}")
        # A stage's later rows add durations. Those of a profile may say its tasks and parents again.
        repeats = (0, first.tasks) if first.wave else (0,)
        adds = (
            row.tasks in repeats and row.parents in ("", first.parents) and bool(row.wave) == bool(first.wave)
        )
        if row is not first and not adds:
            raise _fault(
                source, job, stage, row, f"the stage is on line {first.line} too. Rename or remove one"
            )
        if row.estimate not in (0, first.estimate):
            raise _fault(
                source, job, stage, row, f"another estimate than on line {first.line}. A stage has one"
            )
    draft = Draft(
        stage, first.tasks, csv_cells.parents(first.parents, stages), declared=first.estimate or None
    )
    if first.wave:
        levels = sorted({row.executors for row in rows})
        if len(levels) > MAX_LEVELS:
            raise _fault(source, job, stage, first, f"{len(levels):,} levels. The limit is {MAX_LEVELS}")
        return draft._replace(profile={level: _waves(rows, level) for level in levels})
    recorded = _joined(rows)
    if len(recorded) not in (1, first.tasks):
        problem = f"{len(recorded):,} durations for {first.tasks:,} tasks. Give one for each, or one for all"
        raise _fault(source, job, stage, first, problem)
    return draft._replace(recorded=recorded)


def _waves(rows: Sequence[_Row], level: int) -> Waves:
    own = [row for row in rows if row.executors == level]
    return Waves(*(_joined([row for row in own if row.wave == wave]) for wave in Waves._fields))


def _joined(rows: Sequence[_Row]) -> np.ndarray:
    return np.concatenate([row.durations for row in rows]).clip(min=1) if rows else np.zeros(0, np.int64)


def _fault(source: str, job: str, stage: str, row: _Row, problem: str) -> SchedlabError:
    return SchedlabError(f"{source}, line {row.line}, {case(job, stage)}: {problem}.")
