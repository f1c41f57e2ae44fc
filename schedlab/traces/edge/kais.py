"""KaiS's request files, one for each access point. They have the layout of Alibaba's `batch_task` table.

Give one file, or a folder of them. `schedlab trace` takes them for stages unless you add `--world edge`. They
are read as KaiS reads them: a row is one request for the service `task_type`, its work is a hundredth of
`plan_cpu`, and its deadline is `end_time` less `start_time`. Each file's clock starts at its first row, so
that the files play side by side.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.edge import sites
from schedlab.traces.edge.model import MAX_ACCESS_POINTS
from schedlab.traces.edge.rows import SOLE_ACCESS_POINT, bounded
from schedlab.traces.io import batch_task
from schedlab.traces.io.header import Header, cells_of, first_lines
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.slips import REPEATED, STRAY, folded, stray
from schedlab.traces.io.source import PARTLY, Source, files_under, printable, require_few, require_text
from schedlab.traces.io.table import TOTALS, Table

ABOUT = "KaiS's request files"
REQUIRED = ("task_type", "start_time", "end_time", "plan_cpu")
LAYOUT = Layout(plain_fields(*REQUIRED, "job_name"), REQUIRED)
CPU_OF_A_CORE = 100
_TABLE_ENDING = re.compile(r"\.[ct]sv(\.(gz|bz2|xz|zst))?$", re.I)


def sniff(head: str) -> float:
    return bool(batch_task.header(head, REQUIRED)) or PARTLY * bool(_header(head))


def parse(source: Source) -> Rows:
    return _joined({_access_point(source.path, source.path.parent): source}, source.name)


def parse_folder(folder: Source) -> Rows:
    files: dict[str, Source] = {}
    for file in filter(_holds_requests, map(Source, files_under(folder.path))):
        if (other := files.setdefault(folded(_access_point(file.path, folder.path)), file)) != file:
            raise SchedlabError(f"{other.name} and {file.name} are files of the same access point. Keep one.")
        require_few(len(files), MAX_ACCESS_POINTS, "access points", folder.name)
    if not files:
        raise SchedlabError(f"{folder.name} is a folder without {ABOUT}. Give any other trace by its file.")
    return _joined({_access_point(file.path, folder.path): file for file in files.values()}, folder.name)


def _joined(files: dict[str, Source], source: str) -> Rows:
    parts, totals = [], 0
    for access_point, file in files.items():
        table = Table(file, LAYOUT, _header(file.head))
        parts.append(_requests(table, access_point))
        totals += table.dropped.get(TOTALS, 0)
        require_few(sum(map(len, parts)), LAYOUT.most_lines or 0, "lines", source)
    rows = pd.concat(parts, ignore_index=True)
    return Rows(rows, "kais", {TOTALS: totals}, {reason: rows.pop(reason) for reason in (REPEATED, STRAY)})


def _requests(table: Table, access_point: str) -> pd.DataFrame:
    """As in KaiS, a file's clock starts at its first row, so that the files play side by side."""
    columns = table.read()
    kind = columns["task_type"].numbers()
    columns["task_type"].refuse(~(kind % 1 == 0), "is not a whole number")
    given, end = columns["start_time"].instants(), columns["end_time"].instants()
    # Alibaba's records begin on the second day, and 0 stands for an unknown time.
    start = given.where((given > 0) | ((given == 0) & (end < batch_task.DAY)))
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
            REPEATED: table.repeated(columns, given, "job_name"),
            STRAY: is_stray,
        }
    )


def _header(head: str) -> Header | None:
    """KaiS's second file has a tenth column, without a name and mostly empty."""
    header = batch_task.header(head, REQUIRED, under_any_header=True)
    if header is None:
        return None
    row = cells_of(next(filter(str.strip, first_lines(head)[header.line :]), ""), header.separator)
    return header._replace(names=header.names + [""] * (len(row) - len(header.names)))


def _holds_requests(file: Source) -> bool:
    """Passing over a table that is damaged would lose its access point in silence."""
    if sniff(file.head):
        return True
    if _TABLE_ENDING.search(file.name) and not sites.sniff(file.head):
        require_text(file.head, file.path)
        raise SchedlabError(f"{file.name} is not one of {ABOUT}. Move it out, or give a trace by its file.")
    return False


def _access_point(file: Path, folder: Path) -> str:
    return _TABLE_ENDING.sub("", printable(file.relative_to(folder))).strip() or SOLE_ACCESS_POINT
