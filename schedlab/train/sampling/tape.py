"""The arrays in which environments note a block of decisions. A graph's part is noted when it changes."""

from typing import NamedTuple

import numpy as np

from schedlab.agents.graphs.reader import WIDTH
from schedlab.envs.arrays import Table, record

# How much of its tape an environment has filled.
CURSOR = record(**dict.fromkeys(("steps", "rows", "members", "parts", "nodes", "edges"), "i8"))
# A decision: where its candidates and its members begin, what was drawn, and the totals before it.
STEP = record(
    **dict.fromkeys(("kind", "row", "choices", "member", "members", "action"), "i4"),
    log_probability="f4",
    total_reward="f8",
    gauge="f8",
)
EDGE = record(source="u4", target="u4")


class Room(NamedTuple):
    """For each environment. There are never more parts than members."""

    steps: int = 8
    rows: int = 64
    members: int = 64
    nodes: int = 64
    edges: int = 64


class Tape(NamedTuple):
    """All have a leading axis of environments, and floats lie flat."""

    cursors: Table
    steps: Table
    context: Table
    candidates: Table
    anchors: Table
    """Each candidate's node, or `NO_NODE`."""
    members: Table
    """The parts of each decision's graph."""
    nodes: Table
    """Their standardised features."""
    owners: Table
    """Each node's part."""
    edges: Table

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


class Encoding(NamedTuple):
    """What the reader works out for a tape, or the slopes of that. A vector for each node or part."""

    embeddings: Table
    told: Table
    heard: Table
    heights: Table
    """A number for each node."""
    sums: Table
    summaries: Table
    shares: Table
    """What a part adds to the whole."""


def new_tape(envs: int, room: Room, candidate: int, context: int, node: int) -> Tape:
    """The last three are numbers of inputs."""
    return Tape(
        np.zeros(envs, CURSOR),
        np.zeros((envs, room.steps), STEP),
        np.zeros((envs, room.steps * context), np.float32),
        np.zeros((envs, room.rows * candidate), np.float32),
        np.zeros((envs, room.rows), np.int32),
        np.zeros((envs, room.members), np.uint32),
        np.zeros((envs, room.nodes * node), np.float32),
        np.zeros((envs, room.nodes), np.uint32),
        np.zeros((envs, room.edges), EDGE),
    )


def new_encoding(count: int, room: Room) -> Encoding:
    """With a leading axis of `count`."""
    sizes = (*[room.nodes * WIDTH] * 3, room.nodes, *[room.members * WIDTH] * 3)
    return Encoding(*(np.zeros((count, size), np.float32) for size in sizes))


def copy_into(targets: tuple[Table, ...], sources: tuple[Table, ...]) -> None:
    """As much of each array as both have room for."""
    for target, source in zip(targets, sources, strict=True):
        shared = tuple(map(slice, map(min, target.shape, source.shape)))
        # As bytes, because NumPy copies records field by field.
        target[shared].view(np.uint8)[...] = source[shared].view(np.uint8)
