"""Gavel's traces, which have no header, and its table of throughputs."""

import re
from collections import defaultdict
from typing import Annotated

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag.decoding import decode
from schedlab.traces.gpu.columns import copies_in
from schedlab.traces.gpu.lines import cells_of, without_title
from schedlab.traces.gpu.model import MOST_TASKS, PACKED, SPREAD, Model
from schedlab.traces.gpu.rows import Rows, filled, job_table, weights
from schedlab.traces.io.table import SEPARATORS, Header, first_lines, read_columns
from schedlab.traces.slips import REPEATED

FORMAT = "gavel"
THROUGHPUTS = "simulation_throughputs.json"
_LAYOUTS = (
    ["job_type", "command", "flag", "needs_data", "steps", "arrival", "gpus"],
    ["job_type", "command", "folder", "flag", "needs_data", "steps", "gpus", "weight", "deadline", "arrival"],
)
_WHAT = "Gavel's throughputs"
_SPREAD_SUFFIX = "_unconsolidated"
_KEY = re.compile(r"\(u?'(.+)', *(\d{1,9})\)")


class _Throughput(msgspec.Struct):
    """The other fields are the speeds while sharing a GPU."""

    alone: Annotated[float, msgspec.Meta(ge=0)] = msgspec.field(name="null")


def recognises(head: str) -> bool:
    return _layout(head) is not None


def parse(text: str, source: str) -> Rows:
    layout = _layout(text)
    assert layout is not None
    title_lines, header = layout
    body = without_title(text, title_lines)
    whole, _, last = body.rstrip().rpartition("\n")
    cells = cells_of(last, header.separator)
    is_cut = 0 < len(cells) < len(header.names)
    columns = read_columns(whole if is_cut else body, header, tuple(header.names), source)
    for name in ("gpus", "steps"):
        columns[name].require_ungrouped(is_count=True)
    table = job_table(
        submit=columns["arrival"].instants(),
        model=filled(columns["job_type"]),
        workers=columns["gpus"].numbers(),
        work=columns["steps"].numbers(),
        weight=weights(columns["weight"]) if "weight" in columns else 1.0,
    )
    faults = {REPEATED: copies_in(columns, "job_id", "arrival")}
    return Rows(table, FORMAT, dropped={"the last line is cut off": int(is_cut)}, faults=faults)


def recognises_throughputs(head: str) -> bool:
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


def _layout(text: str) -> tuple[int, Header] | None:
    """How many lines stand above the jobs, and the columns. A job shows by its flag, like `--num_steps`."""
    lines = first_lines(text)
    for separator in SEPARATORS:
        rows = [cells_of(line, separator) for line in lines]
        for names in _LAYOUTS:
            flag = names.index("flag")
            if any(
                len(row) == len(names) and re.fullmatch(r"'?--?[a-zA-Z][\w-]*", row[flag]) for row in rows
            ):
                # A damaged first job must not pass for a title.
                first = next(at for at, row in enumerate(rows) if _is_like_a_job(row, len(names)))
                return first, Header(0, separator, names)
    return None


def _is_like_a_job(row: list[str], width: int) -> bool:
    return len(row) > 3 and any(re.match(r"'?-|\d", cell) for cell in row[2:width])
