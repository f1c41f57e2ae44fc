"""Gavel's traces, which have no header, and its table of throughputs.

A trace has 7 or 10 fields, of which the job type, steps, GPUs, arrival and weight are used. Without
`--speeds`, it takes `simulation_throughputs.json` from its own folder or one of the three above. Speeds while
sharing a GPU aren't used, and a job of a size that wasn't measured is dropped.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.model import MOST_TASKS, PACKED, SPREAD, Model
from schedlab.traces.gpu.rows import job_table, weights
from schedlab.traces.io.decoding import decode
from schedlab.traces.io.header import Header, Row, cells_of, find_rows, trimmed
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import HEAD_CHARACTERS, Source
from schedlab.traces.io.table import Table

FORMAT, ABOUT = "gavel", "Gavel's traces"
THROUGHPUTS = "simulation_throughputs.json"
_COLUMNS = (
    ["job_type", "command", "flag", "needs_data", "steps", "arrival", "gpus"],
    ["job_type", "command", "folder", "flag", "needs_data", "steps", "gpus", "weight", "deadline", "arrival"],
)
_WHAT = "Gavel's throughputs"
_SPREAD_SUFFIX = "_unconsolidated"
_KEY = re.compile(r"\(u?'(.+)', *(\d{1,9})\)")


class _Throughput(msgspec.Struct):
    """The other fields are the speeds while sharing a GPU."""

    alone: Annotated[float, msgspec.Meta(ge=0)] = msgspec.field(name="null")


def sniff(head: str) -> bool:
    return _header(head) is not None


def parse(source: Source) -> Rows:
    header = _header(source.head)
    assert header is not None
    layout = Layout(plain_fields(*header.names), ())
    whole, _, last = "".join(source.pieces(layout.most_lines)).rstrip().rpartition("\n")
    is_cut = 0 < len(trimmed(cells_of(last[:HEAD_CHARACTERS], header.separator))) < len(header.names)
    table = Table(replace(source, content=whole) if is_cut else source, layout, header)
    columns = table.read()
    jobs = job_table(
        submit=columns["arrival"].instants(),
        model=columns["job_type"].filled(),
        workers=columns["gpus"].counts(),
        work=columns["steps"].counts(),
        weight=weights(columns["weight"]) if "weight" in columns else 1.0,
    )
    dropped = {"the last line is cut off": int(is_cut), **table.dropped}
    return Rows(jobs, FORMAT, dropped, {REPEATED: table.repeated(columns, jobs.submit)})


def holds_throughputs(head: str) -> bool:
    return re.search(r'"\(u?\'[^"\n]{1,200}\)"\s*:\s*\{', head) is not None


def parse_throughputs(text: str, source: str) -> dict[str, Model]:
    """Where a job type has no speeds over several servers, those on one server stand in."""
    document = decode(text, dict[str, dict[str, msgspec.Raw]], source, _WHAT)
    readings: dict[str, list[tuple[int, str, int, float]]] = defaultdict(list)
    for section, entries in document.items():
        gpu_type = section.lower().removesuffix(_SPREAD_SUFFIX)
        placement = PACKED if gpu_type == section.lower() else SPREAD
        for key, entry in entries.items():
            place = f"{source}, section {section[:40]!r}, entry {key[:60]!r}"
            parts = _KEY.fullmatch(key)
            if not parts or not 1 <= int(parts[2]) <= MOST_TASKS:
                raise SchedlabError(
                    f"{place}: not a job type with 1 to {MOST_TASKS} GPUs. "
                    "Write it like ('LM (batch size 5)', 2)."
                )
            speed = decode(bytes(entry).decode(), _Throughput, place, _WHAT).alone
            readings[parts[1]].append((placement, gpu_type, int(parts[2]), speed))
    return {name: _model(each) for name, each in readings.items() if any(speed for *_, speed in each)}


def _model(readings: list[tuple[int, str, int, float]]) -> Model:
    widest = max(gpus for _, _, gpus, _ in readings)
    speeds = {gpu_type: np.zeros((2, 1, widest + 1)) for _, gpu_type, _, _ in readings}
    for placement, gpu_type, gpus, speed in sorted(readings):
        speeds[gpu_type][placement:, 0, gpus] = speed
    return Model(speeds)


def _header(head: str) -> Header | None:
    """A job shows by its flag, like `--num_steps`."""

    def is_job(names: list[str], row: Row) -> bool:
        flag = row[names.index("flag")]
        return len(trimmed(row)) == len(names) and re.fullmatch(r"'?--?[a-zA-Z][\w-]*", flag) is not None

    return find_rows(head, _COLUMNS, is_job, under_any_header=True)
