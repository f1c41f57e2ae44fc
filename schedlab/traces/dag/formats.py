"""Reading a dag trace in any format, from a file or a folder."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch import plain_csv, swf
from schedlab.traces.dag import alibaba, csv_reader, decima, spark, spark_files, tpch, wfformat
from schedlab.traces.dag.collector import Collector
from schedlab.traces.dag.decoding import decode, is_object
from schedlab.traces.dag.folders import files_under, printable
from schedlab.traces.dag.model import DagLog
from schedlab.traces.edge import recognition as edge
from schedlab.traces.gpu import recognition as gpu
from schedlab.traces.io.text import read_head, read_text
from schedlab.traces.pods import recognition as pods

TABLES = (alibaba, csv_reader)
EXPECTED = (
    "Spark event logs, WfCommons workflows, Alibaba's batch_task table, Decima's profiles, "
    f"or CSV with the columns {', '.join(csv_reader.REQUIRED)}"
)


class _Document(msgspec.Struct):
    """The fields that tell the JSON formats apart."""

    format: Any = None
    workflow: msgspec.Raw = msgspec.Raw()


class _Files(NamedTuple):
    event_logs: list[Path]
    workflows: list[Path]
    others: list[Path]
    unreadable: list[SchedlabError]


def recognises(path: Path) -> bool:
    if path.is_dir():
        return True
    # Argo and others put the word "workflow" in their pods.
    if pods.recognises(path):
        return False
    head = read_head(path)
    if is_object(head) and any(word in head for word in ('"workflow"', '"first_wave"', tpch.FORMAT)):
        return True
    return any(reader.recognises(head) for reader in (spark, decima, *TABLES))


def read_dags(path: PathLike) -> DagLog:
    """The content, not the name, tells the format."""
    path, source = Path(path), str(path)
    if path.is_dir():
        return _read_folder(path)
    pods.refuse_pods_files(path)
    head, jobs = read_head(path), Collector(source)
    if spark.recognises(head):
        spark.add(jobs, [path])
        return jobs.log(spark.FORMAT)
    if decima.recognises(head):
        raise SchedlabError(f"{path} is only a part of one of Decima's jobs. Give its folder.")
    text = read_text(path)
    if is_object(head):
        document = decode(text, _Document, source, "a trace")
        if str(document.format).startswith(tpch.FORMAT):
            return tpch.parse(text, source, document.format)
        if document.workflow:
            wfformat.add(jobs, text, path, path.parent)
            return jobs.log(wfformat.FORMAT)
    for reader in TABLES:
        if reader.recognises(head):
            with edge.hinting_at_kais(head):
                log: DagLog = reader.parse(text, source)
            return log
    if gpu.recognises(head):
        raise SchedlabError(f"{path} is not a dag trace. Its format is for the gpu world.")
    edge.refuse_edge_files(path, head)
    if swf.recognises(head) or plain_csv.is_complete(head):
        raise SchedlabError(f"{path} is a log of rigid jobs, without stages. It is for the batch world.")
    raise SchedlabError(f"{path} is not a dag trace: expected {EXPECTED}.")


def facts(log: DagLog, executors: int) -> dict[str, Any]:
    return {
        "stages": sum(len(job.stages) for job in log.jobs),
        "tasks": sum(stage.tasks for job in log.jobs for stage in job.stages),
        "work_s": round(sum(job.work for job in log.jobs)) / 1000,
        "executors": executors,
        "span_s": log.span_s,
        "load": log.load(executors),
        "caveats": log.caveats,
    }


def _read_folder(folder: Path) -> DagLog:
    files = files_under(folder)
    if profiles := [file for file in files if decima.NAME.fullmatch(file.name)]:
        return decima.read(profiles, str(folder))
    jobs, found = Collector(str(folder)), _by_format(files)
    if found.event_logs and found.workflows:
        raise SchedlabError(f"{folder} holds both Spark event logs and workflows. Give a folder of one kind.")
    for error in found.unreadable:
        jobs.pass_over(error)
    if found.event_logs:
        for file in found.others:
            jobs.note("some files hold no event log, and were passed over", printable(file))
        spark.add(jobs, found.event_logs)
        return jobs.log(spark.FORMAT)
    for file in found.others:
        if ".json" in file.name.lower():
            jobs.note("some JSON files hold no workflow, and were passed over", printable(file))
    for file in found.workflows:
        wfformat.add(jobs, read_text(file), file, folder)
    if found.workflows or found.unreadable:
        return jobs.log(wfformat.FORMAT)
    raise SchedlabError(
        f"{folder} is a folder without Spark event logs, WfCommons workflows or Decima's .npy files. "
        "Give any other trace by its file." + edge.hint_for_folder(files)
    )


def _by_format(files: list[Path]) -> _Files:
    found = _Files([], [], [], [])
    for file in files:
        try:
            if spark_files.is_named_as_log(file) or spark.recognises(head := read_head(file)):
                found.event_logs.append(file)
            elif is_object(head) and decode(read_text(file), _Document, str(file), "a trace").workflow:
                found.workflows.append(file)
            elif not spark_files.is_marker(file):
                found.others.append(file)
        except SchedlabError as error:
            found.unreadable.append(error)
    return found
