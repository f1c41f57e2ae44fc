"""What nobody could know yet of pods: those to come, and when those that run will end."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.envs.future import EPISODES_IN_EXCERPT, Fork, TableFork, excerpt
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.world import World
from schedlab.traces.pods import plain_csv
from schedlab.traces.pods.model import PodList
from schedlab.traces.splits import MIN_JOBS

KNOWN = "the nodes, whether any pod asks for a GPU, and the training split"


def forks(world: PodsWorld, folder: Path) -> Iterator[Fork]:
    fork, pods = _forking(TableFork, world, folder), world.workload.pods
    yield fork(jobs=excerpt(world, pods), duration="runtime")
    if world.options.load and world.options.trace:
        # The stretch is found anew, as it must come from the training split alone.
        yield fork(jobs=pods, duration="runtime", load=world.options.load)


class FillFork(TableFork):
    def episode(self, world: World) -> np.ndarray:
        """The test split's pods in their own order, since drawn ones have no past."""
        return world.splits.full_replay("test")


def fill_forks(world: PodsWorld, folder: Path) -> Iterator[Fork]:
    enough = world.workload.pods.tail(max(MIN_JOBS, EPISODES_IN_EXCERPT * world.splits.window))
    yield _forking(FillFork, world, folder)(jobs=enough, load=world.options.load)


def _forking(kind: type[TableFork], world: PodsWorld, folder: Path) -> Callable[..., Fork]:
    return partial(
        kind, world, render=_render, folder=folder, known=KNOWN, catalogue=lambda pods: [pods.gpus > 0]
    )


def _render(pods: pd.DataFrame) -> bytes:
    return plain_csv.render(PodList(pods, plain_csv.POD_FORMAT))
