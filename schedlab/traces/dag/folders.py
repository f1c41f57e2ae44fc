"""A folder of Spark's event logs, of workflows or of Decima's profiles.

A file that can't be read is named with its fault, and the others are read. Hidden files are passed over.
"""

from pathlib import Path

from schedlab.errors import SchedlabError
from schedlab.traces.dag import decima, spark, wfformat
from schedlab.traces.dag.graph import Collector
from schedlab.traces.dag.model import DagLog
from schedlab.traces.io.source import Source, files_under, printable, read_head

ABOUT = "a folder of logs or workflows"


def sniff(_: str) -> bool:
    return False


def parse_folder(source: Source) -> DagLog:
    folder, files, jobs = source.path, files_under(source.path), Collector(source.name)
    if profiles := [file for file in files if decima.NAME.fullmatch(file.name)]:
        return decima.read_files(profiles, source.name)
    event_logs, workflows, others = list[Path](), list[Path](), list[Path]()
    for file in files:
        try:
            if spark.is_named_as_log(file) or spark.sniff(head := read_head(file)):
                event_logs.append(file)
            elif not file.name.startswith("appstatus_"):  # An empty marker beside a rolled log.
                (workflows if wfformat.sniff(head) else others).append(file)
        except SchedlabError as error:
            jobs.unread.append(error)
    if event_logs and workflows:
        raise SchedlabError(f"{folder} holds both Spark event logs and workflows. Give a folder of one kind.")
    for file in others:
        if event_logs:
            jobs.note("some files hold no event log, and were passed over", printable(file))
        elif ".json" in file.name.lower():
            jobs.note("some JSON files hold no workflow, and were passed over", printable(file))
    spark.add(jobs, event_logs)
    for file in workflows:
        wfformat.add(jobs, file, folder)
    if event_logs or workflows or jobs.unread:
        return jobs.log(spark.FORMAT if event_logs else wfformat.FORMAT)
    raise SchedlabError(
        f"{folder} is a folder without Spark event logs, WfCommons workflows or Decima's .npy files. "
        "Give any other trace by its file."
    )
