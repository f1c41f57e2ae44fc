"""What nobody could know yet in the federation world."""

from collections.abc import Iterator
from pathlib import Path

from schedlab.envs.batch.future import rigid_forks
from schedlab.envs.federation.world import FederationWorld
from schedlab.envs.future import Fork
from schedlab.traces.federation import MB_PER_GB


def forks(world: FederationWorld, folder: Path) -> Iterator[Fork]:
    jobs = world.jobs()
    return rigid_forks(
        world,
        jobs.assign(processors=jobs.cpus, memory_gb=jobs.memory_mb / MB_PER_GB),
        folder,
        known="the clusters, which resources are asked for at all, --load's stretch, and users' estimates",
        processors=None if world.options.cluster else world.log.processors,
        catalogue=lambda jobs: (jobs.memory_gb > 0, jobs.gpus > 0),
    )
