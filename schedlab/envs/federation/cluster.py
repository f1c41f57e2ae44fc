"""The clusters of a federation, as their TOML file describes them. The preset is such a file too."""

import math
from collections import Counter
from importlib.resources import files
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch.options import MAX_PROCESSORS
from schedlab.traces.federation import MB_PER_GB
from schedlab.traces.io.cluster_file import read_cluster_file

VERSION = 1
MAX_CLUSTERS = 64
SCHEDULERS = ("easy", "fcfs")
# A job's memory in MB must fit in 32 bits.
MAX_MEMORY_GB = 2_000_000


class Cluster(msgspec.Struct, forbid_unknown_fields=True):
    cpus: Annotated[int, Meta(ge=1, le=MAX_PROCESSORS)]
    memory_gb: Annotated[float, Meta(gt=0, le=MAX_MEMORY_GB)] | None = None
    """Give it for every cluster, or for none to have no limit."""
    gpus: Annotated[int, Meta(ge=0, le=10**9)] = 0
    speed: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    """How fast it runs jobs."""
    scheduler: str = "easy"
    """`easy` or `fcfs`."""
    name: str = ""


class Federation(msgspec.Struct, forbid_unknown_fields=True):
    clusters: Annotated[list[Cluster], Meta(min_length=1, max_length=MAX_CLUSTERS)]
    format: int = VERSION

    @property
    def names(self) -> list[str]:
        return [each.name.strip() or f"cluster-{number}" for number, each in enumerate(self.clusters, 1)]

    @property
    def capacities(self) -> np.ndarray:
        """[clusters, `RESOURCES`]. Memory is 0 where the file doesn't give it."""
        amounts = [(each.cpus, (each.memory_gb or 0) * MB_PER_GB, each.gpus) for each in self.clusters]
        return np.ceil(amounts).astype(np.int64)

    @property
    def speeds(self) -> np.ndarray:
        """In thousandths, so that run times are exact."""
        return np.array([round(1000 * each.speed) for each in self.clusters])

    @property
    def most_cpus(self) -> int:
        return max(each.cpus for each in self.clusters)

    def with_most_cpus(self, cpus: int) -> "Federation":
        """Every cluster grows or shrinks alike."""
        scale = cpus / self.most_cpus
        resized = [
            replace(
                each,
                cpus=math.ceil(each.cpus * scale),
                memory_gb=each.memory_gb and min(each.memory_gb * scale, MAX_MEMORY_GB),
                gpus=math.ceil(each.gpus * scale),
            )
            for each in self.clusters
        ]
        return Federation(resized)


def preset_federation() -> Federation:
    return msgspec.toml.decode((files(__package__) / "clusters.toml").read_bytes(), type=Federation)


def read_federation(path: PathLike) -> Federation:
    federation = read_cluster_file(path, Federation, version=VERSION, listed=["clusters"])
    for each in federation.clusters:
        each.scheduler = each.scheduler.strip().lower()
        if each.scheduler not in SCHEDULERS:
            raise SchedlabError(f"{path}: a scheduler is {' or '.join(SCHEDULERS)}, not '{each.scheduler}'.")
    name, count = Counter(federation.names).most_common(1)[0]
    if count > 1:
        raise SchedlabError(f"{path}: {count} clusters are named '{name}'. Give each its own name.")
    unstated = [each.memory_gb is None for each in federation.clusters]
    if any(unstated) and not all(unstated):
        name = federation.names[unstated.index(True)]
        raise SchedlabError(f"{path}: '{name}' has no memory_gb. Give it for every cluster, or for none.")
    return federation
