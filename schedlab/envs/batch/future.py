"""What nobody could know yet in the batch world."""

from collections.abc import Iterator
from pathlib import Path

from schedlab.envs.batch.world import BatchWorld
from schedlab.envs.future import Fork
from schedlab.envs.rigid_future import rigid_forks


def forks(world: BatchWorld, folder: Path) -> Iterator[Fork]:
    known = "the machine's size, and users' estimates"
    return rigid_forks(world, world.log.jobs, folder, known, world.log.processors)
