"""A log of rigid jobs in its own format, with some jobs running for longer. The leak test reads it."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from schedlab.traces import registry
from schedlab.traces.batch import plain_csv, sacct_cells, swf
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Table

DAY_S = 86_400
_LAYOUTS = {"csv": plain_csv.LAYOUT, "sacct": sacct_cells.LAYOUT}
_SWF_PLACES = {"runtime": swf.RUNTIME, "estimate": swf.ESTIMATE}
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+:\d\d:\d\d)")

# By a job's id, which of its `runtime`, `end` and `estimate` grow.
Growing = Mapping[str, Collection[str]]


def lengthener(path: Path, columns: str | None) -> Callable[[Growing, int], str] | None:
    """A function from what grows, and by how many days, to the text. None if it is no SWF and no table."""
    source = Source(path, columns)
    if (format := registry.detect(source, "batch").name) in _LAYOUTS:
        return partial(_table, "".join(source.pieces()), Table(source, _LAYOUTS[format]))
    return partial(_swf, "".join(source.pieces())) if format == "swf" else None


def _swf(text: str, growing: Growing, days: int) -> str:
    def longer(line: re.Match[str]) -> str:
        cells = line[0].split()
        for field, at in _SWF_PLACES.items():
            if field in growing.get(cells[swf.JOB], ()):
                cells[at] = _later(cells[at], days)
        return " ".join(cells)

    return re.sub(rf"(?m)^[ \t]*\d+([ \t]+\S+){{{swf.ESTIMATE}}}", longer, text)


def _table(text: str, table: Table, growing: Growing, days: int) -> str:
    header, named = table.header, table.named
    # Every column that may give a field grows, but for those that the user has replaced.
    known = {name: field for name, field in table.layout.spellings.items() if field not in named}
    known |= {name: field for field, name in named.items()}
    *above, body = text.split("\n", header.line)
    # sacct quotes nothing.
    is_bare = header.separator == "|" and '"' not in above[-1]
    quoted = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True)
    rows = [line.split("|") for line in body.split("\n")] if is_bare else list(quoted)
    key = header.names.index(table.name("job_id")) if "job_id" in table else None
    for number, row in enumerate((row for row in rows if len(row) >= len(header.names)), 1):
        if fields := growing.get(str(number) if key is None else row[key].strip()):
            for at, name in enumerate(header.names):
                row[at] = _later(row[at].strip(), days) if known.get(name) in fields else row[at]
    if is_bare:
        return "\n".join([*above, *map("|".join, rows)])
    written = io.StringIO()
    csv.writer(written, delimiter=header.separator, lineterminator="\n").writerows(rows)
    return "\n".join([*above, written.getvalue()])


def _later(cell: str, days: int) -> str:
    """A duration or an end. What is unknown, or no time at all, stays so."""
    if not re.search("[1-9]", cell):
        return cell
    if number := re.fullmatch(r"(\d+)(\.\d*)?", cell):
        return f"{int(number[1]) + days * DAY_S}{number[2] or ''}"
    if clock := _CLOCK.fullmatch(cell):
        return f"{int(clock[1] or 0) + days}-{clock[2]}"
    with suppress(ValueError):
        return f"{datetime.fromisoformat(cell).date() + timedelta(days)}{cell[10:]}"
    return cell
