"""Delimited text into cells, a piece at a time, so that a log of millions of rows is never held whole."""

import _csv
import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from schedlab.errors import SchedlabError
from schedlab.traces.io.header import Row

_TEXT = pa.large_string()  # What pandas holds, so that nothing is copied.


@dataclass(frozen=True)
class Splitter:
    """Gives the cells at `places`, stripped, in frames that are indexed by line number."""

    source: str
    separator: str
    width: int
    places: Sequence[int]
    header_row: Row | None = None
    """As written, with the empty cell that follows a trailing separator."""
    is_quoted: bool = True
    mend: Callable[[Row, int], Row] | None = None
    """(row, line): the row that was meant by one with more cells than the header."""
    title_rows: Sequence[Row] = ()

    def frames(self, pieces: Iterable[str], line: int) -> Iterator[pd.DataFrame]:
        """Each piece holds whole lines, and the first follows `line`."""
        pieces = filter(None, pieces)
        for piece in pieces:
            frame = self._split_at_once(piece, line)
            if frame is None:
                frame, line = self._split_by_row(piece, pieces, line)
            else:
                line += len(frame)
            yield frame

    def _split_at_once(self, piece: str, line: int) -> pd.DataFrame | None:
        """Arrow is ten times as fast as the csv module. None unless each line is a row like the others."""
        pads_quotes = self.is_quoted and ' "' in piece and re.search(f'(?:^|[\n{self.separator}]) +"', piece)
        if pads_quotes or "\ufeff" in piece:
            return None
        # A quote that is left open swallows the last, empty line, and then the count is wrong.
        content = (piece.removesuffix("\n") + "\n\n").encode()
        lines = content.count(b"\n") - 1
        try:
            width = len(next(self._reader([piece[: piece.find("\n") + 1] or piece])))
            if width < self.width or (self.mend and width != len(self.header_row or ())):
                return None
            names = list(map(str, range(width)))
            read = [names[at] for at in (*self.places, *range(self.width, width))]
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.is_quoted and '"',
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(include_columns=read, column_types=dict.fromkeys(read, _TEXT)),
            )
        except (csv.Error, pa.ArrowInvalid):
            return None
        if len(table) != lines + 1:
            return None
        cells = [pc.utf8_trim_whitespace(column[:lines]) for column in table.columns]
        filled = np.array([pc.binary_length(column).to_numpy() > 0 for column in cells])
        if not filled.any(axis=0).all() or filled[len(self.places) :].any() or self._may_repeat_header(cells):
            return None
        return self._frame(cells, pd.RangeIndex(line + 1, line + 1 + lines))

    def _may_repeat_header(self, cells: Sequence[pa.ChunkedArray]) -> bool:
        return bool(self.header_row and pc.index(cells[0], self.header_row[self.places[0]]).as_py() >= 0)

    def _split_by_row(self, piece: str, later: Iterator[str], above: int) -> tuple[pd.DataFrame, int]:
        """Gives the last line too, since a quoted cell may run on into the `later` pieces."""
        pending, line, rows = _lines(piece), above, {}

        def lines() -> Iterator[str]:
            while pending:
                yield pending.popleft()
                if not pending:  # The reader asks for more only from within a quoted cell.
                    pending.extend(_lines(next(later, "")))
            raise csv.Error("a quote is never closed")

        reader = self._reader(lines())
        try:
            while pending:
                row = [cell.strip() for cell in next(reader)]
                line = above + reader.line_num
                if any(row) and not self._is_header(row):
                    rows[line] = self._fitted(row, line)
        except csv.Error as error:
            raise SchedlabError(f"{self.source}, line {line + 1}: {error}.") from None
        cells = [[row[at] for row in rows.values()] for at in self.places]
        return self._frame(cells, pd.Index(list(rows), np.int64)), line

    def _is_header(self, row: Row) -> bool:
        """Files that were joined repeat it and its title, and each may begin with a byte-order mark."""
        return [row[0].lstrip("\ufeff"), *row[1:]] in (self.header_row, *self.title_rows)

    def _fitted(self, row: Row, line: int) -> Row:
        if self.mend and len(row) > len(self.header_row or ()):
            has_trailer = not row[-1] and len(self.header_row or ()) > self.width
            row = self.mend(row[:-1] if has_trailer else row, line)
        if len(row) < self.width or any(row[self.width :]):
            is_short = len(row) < self.width
            hint = "The file may be cut off" if is_short else "Quote a cell that holds the separator"
            raise SchedlabError(
                f"{self.source}, line {line}: {len(row)} cells under a header of {self.width}. {hint}."
            )
        return row

    def _reader(self, lines: Iterable[str]) -> "_csv.Reader":
        if self.is_quoted:
            return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        return csv.reader(lines, delimiter=self.separator, quoting=csv.QUOTE_NONE)

    def _frame(self, cells: Sequence[Iterable[str]], index: pd.Index) -> pd.DataFrame:
        columns = {at: pd.array(column, "str") for at, column in zip(self.places, cells, strict=False)}
        return pd.DataFrame(columns, index)


def _lines(piece: str) -> deque[str]:
    return deque(f"{line}\n" for line in piece.removesuffix("\n").split("\n") if piece)
