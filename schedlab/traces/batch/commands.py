"""`schedlab trace` on logs of rigid jobs."""

from schedlab.files import PathLike
from schedlab.traces.batch import bursty, lublin
from schedlab.traces.batch.entries import read_jobs
from schedlab.traces.batch.model import JobLog
from schedlab.traces.batch.options import USUAL_LOADS, ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.batch.plain_csv import render as render
from schedlab.traces.families import Facts, Outline, described


def read(path: PathLike, chosen: InspectOptions) -> JobLog:
    is_look = not isinstance(chosen, ConvertOptions)
    needs = {"peak_will_do": True, "any_clusters": True} if is_look else {"further": True}
    return read_jobs(path, chosen.processors, chosen.columns, chosen.partition, **needs)


def generate(chosen: GenerateOptions) -> JobLog:
    model = lublin.generate if chosen.scenario == "lublin" else bursty.generate
    return model(chosen.jobs, chosen.processors, chosen.load or USUAL_LOADS[chosen.scenario], chosen.seed)


def facts(log: JobLog, _: InspectOptions) -> Facts:
    found: Facts = {"users": int(log.jobs.user[log.jobs.user != ""].nunique()), "span_s": log.span_s}
    if len(log.clusters) > 1:
        first = next(iter(log.clusters))
        note = f"each cluster has a size and load of its own. Pick one: --partition {first}."
        return found | {"load": None, "clusters": log.clusters, "caveats": [*log.notes, note]}
    found = {"processors": log.processors, **found, "load": log.load}
    extras = {"partitions": log.partitions if len(log.partitions) > 1 else None, "caveats": log.notes}
    return found | {name: extra for name, extra in extras.items() if extra}


def describe(found: Facts) -> Facts:
    places = {name: found[name] for name in ("clusters", "partitions") if name in found}
    return described(found, "processors", "users") | places


def outline(log: JobLog, _: InspectOptions) -> Outline:
    jobs = log.jobs
    spreads = {"run time (s)": jobs.runtime, "processors": jobs.processors}
    if jobs.estimate.any():
        spreads["estimate (s)"] = jobs.estimate[jobs.estimate > 0]
    work = jobs.runtime.astype(float) * jobs.processors
    capacity = None if len(log.clusters) > 1 else log.processors
    return Outline("jobs", spreads, jobs.submit, work, "processors", capacity)
