"""Local times, as Slurm and spreadsheets write them, across the changes to and from summer time.

A date that names no offset counts as UTC, unless the log's own rows show a change: times that run backwards
within a repeated hour, or an end less a start that is an hour off the run time. The times are then corrected
by the zone that fits, and a note names it. A log that shows nothing may stay an hour off.
"""

from collections.abc import Iterator, MutableMapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

HOUR, DAY = 3600, 86400
# One for each rule, since only the local moments of the changes matter.
ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "Australia/Sydney"),
    *("Pacific/Auckland", "America/Santiago", "America/Sao_Paulo", "America/Mexico_City"),
    *("Asia/Jerusalem", "Africa/Cairo", "Asia/Tehran"),
)
YEARS = range(1980, 2100)
TIMES = ("submit", "start", "end")
MOVED = "local time, corrected for a change of the clocks"

Rows = MutableMapping[str, pd.Series]
Times = dict[str, np.ndarray]


class Changes(NamedTuple):
    """The local hours that a zone skips or repeats, in order."""

    zone: str
    begins: np.ndarray
    shifts: np.ndarray
    """An hour where the clocks go forward, and minus one where they go back."""

    def offsets(self, times: np.ndarray) -> np.ndarray:
        """A repeated hour is taken for its first pass."""
        passed = np.searchsorted(self.begins + HOUR, times, side="right")
        return np.asarray(np.append(0, np.cumsum(self.shifts))[passed])

    def within(self, times: np.ndarray, shift: int) -> np.ndarray:
        begins = np.append(self.begins[self.shifts == shift], np.inf)
        following = np.searchsorted(begins[:-1] + HOUR, times, side="right")
        return np.asarray(times >= begins[following])


def correct(rows: Rows) -> tuple[np.ndarray, list[str]]:
    """Make the `TIMES` of `rows` count true seconds. Gives the rows that moved, and a note of why."""
    local = {name: rows[name].to_numpy() for name in TIMES if name in rows}
    elapsed = rows["runtime"].to_numpy() if "runtime" in rows else None
    moved = np.zeros(len(local["submit"]), bool)
    if (changes := _shown_changes(local, elapsed)) is None:
        return moved, []
    # The first job keeps its time.
    base = changes.offsets(np.nanmin(local["submit"]))
    true = {name: times - changes.offsets(times) + base for name, times in local.items()}
    _move_to_second_pass(true, {name: changes.within(times, -HOUR) for name, times in local.items()}, elapsed)
    for name, times in local.items():
        moved |= np.abs(true[name] - times) > 0
        rows[name] = pd.Series(true[name], rows[name].index, copy=False)
    return moved, [
        f"the log's times are local, and its clocks change as in {changes.zone}. They were corrected."
    ]


def surely_running(rows: Rows, *, is_local: bool) -> tuple[np.ndarray, np.ndarray]:
    """From and until when, by the log's clock, each job ran in whatever zone. No overlap is made up."""
    start = rows["start"].where(rows["start"] >= 0).to_numpy()
    end = rows["end"].to_numpy() if "end" in rows else np.full(len(start), np.nan)
    latest = start + rows["runtime"].to_numpy() if "runtime" in rows else end
    if not is_local:
        return start, latest
    repeated = [changes.begins[changes.shifts < 0] for changes in _changes_over(start, latest)]
    hours = np.unique(np.concatenate([*repeated, [np.inf]]))
    # Neighbouring zones repeat hours that follow each other.
    begins, ends = hours[~np.isin(hours - HOUR, hours[:-1])], hours[~np.isin(hours + HOUR, hours[:-1])] + HOUR
    following = np.searchsorted(ends[:-1], start, side="right")
    begin = begins[following]
    shortened = np.where(latest > begin, np.maximum(begin, latest - HOUR), latest)
    end = np.where(np.isnan(end), shortened, np.fmin(end, latest))
    return np.where(start >= begin, ends[following], start), end


