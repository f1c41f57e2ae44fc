"""What nobody could know yet in the gpu world."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from schedlab.envs.future import Fork, TableFork, excerpt
from schedlab.envs.gpu.base import GpuWorld
from schedlab.traces.gpu import plain_csv
from schedlab.traces.gpu.model import NO_MODEL
from schedlab.traces.gpu.speeds import find_near

# A log of durations queues only after thousands of arrivals, and an oracle shows only in a queue.
CROWDING = 4


def forks(world: GpuWorld, folder: Path) -> Iterator[Fork]:
    options, log = world.options, world.log
    speeds = options.speeds or (find_near(Path(options.trace), log.format) if options.trace else None)
    yield TableFork(
        world,
        excerpt(world, log.jobs.assign(submit=log.jobs.submit / (CROWDING if world.hides_future else 1))),
        lambda jobs: plain_csv.render(replace(log, jobs=jobs)),
        folder,
        known="the cluster, and the work and speeds of a job with a model",
        duration="work",
        is_hidden=lambda jobs: jobs.model == NO_MODEL,
        speeds=speeds and str(speeds),
    )
