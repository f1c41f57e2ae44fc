"""From a world's `jobs()` and `state()` to a batch of states, and back to a schedule."""

import hashlib
import keyword
from collections import namedtuple
from collections.abc import Iterable, Mapping
from functools import cache
from numbers import Real
from typing import Annotated, Any

import numpy as np
import pandas as pd

from schedlab.envs.arrays import TURN, Record, Table, record
from schedlab.envs.engine.jit import rule, written_out
from schedlab.envs.rules import Reset
from schedlab.errors import SchedlabError

# `room` holds an environment's jobs, of which `jobs` are those of its episode.
OWN_FIELDS = ("turn", "legal", "jobs", "room")
SHARED_FIELDS = ("workload", "initial")
WRITTEN = ("start", "end")


@cache
def state_type(names: tuple[str, ...]) -> type:
    """Named so that `pickle` finds it again: Numba's cache keeps a kernel's types that way."""
    made = namedtuple("State", (*SHARED_FIELDS, *OWN_FIELDS, *names), module=__name__)  # type: ignore[misc]
    made.__annotations__ = dict.fromkeys(made._fields, Table)
    made.__annotations__["jobs"] = Annotated[Table, "[env][: batch.turn[env].length]"]
    made.__qualname__ = " ".join(("State", *names))
    return made


def __getattr__(name: str) -> type:
    first, *names = name.split(" ")
    if first != "State":
        raise AttributeError(name)
    return state_type(tuple(names))


class Layout:
    def __init__(self, jobs: object, state: object, max_candidates: int) -> None:
        self.jobs = _checked_jobs(jobs)
        numbers = self.jobs.drop(columns="job_id").select_dtypes(["number", "bool"], exclude="timedelta")
        self.workload = _records({name: _column(name, values) for name, values in numbers.items()})
        if not isinstance(state, Mapping):
            raise SchedlabError("state() must return a dict of arrays, and of dicts of numbers.")
        _check_names("state()", state, taken=SHARED_FIELDS + OWN_FIELDS)
        self.initial = {name: _initial(name, value) for name, value in state.items()}
        self.groups = [name for name, value in state.items() if isinstance(value, Mapping)]
        """Each is a record, where the others are arrays."""
        self.state_type, self._max_candidates = state_type(tuple(self.initial)), max_candidates

    def allocate(self, envs: int, length: int) -> Any:
        legal = np.zeros((envs, max(self._max_candidates, length) + 1), np.int64)
        room = np.zeros((envs, length), self.workload.dtype)
        own = [
            np.zeros((envs, *(() if name in self.groups else value.shape)), value.dtype)
            for name, value in self.initial.items()
        ]
        shared = self.workload, tuple(self.initial.values())
        return self.state_type(*shared, np.zeros(envs, TURN), legal, room, room, *own)

    def resetting(self, reset: Reset) -> Reset:
        groups = tuple((name, self.initial[name].dtype.names or ()) for name in self.groups)
        return _resetting(reset, tuple(self.initial), groups)

    def schedule(self, state: Any) -> pd.DataFrame:
        """With the columns that rules don't see, such as text."""
        first = state.turn.first
        listed = self.jobs.iloc[first : first + len(state.jobs)].reset_index(drop=True)
        for name in state.jobs.dtype.names:
            listed[name] = state.jobs[name]
        return listed

    def delay_squares(self, batch: Any, column: str) -> np.ndarray:
        """A dropped job has waited until its end."""
        jobs, is_job = batch.room, np.arange(batch.room.shape[1]) < batch.turn["length"][:, None]
        delays = np.where(np.isnan(jobs[column]), jobs["end"], jobs[column]) - jobs["submit"]
        return np.asarray(np.nansum(delays**2, 1, where=is_job))

    def audit(self, schedule: pd.DataFrame, episode: Record) -> list[str]:
        listed = self.jobs.submit.to_numpy()[episode.first : episode.first + episode.length]
        arrivals = (listed - listed[0]) / episode.load
        wrong = {
            "has no end": schedule.end.isna(),
            "has had its submit changed": ~np.isclose(schedule.submit, arrivals, rtol=1e-12),
            "starts before it arrives": schedule.start < schedule.submit,
            "ends before it starts": schedule.end < schedule.start.fillna(schedule.submit),
        }
        return [f"job {schedule.job_id[jobs].iloc[0]} {what}" for what, jobs in wrong.items() if jobs.any()]

    @property
    def digest(self) -> str:
        content = b"".join(map(_content, (self.workload, *self.initial.values())))
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def traits(self) -> np.ndarray:
        """Nothing tells which columns are sizes, so all count."""
        names = [name for name in self.workload.dtype.names or () if name not in WRITTEN]
        return np.column_stack([self.workload[name] for name in names]).astype(float)


