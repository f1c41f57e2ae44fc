"""KaiS's request files, one for each access point. They have the layout of Alibaba's `batch_task` table."""

import csv
import re

import numpy as np
import pandas as pd

from schedlab.traces.dag.alibaba import COLUMNS, DAY, STATUSES
from schedlab.traces.edge.rows import bounded
from schedlab.traces.gpu.columns import copies_in
from schedlab.traces.io.table import MAX_TITLE_LINES, SEPARATORS, Header, find_header, read_columns
from schedlab.traces.io.text import HEAD_CHARACTERS
from schedlab.traces.slips import REPEATED, STRAY, stray

FORMAT = "kais"
REQUIRED = ("task_type", "start_time", "end_time", "plan_cpu")
CPU_OF_A_CORE = 100
_NUMBER = re.compile(r"[\d.]+")


def recognises(head: str) -> bool:
    return _named_header(head) is not None or _first_row(head) is not None


def is_wider_than_alibabas(head: str) -> bool:
    """KaiS's second file has a tenth column, which is mostly empty."""
    row = _first_row(head)
    return row is not None and len(row.names) > len(COLUMNS)


def parse(text: str, source: str, access_point: str) -> pd.DataFrame:
    """As in KaiS, a file's clock starts at its first row, so that the files play side by side."""
    body, header = _table(text)
    header.require(REQUIRED, source)
    columns = read_columns(body, header, (*REQUIRED, "job_name"), source)
    kind = columns["task_type"].numbers()
    if (faulty := ~(kind % 1 == 0)).any():
        raise columns["task_type"].fault(faulty.idxmax(), "is not a whole number")
    start, end = columns["start_time"].instants(), columns["end_time"].instants()
    # Alibaba's records begin on the second day, and 0 stands for an unknown time.
    start = start.where((start > 0) | ((start == 0) & (end < DAY)))
    is_stray = stray(start)
    start = start.mask(is_stray)
    columns["plan_cpu"].require_ungrouped()
    work = columns["plan_cpu"].numbers() / CPU_OF_A_CORE
    return pd.DataFrame(
        {
            "job_id": np.char.add(f"{access_point}/", np.arange(1, len(kind) + 1).astype(str)),
            "submit": start - start.min(),
            "access_point": access_point,
            "service": "type-" + kind.astype(np.int64).astype(str),
            "work": bounded(columns["plan_cpu"], work, "cores"),
            "deadline": bounded(columns["end_time"], end - start, "s after the start"),
            REPEATED: copies_in(columns, "job_name", "start_time"),
            STRAY: is_stray,
        }
    )


def _table(text: str) -> tuple[str, Header]:
    head = text[:HEAD_CHARACTERS]
    named, row = _named_header(head), _first_row(head)
    if named:
        unnamed = [""] * (len(row.names) - len(named.names)) if row else []
        return text, named._replace(names=named.names + unnamed)
    assert row is not None
    # A line with several numbers is a request, however broken, and no title.
    above = head.split("\n")[: row.line - 1]
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in _cells(line, row.separator)) for line in above]
    title_lines = next((at for at, count in enumerate(numbers) if count >= 3), len(above))
    return "\n" * title_lines + text.split("\n", title_lines)[-1], row._replace(line=0)


def _named_header(head: str) -> Header | None:
    header = find_header(head, {name: name for name in COLUMNS})
    # With one column absent it is still this table, so that the message can name that column.
    return header if header and len(set(REQUIRED) - set(header.names)) <= 1 else None


def _first_row(head: str) -> Header | None:
    """Where the first request stands, and the names of its cells."""
    for number, line in enumerate(head[:HEAD_CHARACTERS].split("\n")[: MAX_TITLE_LINES + 1], 1):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            if len(cells) >= len(COLUMNS) and cells[COLUMNS.index("status")].lower() in STATUSES:
                return Header(number, separator, COLUMNS + [""] * (len(cells) - len(COLUMNS)))
    return None


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
