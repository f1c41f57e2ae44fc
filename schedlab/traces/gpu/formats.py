"""Reading a log of deep-learning jobs in any format."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch import swf
from schedlab.traces.dag import formats as dag_formats
from schedlab.traces.edge import recognition as edge
from schedlab.traces.gpu import philly_log, pollux_speeds, recognition
from schedlab.traces.gpu.lines import read_table
from schedlab.traces.gpu.linking import link
from schedlab.traces.gpu.model import NO_MODEL, PACKED, GpuLog, Model
from schedlab.traces.gpu.rows import Rows, has_servers
from schedlab.traces.gpu.speeds import Speeds, find_near, read_speeds
from schedlab.traces.io.table import TOTALS, without_totals
from schedlab.traces.io.text import read_head, read_text
from schedlab.traces.pods import recognition as pods


def recognises(path: Path) -> bool:
    return not path.is_dir() and recognition.recognises(read_head(path))


def read_gpu_jobs(path: PathLike, speeds: PathLike | None = None, *, need_speeds: bool = True) -> GpuLog:
    """The content, not the name, tells the format. Without `need_speeds`, some models may be missing."""
    path, source = Path(path), str(path)
    if pollux_speeds.applications_in(path):
        raise _holds_speeds(path)
    pods.refuse_pods_files(path)
    head = read_head(path)
    if dag_formats.recognises(path):
        raise SchedlabError(
            f"{path} is not a log of deep-learning jobs. Its format is for {edge.dag_or_edge(head)}."
        )
    if (reader := recognition.reader_of(head)) is None:
        raise _refusal(path, head)
    if reader is philly_log:
        rows = philly_log.parse(read_text(path), source)
    else:
        rows = _without_totals(reader, read_table(path), source)
    found = Path(speeds) if speeds else find_near(path, rows.format)
    return link(rows, read_speeds(found) if found else Speeds(), source, need_speeds=need_speeds)


def facts(log: GpuLog, gpus: int | None) -> dict[str, Any]:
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
        "load": offered / gpus if offered and gpus else None,
    }


def _without_totals(reader: ModuleType, text: str, source: str) -> Rows:
    body, totals = without_totals(text, reader.recognises)
    rows: Rows = reader.parse(body, source)
    return replace(rows, dropped=rows.dropped | {TOTALS: totals})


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
    if model is None or has_servers(model):
        return 0.0
    return float(sum(grid[PACKED, 0, workers] for grid in model.speeds.values()) / len(model.speeds))


def _holds_speeds(path: Path) -> SchedlabError:
    return SchedlabError(f"{path} holds speeds, not jobs. Give it as --speeds.")


def _refusal(path: Path, head: str) -> SchedlabError:
    read_text(path)  # Says so if the file is empty or not text.
    if recognition.recognises(head):
        return _holds_speeds(path)
    edge.refuse_edge_files(path, head)
    if swf.recognises(head) or edge.is_rigid(head):
        return SchedlabError(f"{path} is a log of jobs on processors. Its format is for the batch world.")
    return SchedlabError(f"{path} is not a gpu trace: expected {recognition.EXPECTED}.")
