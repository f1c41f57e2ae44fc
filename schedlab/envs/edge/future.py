"""What nobody could know yet in the edge world."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from schedlab.envs.edge.world import EdgeWorld
from schedlab.envs.future import Fork, TableFork, excerpt
from schedlab.traces.edge import plain_csv


def forks(world: EdgeWorld, folder: Path) -> Iterator[Fork]:
    yield TableFork(
        world,
        excerpt(world, world.log.jobs),
        lambda jobs: plain_csv.render(replace(world.log, jobs=jobs)),
        folder,
        known="the topology, the services, the training split, --load's stretch, and a request's work",
        catalogue=lambda jobs: (jobs.service, jobs.access_point),
        pattern=None,
        services=None,
    )
