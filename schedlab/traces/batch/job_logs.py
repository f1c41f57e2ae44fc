"""Reading a log of rigid jobs in any format."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch import batsim, plain_csv, sacct, sacct_layout, swf
from schedlab.traces.dag import formats as dag_formats
from schedlab.traces.edge import recognition as edge_recognition
from schedlab.traces.entries import Entries, Reading, clean
from schedlab.traces.gpu import formats as gpu_formats
from schedlab.traces.gpu import recognition as gpu_recognition
from schedlab.traces.io.text import read_head, read_pieces, require_text
from schedlab.traces.jobs import JobLog
from schedlab.traces.pods import recognition as pods_recognition
from schedlab.traces.renaming import EXAMPLE, REQUIRED, parse_columns


class Format(NamedTuple):
    recognises: Callable[[str], bool]
    parse: Callable[[str, Iterable[str], str, Reading], Entries]


SACCT, TABLE = Format(sacct_layout.recognises, sacct.parse), Format(plain_csv.recognises, plain_csv.parse)
SWF = Format(swf.recognises, swf.parse)
FORMATS = (Format(batsim.recognises, batsim.parse), SACCT, TABLE, SWF)


def read_jobs(
    path: PathLike,
    processors: int | None = None,
    columns: str | None = None,
    partition: str | None = None,
    **needs: bool,
) -> JobLog:
    """The file's content, not its name, tells the format. `needs` are the flags of `Reading`."""
    path, source = Path(path), str(path)
    named, units = parse_columns(columns, plain_csv.FIELD_SPELLINGS)
    reading = Reading(processors, named, units, partition, **needs)
    head = read_head(path)
    require_text(head, path)
    parse = _format_of(path, head, named).parse
    log = clean(parse(head, read_pieces(path), source, reading), reading, source)
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the memory of the text for itself.
    return log


def facts(log: JobLog) -> dict[str, Any]:
    found: dict[str, Any] = {"users": int(log.jobs.user[log.jobs.user != ""].nunique()), "span_s": log.span_s}
    if len(log.clusters) > 1:
        note = (
            f"each cluster has a size and load of its own. Pick one: --partition {next(iter(log.clusters))}."
        )
        return found | {"load": None, "clusters": log.clusters, "caveats": [*log.notes, note]}
    found = {"processors": log.processors, **found, "load": log.load}
    extras = {"partitions": log.partitions if len(log.partitions) > 1 else None, "caveats": log.notes}
    return found | {name: extra for name, extra in extras.items() if extra}


def _format_of(path: Path, head: str, named: Mapping[str, str]) -> Format:
    if sacct_layout.is_complete(head):
        return SACCT
    if named:
        return SWF if swf.takes(named) and SWF.recognises(head) and not TABLE.recognises(head) else TABLE
    _refuse_other_worlds(path, head)
    if found := next((each for each in FORMATS if each.recognises(head)), None):
        return found
    raise SchedlabError(
        f"{path} is not a job log: expected SWF, the output of `sacct -P`, Batsim's JSON, or CSV with the "
        f"columns {', '.join(REQUIRED)}. For other names, add {EXAMPLE}. "
        f"The dag world takes {dag_formats.EXPECTED}.\n"
        f"The gpu world takes {gpu_recognition.EXPECTED}. "
        f"The edge world takes {edge_recognition.EXPECTED}. "
        f"The pods world takes {pods_recognition.expected('pods')}."
    )


def _refuse_other_worlds(path: Path, head: str) -> None:
    pods_recognition.refuse_pods_files(path)
    if dag_formats.recognises(path):
        worlds = edge_recognition.dag_or_edge(head)
        raise SchedlabError(f"{path} is not a log of rigid jobs. Its format is for {worlds}.")
    if gpu_formats.recognises(path) and not plain_csv.has_usual_names(head):
        raise SchedlabError(f"{path} is not a log of jobs on processors. Its format is for the gpu world.")
    edge_recognition.refuse_edge_files(path, head)
