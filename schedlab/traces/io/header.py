"""Where a table begins in its file, and what parts its cells."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from schedlab.traces.io.source import HEAD_CHARACTERS

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
_LINES_BELOW_TITLE = 3
_NUMBER = re.compile(r"-?[\d.,]+")

Row = list[str]


class Header(NamedTuple):
    line: int
    """The last line above the rows."""
    separator: str
    names: list[str]
    is_written: bool = True
    """False for a table whose columns are known by their places."""


def first_lines(text: str) -> list[str]:
    """Those that may be a title or a header."""
    return text[:HEAD_CHARACTERS].split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1]


def cells_of(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def trimmed(row: Row) -> Row:
    """Up to the last cell that isn't empty."""
    return row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)]


def plain_name(cell: str) -> str:
    """A column's name, whatever its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


@lru_cache(maxsize=1)  # Every format sniffs the same head.
def _possible_headers(head: str) -> list[Header]:
    return [
        Header(number, separator, trimmed(list(map(plain_name, cells_of(line, separator)))))
        for number, line in enumerate(first_lines(head), 1)
        # Unless it parts cells, a leading semicolon marks a comment.
        for separator in (";" if line.lstrip().startswith(";") else SEPARATORS)
        if separator in line
    ]


def find_header(head: str, fields: Mapping[str, str]) -> Header | None:
    """The first line that names two fields. `fields` has, by a column's plain name, the one that it gives.

    A title may name some too, as a pasted command does. Then a line just below it names more.
    """
    best, most = None, 1
    for header in _possible_headers(head):
        if best and header.line > best.line + _LINES_BELOW_TITLE:
            break
        if (count := len({fields[name] for name in header.names if name in fields})) > most:
            best, most = header, count
    return best


def find_rows(
    head: str, layouts: Iterable[Row], is_row: Callable[[Row, Row], object], *, under_any_header: bool = False
) -> Header | None:
    """Where a table without a header begins. Each of the `layouts` names the columns that it may have.

    `is_row(names, cells)` knows its rows, among those with enough cells.
    """
    lines = first_lines(head)
    for names, separator in product(layouts, SEPARATORS):
        rows = [cells_of(line, separator) if separator in line else [] for line in lines]
        places = [at for at, row in enumerate(rows) if len(row) >= len(names) and is_row(names, row)]
        if not places:
            continue
        # A line with several numbers is a row, however damaged, and no title.
        numbers = (sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows[: places[0]])
        above = next((at for at, count in enumerate(numbers) if count >= 3), places[0])
        if under_any_header or all(len(trimmed(row)) < len(names) - 2 for row in rows[:above]):
            return Header(above, separator, names, is_written=False)
    return None
