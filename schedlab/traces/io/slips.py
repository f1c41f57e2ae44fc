"""Slips that any log may hold: rows pasted twice, stray timestamps, and names spelled two ways.

A row is *listed twice* if it has an earlier row's id and the same cells. The tasks of an array often look
alike, so in a table without ids only a copy of the whole table counts. A time is *stray* if it lies further
from the rest than a year and than the rest's whole span. Such times must be few or all the same, as where a
database writes 1970 for an unknown time. Both kinds of row are dropped.
"""

import unicodedata

import numpy as np
import pandas as pd

from schedlab.traces.io.source import Source

REPEATED, STRAY = "listed twice", "a stray submit time, over a year from the rest"
STRAY_RUN = "a stray start or end, over a year from the rest"
YEAR_S = 365 * 86400
MOST_STRAY = 0.05


def repeated(rows: pd.DataFrame, id_column: str, source: Source) -> np.ndarray:
    """The rows that repeat an earlier one. `rows` are in the file's order, and indexed by its lines.

    Tasks of an array may differ only in a column that we don't read, so the whole line must be the same.
    """
    suspects = rows.index[shared_ids(rows[id_column]) & (rows[id_column] != "").to_numpy()]
    suspects = suspects[rows.loc[suspects].duplicated(keep=False)]
    if suspects.empty:
        return np.zeros(len(rows), bool)
    is_copy = rows.loc[suspects].assign(line=_lines(source, suspects.to_numpy())).duplicated()
    return np.asarray(is_copy.reindex(rows.index, fill_value=False))


def shared_ids(ids: pd.Series) -> np.ndarray:
    """Which rows have the id of another."""
    if ids.dtype != "str":
        return np.array(ids.duplicated(keep=False))
    shared = np.zeros(len(ids), bool)
    # Equal ids end alike, and a table of all ids at once would take ten times the memory.
    digits = [ids.str.endswith(digit).to_numpy() for digit in "0123456789"]
    for alike in (*digits, ~np.any(digits, axis=0)):
        shared[alike] = ids[alike].duplicated(keep=False)
    return shared


def stray(submit: pd.Series | np.ndarray) -> np.ndarray:
    """The times, in seconds, that lie further from the rest than a year and than the rest's whole span.

    They are a few, or all the same, as where a database writes 1970 for an unknown time. NaN is never stray.
    """
    times = np.asarray(submit, float)
    known = np.sort(times[~np.isnan(times)])
    if len(known) < 3:
        return np.zeros(len(times), bool)
    rest = max(np.split(known, np.flatnonzero(np.diff(known) > YEAR_S) + 1), key=len)
    reach = max(YEAR_S, rest[-1] - rest[0])
    found = (times < rest[0] - reach) | (times > rest[-1] + reach)
    are_few = found.sum() <= max(1, MOST_STRAY * len(known))
    if not are_few and rest[0] == rest[-1] and len(np.unique(times[found])) > 1:
        return np.asarray(times == rest[0])  # The placeholders are most of the log.
    are_placeholders = len(np.unique(times[found])) == 1 and rest[-1] > rest[0]
    return np.asarray(found & (are_few or are_placeholders))


def stray_runs(submit: pd.Series, start: pd.Series, end: pd.Series) -> pd.Series:
    """Where a database wrote 1970 or 9999 for a time that it didn't know."""
    return (start < submit - YEAR_S) | (end > np.fmax(start, submit.max()) + YEAR_S)


def folded(name: str) -> str:
    """The same for names that differ only in letter case, spacing or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def respelled(names: pd.Series) -> pd.Series:
    """Each name as the first row that has it spells it."""
    spellings = pd.Series(names.unique())
    first = spellings.groupby(spellings.map(folded)).transform("first")
    return names.map(first.set_axis(spellings))


def pasted_again(rows: pd.DataFrame, submit: pd.Series | None) -> np.ndarray:
    """Rows without ids needn't differ at all, so only a table that is wholly repeated counts."""
    count = len(rows)
    for copies in (4, 3, 2):
        size, left = divmod(count, copies)
        if left or size < 2 or not rows.iloc[size].equals(rows.iloc[0]):
            continue
        later, earlier = (part.reset_index(drop=True) for part in (rows.iloc[size:], rows.iloc[:-size]))
        # A batch of jobs that all arrive at once may well repeat a pattern.
        if later.equals(earlier) and submit is not None and submit.nunique() > 1:
            return np.arange(count) >= size
    return np.zeros(count, bool)


def _lines(source: Source, numbers: np.ndarray) -> list[str]:
    found, above = [], 0
    for piece in source.pieces():
        lines = piece.removesuffix("\n").split("\n")
        first, last = np.searchsorted(numbers, [above, above + len(lines)], side="right")
        found += [lines[number - above - 1].strip() for number in numbers[first:last]]
        above += len(lines)
    return found
