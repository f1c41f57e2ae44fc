"""The arrays that a world's state is made of, and their types."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Protocol, cast

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE = 64
RUNNING, FINISHED, CUT_OFF, HELD = 0, 1, 2, 3
NO_KIND = -1

# An array of records or of numbers.
Table = np.ndarray


class Record(Protocol):
    """A row of a table, whose fields are attributes. In a batch of states, it is a table of such rows."""

    def __getattr__(self, field: str) -> Any: ...
    def __setattr__(self, field: str, value: object) -> None: ...
    def __getitem__(self, key: object) -> Any: ...
    def __setitem__(self, key: object, value: object) -> None: ...
    def __len__(self) -> int: ...


class AnyState(Protocol):
    """Any world's named tuple of arrays: a batch of environments, or the view of one.

    The fields before `turn` are shared and read-only. The others have a leading axis of environments.
    """

    @property
    def turn(self) -> Record: ...
    @property
    def legal(self) -> Table: ...
    def __iter__(self) -> Iterator[Any]: ...


# A shared table of one row, which rules see as that row. The text is how a view indexes the field.
Constants = Annotated[Record, "[0]"]


def record(**fields: str) -> np.dtype[np.void]:
    """A record type whose fields are attributes, in compiled code and in plain Python.

    Unless it is marked as aligned, a GPU reads it a byte at a time.
    """
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def records(envs: int, dtype: DTypeLike) -> Record:
    """One for each environment."""
    return cast(Record, np.zeros(envs, dtype))


def constants(table: Table) -> Constants:
    return cast(Record, table)


def rows(envs: int, capacity: int, dtype: DTypeLike) -> Table:
    """A row of at least `capacity` items for each environment.

    Rows begin on a cache line, an odd number apart. At a power of two, all would compete for the same sets.
    """
    size = np.dtype(dtype).itemsize
    per_line = math.lcm(size, CACHE_LINE) // size
    items = (math.ceil(capacity / per_line) | 1) * per_line
    memory = np.zeros(envs * items * size + CACHE_LINE, np.uint8)
    return np.ndarray((envs, items), dtype, memory, offset=-memory.ctypes.data % CACHE_LINE)


# Every state has a field `turn` of this type, and a field `legal` with the ids of `turn.choices` candidates.
TURN = record(
    # Set by the world.
    choices="i8",
    kind="i8",
    actor="i8",
    nodes="i8",
    edges="i8",
    parts="i8",
    delay_squares="f8",  # The sum of the squares of the jobs' delays, in seconds.
    # Set by the engine.
    status="i8",
    answered="i8",  # The kind of the decision that `act` is given the answer to.
    steps="i8",
    forced="i8",  # Decisions with one candidate.
    step_limit="i8",
    sign="f8",
    total_reward="f8",
    score="f8",
    elapsed="f8",
    resets="i8",
    # The episode.
    first="i8",
    length="i8",
    load="f8",
    seed="i8",
)
