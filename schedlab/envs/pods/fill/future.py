"""What nobody could know yet where no pod leaves: the pods to come."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from schedlab.envs.future import EPISODES_IN_EXCERPT, Fork, TableFork
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.future import forking
from schedlab.envs.world import World
from schedlab.traces.splits import MIN_JOBS


class FillFork(TableFork):
    def episode(self, world: World) -> np.ndarray:
        """The test split's pods in their own order, since drawn ones have no past."""
        return world.splits.full_replay("test")


def forks(world: PodsWorld, folder: Path) -> Iterator[Fork]:
    enough = world.workload.pods.tail(max(MIN_JOBS, EPISODES_IN_EXCERPT * world.splits.window))
    yield forking(FillFork, world, folder)(jobs=enough, load=world.options.load)
