"""`schedlab trace` on requests."""

from schedlab.files import PathLike
from schedlab.traces.edge import generator
from schedlab.traces.edge.model import RequestLog
from schedlab.traces.edge.options import ConvertOptions, GenerateOptions, InspectOptions
from schedlab.traces.edge.plain_csv import render as render
from schedlab.traces.edge.rows import read_requests
from schedlab.traces.families import Facts, Outline, described


def read(path: PathLike, chosen: InspectOptions | ConvertOptions) -> RequestLog:
    return read_requests(path, chosen.columns)


def generate(chosen: GenerateOptions) -> RequestLog:
    return generator.generate(chosen.jobs, chosen.cores, chosen.pattern, seed=chosen.seed)


def facts(log: RequestLog, chosen: InspectOptions) -> Facts:
    offered = log.offered_cores
    return {
        "access_points": int(log.jobs.access_point.nunique()),
        "services": len(log.services),
        "span_s": log.span_s,
        "offered_cores": offered,
        "load": offered / chosen.cores if offered and chosen.cores else None,
    }


def describe(found: Facts) -> Facts:
    offered = found["offered_cores"] and f"{found['offered_cores']:,.2f} cores"
    # Requests often span minutes.
    return described(found, "access_points", "services", offered=offered) | {
        "span": f"{found['span_s']:,.0f} s"
    }


def outline(log: RequestLog, chosen: InspectOptions) -> Outline:
    spreads = {"work (s)": log.jobs.work, "deadline (s)": log.jobs.deadline}
    return Outline("requests", spreads, log.jobs.submit, log.jobs.work, "cores", chosen.cores)
