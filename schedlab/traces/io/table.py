"""Delimited text with a header row, as a spreadsheet or a person saves it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.io.cells import Column
from schedlab.traces.io.text import HEAD_CHARACTERS, pieces_of
from schedlab.traces.splitting import Row, Splitter

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
_LINES_BELOW_TITLE = 3
TOTALS = "a row of totals"
_TOTALS_LABEL = re.compile(rf'[ "]*(grand )?(totals?|sum)[ ":]*[{SEPARATORS}]', re.I)


class Header(NamedTuple):
    line: int
    """0 for a table without one, whose columns are known."""
    separator: str
    names: list[str]

    def title(self, text: str) -> str:
        return "\n".join(first_lines(text)[: self.line - 1])

    def require(self, names: tuple[str, ...], source: str) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise SchedlabError(
                f"{source}, line {self.line}: no column '{missing[0]}'. It needs {', '.join(names)}."
            )


class OwnFormat(NamedTuple):
    """One of our tables, whose title may give its version, as in `# schedlab dag trace v1`."""

    world: str
    version: int
    spellings: Mapping[str, str]
    required: tuple[str, ...]

    def is_named_in(self, head: str) -> bool:
        header = find_header(head, self.spellings)
        title = "\n".join(first_lines(head)[: header.line if header else MAX_TITLE_LINES])
        return self._version_in(title) is not None

    def header(self, text: str, source: str) -> Header:
        header = find_header(text, self.spellings)
        version = self._version_in(header.title(text) if header else text)
        if version and version > self.version:
            raise SchedlabError(
                f"{source} has {self.world} trace format {version}, newer than {self.version}. "
                "Upgrade schedlab."
            )
        if header is None:
            raise SchedlabError(f"{source} has no header. It needs the columns {', '.join(self.required)}.")
        return header

    def _version_in(self, title: str) -> int | None:
        found = re.search(rf"schedlab {self.world} trace v(\d{{1,9}})", title, re.I)
        return int(found[1]) if found else None


def first_lines(text: str) -> list[str]:
    """Those that may be a title or a header."""
    return text[:HEAD_CHARACTERS].split("\n", MAX_TITLE_LINES + 1)[: MAX_TITLE_LINES + 1]


def plain_name(cell: str) -> str:
    """A column's name, whatever its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def find_header(text: str, spellings: Mapping[str, str]) -> Header | None:
    """The first line that names two of the columns. `spellings` maps what users write to our names.

    A title may name some too, as a pasted command does. Then a line just below it names more.
    """
    best, most, ours = None, 1, set(spellings.values())
    for number, line in enumerate(first_lines(text), 1):
        if best and number > best.line + _LINES_BELOW_TITLE:
            break
        # Unless it parts cells, a leading semicolon marks a comment of SWF.
        for separator in ";" if line.lstrip().startswith(";") else SEPARATORS:
            cells = _cells(line, separator) if separator in line else []
            names = [spellings.get(cell, cell) for cell in map(plain_name, cells)]
            if (count := len(ours.intersection(names))) > most:
                while not names[-1]:
                    names.pop()
                best, most = Header(number, separator, names), count
    return best


def without_totals(text: str, is_table: Callable[[str], bool]) -> tuple[str, int]:
    """A spreadsheet's last row may be its sums, which would pass for one huge job. Counts the rows cut."""
    above, _, last = text.rstrip(f" \n{SEPARATORS}").rpartition("\n")
    return (above, 1) if _TOTALS_LABEL.match(last) and is_table(above) else (text, 0)


def read_columns(
    text: str | Iterable[str], header: Header, wanted: tuple[str, ...], source: str
) -> dict[str, Column]:
    """Those of `wanted` that the header has. Empty rows and repeats of the header are passed over.

    `text` may come as the pieces of `read_pieces`.
    """
    return joined(read_frames(text, header, wanted, source), header, source)


def read_frames(
    text: str | Iterable[str],
    header: Header,
    wanted: tuple[str, ...],
    source: str,
    *,
    is_quoted: bool = True,
    mend: Callable[[Row, int], Row] | None = None,
) -> Iterator[pd.DataFrame]:
    """The same cells, some thousands of rows at a time, for a reader that keeps only a part of them."""
    for name in wanted:
        if header.names.count(name) > 1:
            raise SchedlabError(f"{source}, line {header.line}: two columns mean '{name}'. Remove one.")
    pieces = pieces_of(text) if isinstance(text, str) else iter(text)
    # A piece is longer than a head, so the first holds the header.
    *above, body = (next(pieces, "").removesuffix("\n") + "\n").split("\n", header.line)
    header_row = _cells(above[-1], header.separator) if above else None
    places = [at for at, name in enumerate(header.names) if name in wanted]
    title = [_cells(line, header.separator) for line in above[:-1]]
    splitter = Splitter(
        source, header.separator, len(header.names), places, header_row, is_quoted, mend, title
    )
    for frame in splitter.frames(chain([body], pieces), header.line):
        yield frame.set_axis([header.names[at] for at in places], axis=1)


def joined(frames: Iterable[pd.DataFrame], header: Header, source: str) -> dict[str, Column]:
    filled = [frame for frame in frames if len(frame)]
    if not filled:
        raise SchedlabError(f"{source} has a header but no rows.")
    table = pd.concat(filled)
    return {name: Column(cells.rename(None), name, source, header.separator) for name, cells in table.items()}


def _cells(line: str, separator: str) -> Row:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
