"""Lists of pods and of nodes, whatever their source."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.cleaning import sentences

MILLI = 1000
MAX_GPUS, MAX_MODELS, MAX_NODES = 256, 62, 50_000
# Where a list of nodes gives no limit: the one in FGD's experiments.
MAX_PODS_ON_NODE = 1001


class Request(NamedTuple):
    """What a pod asks for. A resource that it doesn't name is 0."""

    cpu_milli: int
    memory_mib: float
    gpus: int = 0
    gpu_milli: int = 0
    """Of each GPU. It is under `MILLI` only where `gpus` is 1, and 0 only where that is 0."""
    models: str = ""
    """The models of GPU that it takes, sorted and joined by `|`. Empty for any."""
    priority: int = 0
    extended: str = ""
    """Its other resources, sorted, as in `ephemeral-storage=1073741824|nvidia.com/mig-1g.10gb=1`."""


class Machine(NamedTuple):
    """What a node can allocate."""

    cpu_milli: int
    memory_mib: float
    gpus: int = 0
    model: str = ""
    max_pods: int = MAX_PODS_ON_NODE
    extended: str = ""


@dataclass(frozen=True)
class PodList:
    jobs: pd.DataFrame
    """`job_id`, the fields of `Request`, and whole seconds `submit` and `runtime` (at least 1), in order of
    arrival. A list without times keeps its file's order, and lacks those two columns."""
    format: str
    dropped: dict[str, int] = field(default_factory=dict)
    adjusted: dict[str, int] = field(default_factory=dict)
    pinned: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["node", *Request._fields]))
    """The dropped pods that hold a part of a given `node` all along, as those of DaemonSets do."""

    @property
    def has_times(self) -> bool:
        return "submit" in self.jobs

    @property
    def digest(self) -> str:
        """The same for the same pods, whatever the file's name or format. Checkpoints hold it."""
        return _digest(self.jobs, [*Request._fields, *(("submit", "runtime") if self.has_times else ())])

    @property
    def caveats(self) -> list[str]:
        """What anyone who reads results on these pods should know."""
        return sentences({"some pods were dropped": self.dropped, "some pods were changed": self.adjusted})


@dataclass(frozen=True)
class NodeList:
    nodes: pd.DataFrame
    """A unique `name` and the fields of `Machine`, in the file's order."""
    format: str
    dropped: dict[str, int] = field(default_factory=dict)
    adjusted: dict[str, int] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return _digest(self.nodes, list(Machine._fields))

    @property
    def caveats(self) -> list[str]:
        return sentences({"some nodes were left out": self.dropped, "some nodes were changed": self.adjusted})


def _digest(table: pd.DataFrame, columns: list[str]) -> str:
    columns = [name for name in columns if name != "extended"]  # The first checkpoints' digests lack it.
    numbers = np.round(table[columns].select_dtypes("number").to_numpy(float)).astype("<i8")
    names = "\n".join(table[columns].select_dtypes(exclude="number").to_numpy().ravel())
    return hashlib.sha256(numbers.tobytes() + names.encode()).hexdigest()[:16]