def _content(array: np.ndarray) -> bytes:
    return b"".join(array[name].tobytes() for name in array.dtype.names or ()) or array.tobytes()


@cache
def _resetting(
    reset: Reset, names: tuple[str, ...], groups: tuple[tuple[str, tuple[str, ...]], ...]
) -> Reset:
    """Put the initial values back, and hand `reset` a state whose `jobs` has the new length."""
    lines, fields = ["take_jobs(state.room, state.workload, state.turn)"], dict(groups)
    for at, name in enumerate(names):
        if name in fields:
            lines += [f"state.{name}['{each}'] = state.initial[{at}][0]['{each}']" for each in fields[name]]
        else:
            lines.append(f"fill(state.{name}, state.initial[{at}])")
    parts = {name: f"state.{name}" for name in (*SHARED_FIELDS, *OWN_FIELDS, *names)}
    parts["jobs"] = "state.room[: state.turn.length]"
    lines.append(f"reset(State({', '.join(parts.values())}))")
    return written_out(
        "start", "state", lines, reset=reset, take_jobs=_take_jobs, fill=_fill, State=state_type(names)
    )


@rule
def _take_jobs(room: Table, workload: Table, episode: Record) -> None:
    origin = workload[episode.first].submit
    for job in range(episode.length):
        room[job] = workload[episode.first + job]
        room[job].submit = (room[job].submit - origin) / episode.load


@rule
def _fill(array: Table, values: Table) -> None:
    for index in np.ndindex(array.shape):
        array[index] = values[index]


def _checked_jobs(jobs: Any) -> pd.DataFrame:
    """In order of arrival, with `job_id`, `submit`, `start` and `end` first."""
    if not isinstance(jobs, pd.DataFrame) or "submit" not in jobs or jobs.empty:
        raise SchedlabError("jobs() must return a pandas DataFrame with a row a job, and a column `submit`.")
    if jobs.columns.has_duplicates:
        raise SchedlabError(f"jobs() has two columns `{jobs.columns[jobs.columns.duplicated()][0]}`.")
    if jobs.submit.dtype.kind not in "iuf" or not np.isfinite(_column("submit", jobs.submit)).all():
        raise SchedlabError("jobs() must give every job's `submit` as a finite number of seconds.")
    for name in jobs.columns.intersection(WRITTEN):
        raise SchedlabError(f"jobs() has a column `{name}`, which is for the rules to write. Rename it.")
    first = {"job_id": jobs.get("job_id", np.arange(len(jobs))), "submit": jobs.submit.astype(float)}
    first |= dict.fromkeys(WRITTEN, np.nan)
    ordered = jobs.assign(**first)[[*first, *(name for name in jobs if name not in first)]]
    return ordered.sort_values("submit", kind="stable", ignore_index=True)


def _column(name: str, values: pd.Series) -> np.ndarray:
    _check_names("jobs()", [name])
    return np.asarray(values.to_numpy(float, na_value=np.nan) if values.hasnans else values.to_numpy())


def _initial(name: str, value: Any) -> np.ndarray:
    if isinstance(value, Mapping) and value and all(isinstance(x, Real | np.bool) for x in value.values()):
        _check_names("state()", value)
        return _records({field: np.array([number]) for field, number in value.items()})
    if isinstance(value, np.ndarray | list) and (array := np.array(value, order="C")).dtype.kind in "biuf":
        return np.atleast_1d(array)
    raise SchedlabError(
        f"state() must give `{name}` as an array of numbers or as a dict of numbers. "
        'A lone number goes in a dict, as in {"clock": {"now": 0.0}}.'
    )


def _records(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    types = record(**{name: values.dtype.str for name, values in columns.items()})
    table = np.zeros(len(next(iter(columns.values()))), types)
    for name, values in columns.items():
        table[name] = values
    return table


def _check_names(method: str, names: Iterable[Any], taken: Iterable[str] = ()) -> None:
    for name in names:
        if not str(name).isidentifier() or keyword.iskeyword(name) or name[0] == "_" or name in taken:
            raise SchedlabError(f"{method} has the name `{name}`, which rules can't use for it. Rename it.")
