"""A table's cells as people and spreadsheets write them: numbers, durations and dates.

A duration is a number or `[D-]HH:MM:SS`. A moment is a number, or a date and time. Decimal commas, grouped
thousands, a 12-hour clock and years of two digits are read. Where a whole column leaves `1.234` or
`01/02/2024` open to two readings, the error names the cell. In the CSV that schedlab writes, text that a
spreadsheet would run as a formula gets a leading `'`, which is taken off again here.
"""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from schedlab.errors import SchedlabError

MAX_NUMBER = 1e12

_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-")
_SPACED_THOUSANDS = "(?<=\\d)[ '\u00a0\u202f\u2019](?=\\d{3}(?!\\d))"
_MAY_SPACE_THOUSANDS = "^[-+]?\\d+[ '\u00a0\u202f\u2019]\\d{3}"
_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
_GROUPED = r"-?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:{decimal}\d+)?"
_SPREADSHEET_DAYS = (29_221, 73_051)  # The years 1980 to 2099, in a date cell that has lost its format.
_CLOCK = r"^(?:(\d+)(?:-| days?,? ))?(\d+):(\d\d):(\d\d(?:\.\d+)?)$"
EITHER_MARK = "may hold thousands or decimals. Write it without grouping"
_SHORT_YEAR = re.compile(r"(\d\d?([./-])\w+\2)(\d\d)\b")


