"""`schedlab trace` on deep-learning jobs."""

from schedlab.files import PathLike
from schedlab.traces.families import Facts, Outline, described
from schedlab.traces.gpu import generator
from schedlab.traces.gpu.model import NO_MODEL, PACKED, GpuLog, Model
from schedlab.traces.gpu.options import ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.gpu.plain_csv import render as render
from schedlab.traces.gpu.speeds import read_gpu_jobs


def read(path: PathLike, chosen: InspectOptions | ConvertOptions) -> GpuLog:
    return read_gpu_jobs(path, chosen.speeds, chosen.columns, need_speeds=False)


def generate(chosen: GenerateOptions) -> GpuLog:
    return generator.generate(chosen.scenario, chosen.jobs, chosen.seed, chosen.speeds)


def facts(log: GpuLog, chosen: InspectOptions) -> Facts:
    jobs = log.jobs
    span = float(jobs.submit.iloc[-1] - jobs.submit.iloc[0])
    demand = _gpu_seconds(log)
    offered = demand / span if span and demand is not None else None
    return {
        "tenants": int(jobs.tenant[jobs.tenant != ""].nunique()),
        "models": int(jobs.model[jobs.model != NO_MODEL].nunique()),
        "span_s": span,
        "scenario": log.scenario,
        "offered_gpus": offered,
        "load": offered / chosen.gpus if offered and chosen.gpus else None,
    }


def describe(found: Facts) -> Facts:
    offered = found["offered_gpus"] and f"{found['offered_gpus']:,.1f} GPUs"
    return described(found, "tenants", "models", offered=offered)


def outline(log: GpuLog, chosen: InspectOptions) -> Outline:
    """A job with a model has work in that model's own unit, and no duration."""
    jobs = log.jobs
    is_timed = bool((jobs.model == NO_MODEL).all())
    spreads = {
        "duration (s)" if is_timed else "work, in its model's unit": jobs.work,
        "workers": jobs.workers,
    }
    work = jobs.work * jobs.workers if is_timed else None
    return Outline("jobs", spreads, jobs.submit, work, "GPUs", chosen.gpus)


def _gpu_seconds(log: GpuLog) -> float | None:
    """At the sizes that the jobs ask for, and the mean of their packed speeds over the types of GPU."""
    total = 0.0
    for (name, workers), work in log.jobs.groupby(["model", "workers"]).work.sum().items():
        speed = 1.0 if name == NO_MODEL else _mean_speed(log.models.get(name), workers)
        if not speed:
            return None
        total += workers * work / speed
    return float(total)


def _mean_speed(model: Model | None, workers: int) -> float:
    if model is None or model.has_servers:
        return 0.0
    return float(sum(grid[PACKED, 0, workers] for grid in model.speeds.values()) / len(model.speeds))
