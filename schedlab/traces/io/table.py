"""The one reader of delimited text, as a spreadsheet or a person saves it.

Columns may come in any order, parted by commas, semicolons, tabs or bars. Letter case, spaces and punctuation
in their names don't matter. Other columns, empty rows, a title above the header and a last row of totals are
passed over.

`--columns FIELD=COLUMN,...` names the columns that have other names than the usual ones, and `FIELD=none`
leaves one unread. The fields are the columns of the world's own CSV.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces.io import slips, units
from schedlab.traces.io.cells import Column
from schedlab.traces.io.header import MAX_TITLE_LINES, SEPARATORS, Header, Row, cells_of
from schedlab.traces.io.layout import NO_COLUMN, OWN, Layout
from schedlab.traces.io.source import Source, require_text
from schedlab.traces.io.splitting import Splitter

TOTALS = "a row of totals"
_TOTALS_LABEL = re.compile(rf'[ "]*(grand )?(totals?|sum)[ ":]*[{SEPARATORS}]', re.I)

Columns = dict[str, Column]


class Table:
    """A file's table, with the `layout`'s fields found in it. Give the `header` if it has none of its own."""

    def __init__(self, source: Source, layout: Layout, header: Header | None = None) -> None:
        self.source, self.layout = source, layout
        self.named, self._given_units = layout.named(source.columns)
        """By field, the column that the user has named."""
        header = header or layout.header(source.head, self.named)
        version = layout.version_in(source.head, header)
        if version and version > layout.version:
            raise SchedlabError(
                f"{source.name} has {layout.title} format {version}, newer than {layout.version}. "
                "Upgrade schedlab."
            )
        self.is_ours = version is not None
        self.header = self._checked(header)
        self.candidates = layout.candidates(self.header, self.named)
        self.dropped: dict[str, int] = {}

    def __contains__(self, field: str) -> bool:
        return field in self.candidates

    def name(self, field: str) -> str:
        """That of the field's column."""
        first, *others = self.candidates[field]
        if others:
            raise self.fault(
                f"both '{first}' and '{others[0]}' may be the column '{field}'. "
                f"Choose one, as in --columns {field}={first}"
            )
        if self.header.names.count(first) > 1:
            raise self.fault(f"two columns mean '{field}'. Remove one")
        return first

    def rank(self, field: str) -> int:
        return OWN if field in self.named else self.layout.fields[field].ranks[self.candidates[field][0]]

    def unit(self, field: str) -> float | None:
        return self._given_units.get(field) or self.layout.fields[field].unit_in(self.name(field))

    def fault(self, problem: str) -> SchedlabError:
        return SchedlabError(f"{self.source.name}, line {self.header.line}: {problem}.")

    def read(self, without: Collection[str] = ()) -> Columns:
        """By field, its column. Empty rows, repeats of the header and a row of totals are passed over."""
        fields = [field for field in self.candidates if field not in without]
        if missing := self.layout.missing(fields):
            mend = f". If it goes by another name, give that in --columns {missing[0]}=NAME"
            raise self.fault(
                f"no column '{missing[0]}'. It needs {', '.join(self.layout.needs(fields))}"
                + mend * bool(self.layout.title)
            )
        return self.joined(self.frames(fields), fields)

    def frames(
        self, fields: Iterable[str], *, is_quoted: bool = True, mend: Callable[[Row, int], Row] | None = None
    ) -> Iterator[pd.DataFrame]:
        """The cells, some thousands of rows at a time, for a reader that keeps only some of the rows."""
        (line, separator, names, is_written), wanted = self.header, set(map(self.name, fields))
        pieces = self._above_totals(self.source.pieces(self.layout.most_lines))
        # A piece is longer than a head, so the first holds the header.
        *lines, body = (next(pieces, "").removesuffix("\n") + "\n").split("\n", line)
        above = [cells_of(each, separator) for each in lines]
        header_row = above.pop() if is_written else None
        places = [at for at, name in enumerate(names) if name in wanted]
        splitter = Splitter(
            self.source.name, separator, len(names), places, header_row, is_quoted, mend, above
        )
        for frame in splitter.frames(chain([body], pieces), line):
            yield frame.set_axis([names[at] for at in places], axis=1)

    def joined(self, frames: Iterable[pd.DataFrame], fields: Iterable[str]) -> Columns:
        if not (filled := [frame for frame in frames if len(frame)]):
            raise SchedlabError(f"{self.source.name} has a header but no rows.")
        cells = pd.concat(filled)
        return {field: self._column(field, cells[self.name(field)].rename(None)) for field in fields}

    def repeated(
        self, rows: Mapping[str, Column | pd.Series], submit: pd.Series | None = None, key: str = "job_id"
    ) -> np.ndarray:
        """Which rows repeat an earlier one. `key` is the field that holds their ids.

        We write rows by arrival, and maybe without the columns that told them apart, so those all stay.
        """
        cells = {field: each.cells if isinstance(each, Column) else each for field, each in rows.items()}
        table = pd.DataFrame(cells, copy=False)
        if self.is_ours and submit is not None and submit.dropna().is_monotonic_increasing:
            return np.zeros(len(table), bool)
        return slips.repeated(table, key, self.source) if key in table else slips.pasted_again(table, submit)

    def require_seconds(
        self, times: Mapping[str, pd.Series], *, are_jobs: bool = True, **fields: Collection[str]
    ) -> None:
        """Refuse `times` without a unit that can't be seconds, as `units.require_seconds` does.

        `fields` has, for `runtime` and `estimate`, the fields that give it.
        """
        unitless = {
            role: {field: self.name(field) for field in each if field in self and not self.unit(field)}
            for role, each in fields.items()
        }
        if not self.is_ours:
            units.require_seconds(times, unitless, self.source.name, are_jobs=are_jobs)

    def _checked(self, header: Header | None) -> Header:
        named = [name for name in self.named.values() if name != NO_COLUMN]
        if header is None:
            require_text(self.source.head, self.source.path)
            raise SchedlabError(
                f"{self.source.name} has no header. It needs the columns "
                f"{', '.join(named or self.layout.required)} in its first {MAX_TITLE_LINES + 1} lines, "
                "parted by commas, semicolons, tabs or bars." + " --columns is for such tables." * bool(named)
            )
        for field, name in self.named.items():
            if name in named and name not in header.names:
                known = self.layout.fields[field].units if name.rpartition("_")[0] in header.names else {}
                hint = f" After a colon, the unit is one of {units.listed(known)}." if known else ""
                error = unknown_name("column", name, header.names)
                raise SchedlabError(f"{self.source.name}, line {header.line}: {error}{hint}")
        return header

    def _column(self, field: str, cells: pd.Series) -> Column:
        name, has_units = self.name(field), bool(self.layout.fields[field].units)
        flag = f"--columns {field}={name}" if has_units else ""
        return Column(cells, name, self.source.name, self.header.separator, self.unit(field), flag)

    def _above_totals(self, pieces: Iterable[str]) -> Iterator[str]:
        """A spreadsheet's last row may be its sums, which would pass for one huge job."""
        for piece, following in pairwise(chain(pieces, [""])):
            if not following:
                above, _, last = piece.rstrip(f" \n{SEPARATORS}").rpartition("\n")
                if _TOTALS_LABEL.match(last) and not self._has_unsummed(last):
                    piece, self.dropped[TOTALS] = above, 1
            yield piece

    def _has_unsummed(self, line: str) -> bool:
        cells = dict(zip(self.header.names, cells_of(line, self.header.separator), strict=False))
        return bool(self.layout.unsummed and cells.get(self.name(self.layout.unsummed)))
