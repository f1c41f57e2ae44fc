"""The events of a Spark application that tell what its jobs did, under the names of Spark's JsonProtocol."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from schedlab.errors import SchedlabError
from schedlab.traces.dag.model import MAX_SUBMIT
from schedlab.traces.io.decoding import NotJson, decode
from schedlab.traces.io.source import CutOff, read_head, read_lines

WHAT = "the event log of Spark 1.4 or later"
CODECS = {"LZ4Block": "lz4", r"\x82SNAPPY": "snappy", "ZV\0": "lzf", "ZV\1": "lzf"}

Instant = Annotated[int, msgspec.Meta(ge=0, le=MAX_SUBMIT)]


def _spelled(field: str) -> str:
    return field.title().replace("_", " ").replace("Id", "ID").replace("Rdd", "RDD").replace(" Of ", " of ")


class _Record(msgspec.Struct, rename=_spelled):
    pass


class ApplicationStart(_Record):
    app_id: str | None = None
    app_attempt_id: str | None = None


class RddInfo(_Record):
    rdd_id: int


class StageInfo(_Record):
    stage_id: int
    number_of_tasks: int
    parent_ids: list[int]
    rdd_info: list[RddInfo] = []


class Properties(msgspec.Struct):
    execution_id: str | int | None = msgspec.field(default=None, name="spark.sql.execution.id")


class JobStart(_Record):
    job_id: int
    submission_time: Instant
    stage_infos: list[StageInfo]
    properties: Properties | None = None


class JobResult(_Record):
    result: str


class JobEnd(_Record):
    job_id: int
    job_result: JobResult


class TaskEndReason(_Record):
    reason: str


class TaskInfo(_Record):
    index: int
    launch_time: Instant
    finish_time: Instant
    partition_id: int = -1


class TaskEnd(_Record):
    stage_id: int
    task_end_reason: TaskEndReason
    task_info: TaskInfo
    stage_attempt_id: int = 0


class Accumulable(_Record):
    id: int


class CompletedStage(_Record):
    stage_id: int
    accumulables: list[Accumulable] = []


class StageCompleted(_Record):
    stage_info: CompletedStage


class Metric(msgspec.Struct, rename="camel"):
    accumulator_id: int


class Operator(msgspec.Struct):
    children: "list[Operator]" = []
    metrics: list[Metric] = []


class Plan(msgspec.Struct, rename="camel"):
    """A query's first plan, or one that adaptive execution puts in its place."""

    execution_id: int
    spark_plan_info: Operator


class QueryEnd(msgspec.Struct, rename="camel"):
    execution_id: int
    error_message: str | None = None
    """Empty after a success. Older versions of Spark don't give it."""


class _Named(_Record):
    event: str


Event = ApplicationStart | JobStart | JobEnd | TaskEnd | StageCompleted | Plan | QueryEnd
_SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQL"
_NEEDED: dict[str, type[Event]] = {
    f"SparkListener{kind.__name__}": kind for kind in (ApplicationStart, JobStart, JobEnd, TaskEnd)
}
# A query can do without these: its edges then follow from the order of its jobs.
_HELPFUL: dict[str, type[Event]] = {
    "SparkListenerStageCompleted": StageCompleted,
    f"{_SQL}ExecutionStart": Plan,
    f"{_SQL}AdaptiveExecutionUpdate": Plan,
    f"{_SQL}ExecutionEnd": QueryEnd,
}
_NAME = re.compile(r'"Event"\s*:\s*"([^"]*)"')


def codec_of(head: str) -> str | None:
    return next((codec for magic, codec in CODECS.items() if head.startswith(magic)), None)


def events(file: Path) -> Iterator[Event]:
    """Raises `CutOff` at the end if the last line is incomplete, as it is while the application runs."""
    if codec := codec_of(read_head(file)):
        raise SchedlabError(
            f"{file} is packed with Spark's own {codec} framing, which schedlab doesn't read. Unpack it "
            "with Spark's codec, or record it with spark.eventLog.compression.codec=zstd."
        )
    lines = ((number, line) for number, line in enumerate(read_lines(file), 1) if not line.isspace())
    for number, line in lines:
        try:
            event = _event(line.strip(), f"{file}, line {number}")
        except NotJson as error:
            if next(lines, None) is None:
                raise CutOff(str(error)) from None
            raise
        if event is not None:
            yield event


def _event(line: str, place: str) -> Event | None:
    """Most lines are of no use, and are never decoded."""
    found = _NAME.search(line) if line.endswith("}") else None
    name = found[1] if found else decode(line, _Named, place, WHAT).event
    if name in _NEEDED:
        return decode(line, _NEEDED[name], place, WHAT)
    try:
        return decode(line, _HELPFUL[name], place, WHAT) if name in _HELPFUL else None
    except NotJson:
        raise
    except SchedlabError:
        return None
