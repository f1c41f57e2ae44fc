"""Counting the rows that reading a trace drops or changes.

`trace inspect` gives the counts by reason, and every other command that reads the trace prints them too. Jobs
are sorted by arrival, with ties in the file's order.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError

Marks = Mapping[str, pd.Series | np.ndarray]
"""By reason, a flag for each row."""


@dataclass(frozen=True)
class Rows:
    """What a reader finds in a file. `table` has NaN where a number is unknown."""

    table: pd.DataFrame
    format: str
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Those that aren't in the table."""
    faults: Marks = field(default_factory=dict)
    """The format's own reasons to drop rows. They are tried before its family's."""
    changes: Marks = field(default_factory=dict)
    """The rows that the reader adjusted, which count if they stay."""

    def sound(
        self, faults: Marks, changes: Marks, source: str, what: str = "job"
    ) -> tuple[np.ndarray, dict[str, int], dict[str, int]]:
        """With the family's `faults` and `changes` too: which rows stay, and the counts of both."""
        further = {reason: found for reason, found in faults.items() if reason not in self.faults}
        kept, dropped = count_faults({**self.faults, **further}, source, self.dropped, what)
        return kept, dropped, count_changes({**self.changes, **changes}, kept)


def drop_faulty(
    rows: pd.DataFrame, faults: Marks, source: str, what: str = "job"
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The sound rows, and the others counted under their first fault."""
    kept, dropped = count_faults(faults, source, what=what)
    return rows[kept], dropped


def count_faults(
    faults: Marks, source: str, earlier: Mapping[str, int] | None = None, what: str = "job"
) -> tuple[np.ndarray, dict[str, int]]:
    """Which rows are sound, and the same counts, after those of rows that were dropped `earlier`."""
    kept, dropped = np.asarray(True), dict(earlier or {})
    for reason, found in faults.items():
        faulty = np.asarray(found, bool)
        dropped[reason] = dropped.get(reason, 0) + int((kept & faulty).sum())
        kept = kept & ~faulty
    if not kept.any():
        raise unusable(source, dropped, what)
    return kept, nonzero(dropped)


def unusable(source: str, dropped: Mapping[str, int], what: str = "job") -> SchedlabError:
    return SchedlabError(f"{source} has no usable {what}: {listed(nonzero(dropped))}.")


def count_changes(changes: Marks, kept: np.ndarray) -> dict[str, int]:
    return nonzero({reason: int((np.asarray(found, bool) & kept).sum()) for reason, found in changes.items()})


def listed(counts: Mapping[str, int], examples: Mapping[str, str] | None = None) -> str:
    """Counts by reason, each with its example where there is one."""
    cases = {reason: f", as in {example}" for reason, example in (examples or {}).items()}
    return ", ".join(f"{count:,} ({reason}{cases.get(reason, '')})" for reason, count in counts.items())


def sentences(
    counts: Mapping[str, Mapping[str, int]], examples: Mapping[str, str] | None = None
) -> list[str]:
    """One for each opening that has any counts."""
    return [f"{opening}: {listed(each, examples)}." for opening, each in counts.items() if each]


def nonzero(counts: Mapping[str, int]) -> dict[str, int]:
    return {reason: count for reason, count in counts.items() if count}