@dataclass(frozen=True)
class Column:
    """One column's text, indexed by line number. Unknown values become NaN."""

    cells: pd.Series
    name: str
    source: str
    separator: str
    unit: float | None = None
    """What a 1 stands for, where the user or the column's name says."""
    flag: str = ""
    """Where the user may give that: the `--columns` to which it is added."""

    def text(self) -> pd.Series:
        """Without the apostrophe that `as_csv` adds."""
        if not self.cells.str.startswith("'").any():
            return self.cells
        return self.cells.str.replace(r"^'([=+\-@])", r"\1", regex=True)

    def filled(self) -> pd.Series:
        self.refuse(self.cells == "", "is empty. Fill it in on every row")
        return self.text()

    def counts(self) -> pd.Series:
        self.require_ungrouped(is_count=True)
        return self.numbers()

    def names(self) -> pd.Series:
        """Text that repeats, as categories."""
        return self.once_each(lambda distinct: distinct.text().astype("category"))

    def numbers(self) -> pd.Series:
        return self._checked(self._numbers(), "a number")

    def durations(self) -> pd.Series:
        """Seconds, written as a number or as [D-]HH:MM:SS."""
        return self.once_each(Column._durations)

    def limits(self) -> "Column":
        """In which no time limit is an unknown one."""
        is_none = self.cells.str.fullmatch("unlimited|infinite|inf|partition_limit|invalid", case=False)
        return replace(self, cells=self.cells.mask(is_none, ""))

    def once_each(self, read: "Callable[[Column], pd.Series]") -> pd.Series:
        """What `read` makes of the column, at the cost of its distinct cells. Faults name the first."""
        codes, distinct = self.cells.factorize(use_na_sentinel=False)
        # Codes count up in order of appearance.
        firsts = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(distinct)))
        values = read(replace(self, cells=pd.Series(distinct, self.cells.index[firsts])))
        return pd.Series(values.array.take(codes), self.cells.index, copy=False)

    def instants(self) -> pd.Series:
        """Seconds, written as a number or as a date and time (UTC, unless it names an offset)."""
        if (seconds := self._iso_instants()) is not None:
            return seconds
        seconds = self._numbers()
        if not self.unit and seconds.dropna().between(*_SPREADSHEET_DAYS).all():
            self.refuse(
                seconds % 1 > 0,
                "may be seconds or a spreadsheet's count of days. "
                "Format the column as a date and time, or count seconds from the first job",
            )
        if seconds.notna().any() or not self.known().any():
            return self._checked(seconds, "a number of seconds, like the rest of the column")
        since_epoch = (self._dates() - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
        return self._checked(since_epoch, "a number of seconds or a date like 2024-01-31 23:59:00")

    def is_local_time(self) -> bool:
        """Whether it holds dates that name no offset."""
        first = next((cell for cell in self.cells.iloc[:1000] if re.search(r"\d", cell)), "")
        return re.fullmatch(r"[^:]*\d:\d\d[\d:.,]*( ?[AP]M)?", first, re.I) is not None

    def require_ungrouped(self, *, is_count: bool = False) -> None:
        """Between commas `1.024` counts as a decimal, unless the rest of the column speaks against that."""
        if self.unit and self.unit >= 1:  # Whoever gives hours or seconds may well mean thousandths of them.
            return
        marked = self.cells.str.contains(".", regex=False)
        if not marked.any() or not self.cells[marked].str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all():
            return
        if is_count:
            self.refuse(
                marked & ~self.cells.str.endswith(".000"),
                "is no whole number. Write thousands without grouping",
            )
        if self.cells.str.fullmatch(r"\d{1,3}").any() and not self.cells.str.fullmatch(r"\d{4,}").any():
            self.refuse(marked, EITHER_MARK)

    def known(self) -> pd.Series:
        return ~self.cells.str.fullmatch("|".join(_UNKNOWN), case=False)

    def _durations(self) -> pd.Series:
        seconds = self._numbers()
        clock = self.cells[seconds.isna()].str.extract(_CLOCK).astype(float)
        seconds = seconds.fillna(clock[0].fillna(0) * 86400 + clock[1] * 3600 + clock[2] * 60 + clock[3])
        return self._checked(seconds, "a number of seconds or [D-]HH:MM:SS")

    def _iso_instants(self) -> pd.Series | None:
        """The usual spelling of dates, which Arrow reads many times as fast as pandas."""
        known = self.known().to_numpy()
        if not (known.any() and re.match(r"\d{4}-", self.cells.iloc[known.argmax()])):
            return None
        seconds = np.full(len(self.cells), np.nan)
        cells = pa.array(self.cells if known.all() else self.cells[known])
        for zone in (None, "UTC"):  # Either no cell names an offset, or all do.
            with suppress(pa.ArrowInvalid):
                seconds[known] = cells.cast(pa.timestamp("s", zone)).cast(pa.int64())
                return pd.Series(seconds, self.cells.index, copy=False)
        return None

    def _numbers(self) -> pd.Series:
        cells = self.cells
        if not (is_number := cells.str.fullmatch("-?[0-9]+")).all():
            if cells.str.contains(_MAY_SPACE_THOUSANDS).any():
                cells = cells.str.replace(_SPACED_THOUSANDS, "", regex=True)
            cells = self._with_decimal_points(cells)
            is_number = cells.str.fullmatch(_NUMBER, case=False)
        numbers = cells.where(is_number).astype("float64[pyarrow]").astype(float)
        # Unrounded, 1.1 h would be a little over 3,960 s.
        return numbers if self.unit in (None, 1) else (numbers * self.unit).round(6)

    def _with_decimal_points(self, cells: pd.Series) -> pd.Series:
        """Settle, from the whole column, which of '.' and ',' groups thousands."""
        marked = cells[cells.str.fullmatch(r"-?\d*[.,][\d.,]*")]
        if marked.empty:
            return cells
        english = marked.str.fullmatch(_GROUPED.format(mark=",", decimal=r"\.") + r"|-?\d*\.\d*").all()
        european = marked.str.fullmatch(_GROUPED.format(mark=r"\.", decimal=",") + r"|-?\d*,\d*").all()
        # Where commas part the columns, they aren't decimal marks.
        if english and european and self.separator != ",":
            raise self.fault(marked.index[0], EITHER_MARK)
        if english:
            return cells.str.replace(",", "")
        if european:
            return cells.str.replace(".", "").str.replace(",", ".")
        return cells

    def _dates(self) -> pd.Series:
        cells = self.cells.where(self.known())
        line, first = next(iter(cells.dropna().items()))
        cells = cells.where(cells.str.contains(r"\d"))  # pandas would read 'now' and 'today' off the clock.
        if re.match(r"\d{4}\D", first):
            return pd.to_datetime(cells, format="mixed", yearfirst=True, errors="coerce", utc=True)
        readings = [pd.to_datetime(cells, format=each, errors="coerce", utc=True) for each in _layouts(first)]
        if not readings:
            return pd.Series(pd.NaT, index=cells.index, dtype="datetime64[s, UTC]")
        best = max(readings, key=pd.Series.count)
        if best.count() and any(each.count() == best.count() and not each.equals(best) for each in readings):
            orders = "year first, day first" if _SHORT_YEAR.match(first) else "day first"
            raise self.fault(line, f"may be {orders} or month first. Write dates as 2024-01-31")
        return best

    def _checked(self, values: pd.Series, expected: str) -> pd.Series:
        if values.hasnans:
            self.refuse(values.isna() & self.known(), f"is not {expected}")
        advice = f", unless you add {self.flag}:ms" if self.flag else ""
        hint = f". Times are in seconds{advice}" if "seconds" in expected else ""
        self.refuse(np.abs(values) > MAX_NUMBER, f"is past the limit of {MAX_NUMBER:.0e}{hint}")
        return values

    def refuse(self, faulty: pd.Series, problem: str) -> None:
        """Name the first cell that is `faulty`, if any is."""
        if faulty.any():
            raise self.fault(faulty.idxmax(), problem)

    def fault(self, line: int, problem: str) -> SchedlabError:
        cell = self.cells[line][:40].replace("\n", " ")
        return SchedlabError(f"{self.source}, line {line}, column {self.name}: '{cell}' {problem}.")


def _layouts(date: str) -> list[str]:
    """Those that a date which doesn't begin with a full year may have."""
    # pandas makes out neither an afternoon on the 12-hour clock nor a year of two digits.
    tame = re.sub(r"\d\d?(:[\d:.]+\s*)[AP]M", r"09\1AM", date, flags=re.I)
    if short := _SHORT_YEAR.match(tame):
        tame = f"{short[1]}20{tame[short.start(3) :]}"
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order can be meant.
        guesses = [guess_datetime_format(tame, dayfirst=day_first) for day_first in (False, True)]
    layouts = [guess for guess in guesses if guess]
    if short:
        layouts = [layout.replace("%Y", "%y") for layout in layouts]
        layouts += [re.sub(r"^%d([/-]%m[/-])%y", r"%y\1%d", layout) for layout in layouts]
    return list(dict.fromkeys(layouts))
