"""What nobody could know yet in the pods world."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schedlab.envs.future import EPISODES_IN_EXCERPT, Fork, TableFork, excerpt
from schedlab.envs.world import World
from schedlab.traces.pods import plain_csv
from schedlab.traces.pods.model import PodList
from schedlab.traces.splits import MIN_JOBS

KNOWN = "the nodes, whether any pod asks for a GPU, and the training part"


class FillFork(TableFork):
    def episode(self, world: World) -> np.ndarray:
        """The test part's pods in their own order, since drawn ones have no past."""
        return world.splits.full_replay("test")


def forks(world: Any, folder: Path) -> Iterator[Fork]:
    pods, load = world.workload.pods, world.options.load
    usual: dict[str, Any] = {"known": KNOWN, "catalogue": lambda jobs: [jobs.gpus > 0]}
    if world.options.scenario == "fill":
        enough = pods.tail(max(MIN_JOBS, EPISODES_IN_EXCERPT * world.splits.window))
        yield FillFork(world, enough, _render, folder, load=load, **usual)
        return
    yield TableFork(world, excerpt(world, pods), _render, folder, duration="runtime", **usual)
    if load and world.options.trace:
        # The stretch is found anew, as it must come from the training part alone.
        yield TableFork(world, pods, _render, folder, duration="runtime", load=load, **usual)


def _render(pods: pd.DataFrame) -> bytes:
    return plain_csv.render(PodList(pods, plain_csv.POD_FORMAT))
