"""`schedlab trace` on graphs of stages."""

from collections.abc import Iterable

import numpy as np

from schedlab.files import PathLike
from schedlab.traces.dag import generator
from schedlab.traces.dag.csv_writer import render as render
from schedlab.traces.dag.graph import read_dags
from schedlab.traces.dag.model import DagLog
from schedlab.traces.dag.options import ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.families import Facts, Outline, described


def read(path: PathLike, chosen: InspectOptions | ConvertOptions) -> DagLog:
    return read_dags(path, chosen.columns)


def generate(chosen: GenerateOptions) -> DagLog:
    return generator.generate(chosen.jobs, chosen.seed)


def facts(log: DagLog, chosen: InspectOptions) -> Facts:
    return {
        "stages": sum(len(job.stages) for job in log.jobs),
        "tasks": sum(stage.tasks for job in log.jobs for stage in job.stages),
        "work_s": round(sum(job.work for job in log.jobs)) / 1000,
        "executors": chosen.executors,
        "span_s": log.span_s,
        "load": log.load(chosen.executors),
        "caveats": log.caveats,
    }


def describe(found: Facts) -> Facts:
    return described(found, "stages", "tasks", "executors")


def outline(log: DagLog, chosen: InspectOptions) -> Outline:
    work = np.array([job.work for job in log.jobs]) / 1000
    spreads: dict[str, Iterable[float]] = {
        "work (s)": work,
        "stages": [len(job.stages) for job in log.jobs],
        "tasks": [sum(stage.tasks for stage in job.stages) for job in log.jobs],
    }
    submit = [(job.submit or 0) / 1000 for job in log.jobs] if log.is_timed else None
    return Outline("jobs", spreads, submit, work, "executors", chosen.executors)
