"""What nobody could know yet of pods that come and go."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from schedlab.envs.future import Fork, TableFork, excerpt
from schedlab.envs.pods.base import PodsWorld
from schedlab.traces.pods import plain_csv
from schedlab.traces.pods.model import PodList

KNOWN = "the nodes, whether any pod asks for a GPU, and the training split"


def forks(world: PodsWorld, folder: Path) -> Iterator[Fork]:
    fork, pods = forking(TableFork, world, folder), world.workload.pods
    yield fork(jobs=excerpt(world, pods), duration="runtime")
    if world.options.load and world.options.trace:
        # The stretch is found anew, as it must come from the training split alone.
        yield fork(jobs=pods, duration="runtime", load=world.options.load)


def forking(kind: type[TableFork], world: PodsWorld, folder: Path) -> Callable[..., Fork]:
    return partial(
        kind, world, render=_render, folder=folder, known=KNOWN, catalogue=lambda pods: [pods.gpus > 0]
    )


def _render(pods: pd.DataFrame) -> bytes:
    return plain_csv.render(PodList(pods, plain_csv.POD_FORMAT))
