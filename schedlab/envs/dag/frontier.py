"""The frontier: listed stages that have uncovered tasks and no parent with any. They alone can be picked."""

import numpy as np

from schedlab.envs.dag.state import State
from schedlab.envs.engine.jit import rule


@rule
def mark(state: State, index: int, belongs: bool) -> None:
    if belongs:
        add(state, index)
    else:
        _drop(state, index)


@rule
def add(state: State, index: int) -> None:
    frontier, place = state.frontier, state.cluster.frontier
    state.cluster.frontier += 1
    while place > 0 and frontier[np.uint64(place - 1)] > index:
        frontier[np.uint64(place)] = frontier[np.uint64(place - 1)]
        place -= 1
    frontier[np.uint64(place)] = index


@rule
def _drop(state: State, index: int) -> None:
    state.cluster.frontier -= 1
    frontier, place = state.frontier, state.cluster.frontier
    moved = frontier[np.uint64(place)]
    while moved != index:
        place -= 1
        frontier[np.uint64(place)], moved = moved, frontier[np.uint64(place)]
