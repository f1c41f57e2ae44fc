"""Saving one environment's state and putting it back. The workload is shared, and is never copied.

Much of a state is room for the worst case. A rule set's `midway.py` has `FILLED`, which says for such an
array which field counts its rows in use, and only those are copied.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import AnyState
from schedlab.envs.engine.jit import Data
from schedlab.envs.parts import part_of
from schedlab.envs.world import World


class Snapshot(NamedTuple):
    world: World
    length: int
    """The jobs that its simulator had room for."""
    episode: Data
    contents: list[bytes]

    def __repr__(self) -> str:
        return f"Snapshot({self.world.name}, {sum(map(len, self.contents)):,} bytes)"

    def __deepcopy__(self, memo: dict[int, object]) -> "Snapshot":
        return self


class Memory:
    """One environment's arrays as bytes, which copy far faster than records do."""

    def __init__(self, world: World, batch: AnyState, env: int) -> None:
        filled = getattr(part_of(type(world), "midway"), "FILLED", {})
        fields: tuple[str, ...] = batch._fields  # type: ignore[attr-defined]
        # Two fields may be one array.
        arrays = {id(getattr(batch, name)): name for name in fields[fields.index("turn") :]}
        self._whole, self._counted = [], []
        for name in arrays.values():
            array = getattr(batch, name)
            if name not in filled:
                self._whole.append(_as_bytes(array[env : env + 1]))
                continue
            table, field = filled[name].split(".")
            counts = getattr(batch, table)[field]
            for place in np.ndindex(counts.shape[1:]):
                count = partial(counts.item, env, *place)
                self._counted.append((_as_bytes(array[env][place]), count, array.itemsize))
        self._all = self._whole + [view for view, _, _ in self._counted]

    def read(self) -> list[bytes]:
        counted = [view[: count() * size].tobytes() for view, count, size in self._counted]
        return [view.tobytes() for view in self._whole] + counted

    def write(self, contents: list[bytes]) -> None:
        for view, content in zip(self._all, contents, strict=True):
            # A larger batch may leave each environment less room for its timeline.
            view[: len(content)] = content[: len(view)]


def _as_bytes(array: np.ndarray) -> memoryview:
    return np.frombuffer(array, np.uint8).data
