"""The lines of a log: how many it may have, and their cells where it has no header."""

import csv
from pathlib import Path

from schedlab.errors import SchedlabError
from schedlab.traces.io.text import read_text

MAX_LINES = 2_000_000


def read_table(path: Path) -> str:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise SchedlabError(f"{path} has more than the limit of {MAX_LINES:,} lines. Use a part of it.")
    return text


def without_title(text: str, lines: int) -> str:
    """The other lines keep their numbers."""
    return "\n" * lines + text.split("\n", lines)[-1]


def all_cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    except csv.Error:
        return []


def cells_of(line: str, separator: str) -> list[str]:
    """Up to the last that isn't empty."""
    cells = all_cells(line, separator)
    while cells and not cells[-1]:
        cells.pop()
    return cells
