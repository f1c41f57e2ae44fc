"""Our plain CSV of stages, with a row a stage.

A further row of a stage, with `tasks` empty, goes on with its list of durations. A *profile* gives samples
instead, in a row for each number of `executors` that the job had and each `wave`. Durations without a unit
that are mostly under 1 ms are refused.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.dag.graph import INSTANT, TWICE, Collector, Draft, assemble, case
from schedlab.traces.dag.model import (
    HIGHEST_LEVEL,
    MAX_DURATION,
    MAX_LEVELS,
    MAX_STAGES,
    MAX_TASKS,
    DagLog,
    Waves,
)
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import USUAL_RUNTIME, USUAL_SUBMIT, Field, Layout, plain_fields, time_field
from schedlab.traces.io.source import PARTLY, Source, require_few
from schedlab.traces.io.table import Table

REQUIRED = ("job_id", "stage", "parents", "tasks", "duration")
ABOUT = f"CSV with the columns {', '.join(REQUIRED)}"
LAYOUT = Layout(
    {
        "job_id": Field("job_id job jobid", holds="any text"),
        "submit": time_field(
            "submit submit_time arrival arrival_time",
            USUAL_SUBMIT,
            holds="the job's arrival, on any of its rows",
        ),
        "stage": Field("stage stage_id stageid", holds="a name, unique in the job"),
        "parents": Field(
            "parents parent parent_ids depends_on",
            holds="stages, parted by spaces, commas, semicolons or bars",
        ),
        "tasks": Field("tasks num_tasks", holds="how many"),
        **plain_fields(
            executors="in a profile, how many the job had",
            wave="in a profile, `fresh` for an executor's first task after it has moved or idled, `first` "
            "for its first straight after another stage of the job, and `rest` for its later ones",
        ),
        "duration": time_field(
            "duration durations task_duration runtime",
            USUAL_RUNTIME,
            holds="a task's time: one for all, or one for each, parted by spaces",
        ),
        "estimate": time_field("estimate", holds="what its user expected a task to take"),
    },
    REQUIRED,
    title="dag trace",
    most_lines=4_000_000,
    unsummed="stage",
)
LAYOUTS = (LAYOUT,)
_NO_DURATION = f"is not a duration from 0 to {MAX_DURATION // 1000:,} seconds"
_NO_PARENT = ("", "-", "none", "na", "n/a", "nan", "null")


class _Row(NamedTuple):
    """Empty cells are '', 0 or, for `submit`, NaN."""

    source: str
    line: int
    job: str
    stage: str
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

    def fault(self, problem: str) -> SchedlabError:
        return SchedlabError(f"{self.source}, line {self.line}, {case(self.job, self.stage)}: {problem}.")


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
        drafts = [_draft(rows, stages) for rows in stages.values()]
        instant = [stage for stage, rows in stages.items() if not all(row.durations.all() for row in rows)]
        submit = _submit([row for rows in stages.values() for row in rows]) if is_timed else None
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
    ids, stages = columns["job_id"], columns["stage"]
    keys = _names(ids.filled()), _names(stages.filled())
    require_few(len(set(zip(*keys, strict=True))), MAX_STAGES, "stages", ids.source)
    tasks = _counts(columns["tasks"], MAX_TASKS)
    rows = map(
        _Row,
        repeat(ids.source),
        ids.cells.index.tolist(),
        *keys,
        _submits(columns["submit"]) if "submit" in columns else repeat(np.nan),
        _names(columns["parents"].text()),
        tasks,
        _counts(columns["executors"], HIGHEST_LEVEL) if "executors" in columns else repeat(0),
        columns["wave"].cells.str.lower().tolist() if "wave" in columns else repeat(""),
        _durations(columns["duration"], tasks),
        _estimates(columns["estimate"]) if "estimate" in columns else repeat(0),
    )
    grouped: dict[str, dict[str, list[_Row]]] = {}
    for row in rows:
        grouped.setdefault(row.job, {}).setdefault(row.stage, []).append(row)
    return grouped


def _submits(column: Column) -> list[float]:
    seconds = column.instants()
    column.refuse(seconds < 0, "is before time 0. Count seconds from the first job")
    return list(seconds.tolist())


def _submit(rows: Sequence[_Row]) -> int:
    given = [row for row in rows if row.submit >= 0]
    if not given:
        raise rows[0].fault("no submit time, though other jobs have one. Give all or none")
    for row in given:
        if row.submit != given[0].submit:
            raise row.fault(f"another submit time than on line {given[0].line}. A job has one")
    return round(1000 * given[0].submit)


def _draft(rows: Sequence[_Row], stages: Container[str]) -> Draft:
    first = rows[0]
    if not first.tasks:
        raise first.fault("no number of tasks. Fill it in")
    for row in rows:
        if (row.wave or row.executors) and not (row.wave in Waves._fields and row.executors):
            mend = "Give executors and a wave (fresh, first or rest), or neither"
            raise row.fault(f"not a row of a profile. {mend}")
        # A stage's later rows add durations. Those of a profile may say its tasks and parents again.
        repeats = (0, first.tasks) if first.wave else (0,)
        adds = row.tasks in repeats and row.parents in ("", first.parents)
        if row is not first and not (adds and bool(row.wave) == bool(first.wave)):
            raise row.fault(f"the stage is on line {first.line} too. Rename or remove one")
        if row.estimate not in (0, first.estimate):
            raise row.fault(f"another estimate than on line {first.line}. A stage has one")
    draft = Draft(first.stage, first.tasks, _parents(first.parents, stages), declared=first.estimate or None)
    if first.wave:
        levels = sorted({row.executors for row in rows})
        if len(levels) > MAX_LEVELS:
            raise first.fault(f"{len(levels):,} levels. The limit is {MAX_LEVELS}")
        return draft._replace(profile={level: _waves(rows, level) for level in levels})
    recorded = _joined(rows)
    if len(recorded) not in (1, first.tasks):
        problem = f"{len(recorded):,} durations for {first.tasks:,} tasks. Give one for each, or one for all"
        raise first.fault(problem)
    return draft._replace(recorded=recorded)


def _waves(rows: Sequence[_Row], level: int) -> Waves:
    own = [row for row in rows if row.executors == level]
    return Waves(*(_joined([row for row in own if row.wave == wave]) for wave in Waves._fields))


def _joined(rows: Sequence[_Row]) -> np.ndarray:
    return np.concatenate([row.durations for row in rows]).clip(min=1) if rows else np.zeros(0, np.int64)


def _names(text: pd.Series) -> list[str]:
    """An accent has two spellings in Unicode, which must not make two jobs of one."""
    return list(text.str.normalize("NFC").tolist())


def _parents(cell: str, stages: Container[str]) -> list[str]:
    """Names parted by spaces, commas, semicolons or bars. The job's `stages` settle those that hold one."""
    if cell in stages:
        return [cell]
    names = []
    for piece in map(str.strip, re.split(r"[,;|\n]", cell)):
        for name in [piece] if piece in stages else piece.split():
            if name in stages:
                names.append(name)
            # Data frames write ['a', 'b'] for a list, and 1.0 in a column with gaps.
            elif (bare := name.strip("[]'\"").removesuffix(".0")) in stages or bare.lower() not in _NO_PARENT:
                names.append(bare)
    return names


