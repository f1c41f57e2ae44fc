"""Any world's trace as arrivals, durations and sizes, which is all that its picture needs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.dag.model import DagLog
from schedlab.traces.edge.model import RequestLog
from schedlab.traces.gpu.model import NO_MODEL, GpuLog
from schedlab.traces.jobs import JobLog
from schedlab.traces.pods.model import MILLI, NodeList, PodList


class Outline(NamedTuple):
    noun: str
    """What a row is, in the plural."""
    spreads: dict[str, Iterable[float]]
    """By label, a figure of each row. A label that ends in ' (s)' is a duration's."""
    submit: Iterable[float] | None = None
    """In seconds. A pool has none."""
    work: Iterable[float] | None = None
    """In seconds of one `resource`."""
    resource: str = ""
    capacity: float | None = None


def of_jobs(log: JobLog) -> Outline:
    jobs = log.jobs
    spreads = {"run time (s)": jobs.runtime, "processors": jobs.processors}
    if jobs.estimate.any():
        spreads["estimate (s)"] = jobs.estimate[jobs.estimate > 0]
    work = jobs.runtime.astype(float) * jobs.processors
    return Outline(
        "jobs", spreads, jobs.submit, work, "processors", None if len(log.clusters) > 1 else log.processors
    )


def of_dags(log: DagLog, executors: int) -> Outline:
    work = np.array([job.work for job in log.jobs]) / 1000
    spreads: dict[str, Iterable[float]] = {
        "work (s)": work,
        "stages": [len(job.stages) for job in log.jobs],
        "tasks": [sum(stage.tasks for stage in job.stages) for job in log.jobs],
    }
    submit = [(job.submit or 0) / 1000 for job in log.jobs] if log.is_timed else None
    return Outline("jobs", spreads, submit, work, "executors", executors)


def of_gpu_jobs(log: GpuLog, gpus: int | None) -> Outline:
    """A job with a model has work in that model's own unit, and no duration."""
    jobs = log.jobs
    is_timed = bool((jobs.model == NO_MODEL).all())
    spreads = {
        "duration (s)" if is_timed else "work, in its model's unit": jobs.work,
        "workers": jobs.workers,
    }
    return Outline("jobs", spreads, jobs.submit, jobs.work * jobs.workers if is_timed else None, "GPUs", gpus)


def of_requests(log: RequestLog, cores: int | None) -> Outline:
    jobs = log.jobs
    spreads = {"work (s)": jobs.work, "deadline (s)": jobs.deadline}
    return Outline("requests", spreads, jobs.submit, jobs.work, "cores", cores)


def of_pods_or_nodes(listed: PodList | NodeList) -> Outline:
    if isinstance(listed, NodeList):
        return Outline("nodes", _amounts(listed.nodes, listed.nodes.gpus))
    pods = listed.jobs
    spreads = _amounts(pods, pods.gpus * pods.gpu_milli / MILLI)
    if not listed.has_times:
        return Outline("pods", spreads)
    resource = "GPUs" if pods.gpus.any() else "cores"
    work = spreads[resource] * pods.runtime
    return Outline("pods", {"life (s)": pods.runtime, **spreads}, pods.submit, work, resource)


def _amounts(table: pd.DataFrame, gpus: pd.Series) -> dict[str, pd.Series]:
    return {"cores": table.cpu_milli / MILLI, "memory (GiB)": table.memory_mib / 1024, "GPUs": gpus}