def _shown_changes(local: Times, elapsed: np.ndarray | None) -> Changes | None:
    """Those of the zone that best explains why times run backwards, or are an hour off the run time."""
    backwards = [*_backward_steps(local)]
    start, end = local.get("start"), local.get("end")
    surplus = None if elapsed is None or start is None or end is None else end - start - elapsed
    if not any(pairs.size for pairs in backwards) and (surplus is None or HOUR not in np.abs(surplus)):
        return None
    best, most = None, 0
    for changes in _changes_over(*local.values()):
        support = sum(int(changes.within(pairs, -HOUR).all(axis=0).sum()) for pairs in backwards)
        if surplus is not None and start is not None and end is not None:
            shift = changes.offsets(end) - changes.offsets(start)
            is_open = changes.within(start, -HOUR) | changes.within(end, -HOUR)
            is_explained = (surplus != 0) & (surplus == shift) | is_open & (np.abs(surplus) == HOUR)
            support += int(is_explained.sum() - (~is_open & (shift != 0) & (surplus == 0)).sum())
        if support > most and not any(changes.within(times, HOUR).any() for times in local.values()):
            best, most = changes, support
    return best


def _backward_steps(local: Times) -> Iterator[np.ndarray]:
    """Pairs of times, as [2, pair], of which the one that must be later reads up to an hour earlier."""
    pairs = list(pairwise(local.values()))
    if _is_by_arrival(local["submit"]):
        pairs.append((local["submit"][:-1], local["submit"][1:]))
    for earlier, later in pairs:
        is_back = (later < earlier) & (later > earlier - HOUR)
        yield np.array([earlier[is_back], later[is_back]])


def _is_by_arrival(submit: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(submit) < 0) <= 0.001 * len(submit) + 1)


def _move_to_second_pass(true: Times, is_open: Times, elapsed: np.ndarray | None) -> None:
    """`true` takes each time that `is_open` for the first pass of its hour. Move those that can't be."""
    submit, start, end = true["submit"], true.get("start"), true.get("end")
    if _is_by_arrival(submit):
        opened = pd.Series(submit[is_open["submit"]])
        nights = (opened.diff() > DAY).cumsum()
        submit[is_open["submit"]] += HOUR * (opened.diff() < 0).groupby(nights).cummax().to_numpy()
    if start is not None:
        is_early = start < submit
        if end is not None and elapsed is not None:
            is_early |= end - start - elapsed == HOUR
        start += HOUR * (is_open["start"] & is_early)
    if start is not None and end is not None:
        end += HOUR * (is_open["end"] & (end < start))


def _changes_over(*columns: np.ndarray) -> list[Changes]:
    known = [bound(times, initial=np.nan) for times in columns for bound in (np.fmin.reduce, np.fmax.reduce)]
    years = [1970 + int(time // (365.25 * DAY)) for time in known if np.isfinite(time)]
    if not years:
        return []
    first, last = max(min(years) - 1, YEARS.start), min(max(years) + 2, YEARS.stop)
    return [_changes(zone, first, last) for zone in ZONES if first < last]


@cache
def _changes(zone: str, first_year: int, last_year: int) -> Changes:
    def offsets(moments: np.ndarray) -> np.ndarray:
        utc = pd.DatetimeIndex(moments.astype("datetime64[s]"), tz="UTC")
        return np.asarray(utc.tz_convert(zone).tz_localize(None).astype(np.int64) - moments)

    first, last = (np.datetime64(str(year), "s").astype(np.int64) for year in (first_year, last_year))
    days = np.arange(first, last, DAY)
    moments = (days[:-1][np.diff(offsets(days)) != 0, None] + np.arange(0, DAY + 1, HOUR // 2)).ravel()
    found = offsets(moments)
    steps = np.flatnonzero(np.abs(np.diff(found)) == HOUR)
    begins = moments[steps + 1] + np.minimum(found[steps], found[steps + 1])
    return Changes(zone, begins.astype(float), np.diff(found)[steps])
