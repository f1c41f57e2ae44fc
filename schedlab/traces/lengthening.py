"""A log of rigid jobs in its own format, with some jobs running for longer. The leak test reads it."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from schedlab.traces import plain_csv, sacct_layout, swf
from schedlab.traces.table import Header, find_header, plain_name
from schedlab.traces.text import read_head, read_pieces

DAY_S = 86_400
_IDS, _ENDS = ("job_id", "jobid", "jobidraw"), {"runtime", "elapsed", "elapsedraw", "end", "end_time"}
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+:\d\d:\d\d)")


def lengthener(path: Path, columns: str | None) -> Callable[[set[str], int], str] | None:
    """A function from some jobs' ids and a number of days to the text. None if it is no SWF and no table."""
    head, named = read_head(path), {}
    for field, _, column in (pair.partition("=") for pair in (columns or "").split(",") if "=" in pair):
        field = plain_name(field)
        named[plain_name(column.partition(":")[0])] = plain_csv.FIELD_SPELLINGS.get(field, field)
    if header := find_header(head, plain_csv.SPELLINGS | sacct_layout.SPELLINGS | named):
        return partial(_table, "".join(read_pieces(path)), header)
    return partial(_swf, "".join(read_pieces(path))) if swf.recognises(head) else None


def _swf(text: str, ids: set[str], days: int) -> str:
    def longer(job: re.Match[str]) -> str:
        return job[1] + _later(job[3], days) if job[2] in ids else job[0]

    return re.sub(r"(?m)^([ \t]*(\d+)[ \t]+\S+[ \t]+\S+[ \t]+)(\S+)", longer, text)


def _table(text: str, header: Header, ids: set[str], days: int) -> str:
    *above, body = text.split("\n", header.line)
    # sacct quotes nothing.
    is_bare = header.separator == "|" and '"' not in above[-1]
    rows = [line.split("|") for line in body.split("\n")] if is_bare else _cells(body, header.separator)
    key = next((header.names.index(name) for name in _IDS if name in header.names), None)
    ends = [at for at, name in enumerate(header.names) if name in _ENDS]
    for number, row in enumerate((row for row in rows if len(row) >= len(header.names)), 1):
        if (str(number) if key is None else row[key].strip()) in ids:
            for at in ends:
                row[at] = _later(row[at].strip(), days)
    if is_bare:
        return "\n".join([*above, *map("|".join, rows)])
    written = io.StringIO()
    csv.writer(written, delimiter=header.separator, lineterminator="\n").writerows(rows)
    return "\n".join([*above, written.getvalue()])


def _cells(body: str, separator: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True))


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