def _counts(column: Column, most: int) -> list[int]:
    """0 where a cell is empty."""
    values = column.numbers()
    column.refuse(
        values.notna() & ~(values.between(1, most) & (values % 1 == 0)),
        f"is not a whole number from 1 to {most:,}",
    )
    return list(values.fillna(0).astype(int).tolist())


def _durations(column: Column, tasks: list[int]) -> list[np.ndarray]:
    """Each cell's milliseconds: one value, or a list parted by spaces."""
    cells = column.cells
    commas = cells.str.count(",")
    may_be_lists = commas.any() and (commas + 1 == pd.Series(tasks, cells.index))[commas > 0].all()
    if column.separator == "," and may_be_lists:
        column.refuse(cells.str.contains(r",\d"), "may be one number or a list. Part a list by spaces")
    is_list = cells.str.contains(" ") & ~cells.str.contains(":")
    singles = iter(replace(column, cells=cells[~is_list]).durations().tolist() if not is_list.all() else ())
    found, unit = [], column.unit or 1
    for line, cell, listed in zip(cells.index.tolist(), cells.tolist(), is_list.tolist(), strict=True):
        try:
            values = [float(piece) * unit for piece in _pieces(cell)] if listed else [next(singles)]
        except ValueError:
            raise column.fault(line, "is not a number of seconds, or a list like 1.5 2 0.25") from None
        if not all(0 <= value <= MAX_DURATION / 1000 for value in values):
            raise column.fault(line, _NO_DURATION)
        found.append(np.array([round(1000 * value) for value in values]))
    if not column.unit:
        _require_seconds(column, found)
    return found


def _estimates(column: Column) -> list[int]:
    """Milliseconds, and 0 where a cell is empty."""
    seconds = column.durations()
    column.refuse(seconds.notna() & ~seconds.between(0, MAX_DURATION / 1000), _NO_DURATION)
    return list(np.ceil((1000 * seconds).round(3)).fillna(0).astype(int).tolist())


def _require_seconds(column: Column, milliseconds: list[np.ndarray]) -> None:
    """Tasks of some milliseconds are common, but no cluster runs most of them in less than one."""
    is_nothing = pd.Series([not own.any() for own in milliseconds], column.cells.index)
    is_tiny = is_nothing & column.cells.str.contains("[1-9]")
    if is_tiny.sum() > (~is_nothing).sum():
        mend = f"Give the unit, as in {column.flag}:days"
        column.refuse(is_tiny, f"can't be seconds, as most tasks would take under 1 ms. {mend}")


def _pieces(cell: str) -> list[str]:
    return re.sub(r"[,;] ", " ", cell).replace(",", ".").split() or [cell]
