"""Writing our plain CSV of stages, so that reading it gives the same jobs."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from schedlab.traces.dag.csv_reader import LAYOUT
from schedlab.traces.dag.model import Dag, DagLog, Stage, condensed

# A spreadsheet's cell holds 32,767 characters.
DURATIONS_PER_ROW = 2000
LONGEST_PARENTS = 30_000


def render(log: DagLog) -> bytes:
    table = pd.DataFrame([row for job in log.jobs for row in _rows(job)], columns=list(LAYOUT.fields))
    return LAYOUT.render(table, optional=("submit", "executors", "wave", "estimate"))


def _rows(job: Dag) -> Iterator[tuple[str, ...]]:
    names = _stage_names(job)
    submit = "" if job.submit is None else _seconds(np.array([job.submit]))
    for name, stage in zip(names, job.stages, strict=True):
        parents, tasks = " ".join(names[parent] for parent in stage.parents), str(stage.tasks)
        estimate = _seconds(np.array([stage.declared])) if stage.declared else ""
        for executors, wave, durations in _lists(stage):
            for first in range(0, len(durations), DURATIONS_PER_ROW):
                cell = _seconds(durations[first : first + DURATIONS_PER_ROW])
                yield job.name, submit, name, parents, tasks, executors, wave, cell, estimate
                parents = tasks = estimate = ""


def _stage_names(job: Dag) -> list[str]:
    """Names that a list of parents can hold: the stages' own if possible, else their places."""
    names = [re.sub(r"^'|[\s,;|\0]+", "_", stage.name) for stage in job.stages]
    longest = max(
        len(stage.name) + sum(len(names[each]) + 1 for each in stage.parents) for stage in job.stages
    )
    if all(names) and len(set(names)) == len(names) and longest <= LONGEST_PARENTS:
        return names
    return [str(place) for place in range(len(names))]


def _lists(stage: Stage) -> Iterator[tuple[str, str, np.ndarray]]:
    if stage.recorded is not None:
        yield "", "", condensed(stage.recorded)
    for level, waves in (stage.profile or {}).items():
        for wave, durations in waves._asdict().items():
            yield str(level), wave, durations


def _seconds(milliseconds: np.ndarray) -> str:
    return " ".join([f"{seconds:.14g}" for seconds in (milliseconds / 1000).tolist()])
