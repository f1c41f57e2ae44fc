"""A cluster of nodes, whatever its source. Names of partitions and features are in lower case."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from schedlab.errors import SchedlabError

MOST_NODES, MOST_PARTITIONS = 200_000, 2000
# Of a node. Rules hold these in 32 bits.
MOST_CORES, MOST_MEMORY_MB, MOST_GPUS = 10**9, 2 * 10**9, 10**6
MB_PER_GB, DAY_S = 1024, 86_400
RESOURCES = ("cores", "memory", "GPUs")
# The only partition of a cluster that names none. It takes every job.
UNDIVIDED = ""
# Between a node's name and the number of a copy of it, in a cluster that has been enlarged.
COPY = "+"

Weight = Annotated[int, msgspec.Meta(ge=0, le=2**32)]
Seconds = Annotated[int, msgspec.Meta(ge=1, le=10**12)]


class Node(NamedTuple):
    name: str
    cores: int
    memory_mb: int = 0
    """0 on every node, where memory isn't handed out."""
    gpus: int = 0
    features: frozenset[str] = frozenset()
    """With a `gpu_feature` for each type of its GPUs."""
    partitions: frozenset[str] = frozenset([UNDIVIDED])
    weight: int = 1
    """Nodes of a lower weight are used first."""


class Partition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    tier: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 1
    """Slurm's `PriorityTier`."""
    priority: Weight = 1
    """Slurm's `PriorityJobFactor`."""
    exclusive: bool = False
    """Whether its jobs take whole nodes."""
    default: bool = False
    """Whether a job that names no partition tries it first."""


class Priority(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The weights and times of Slurm's multifactor priority, with its defaults."""

    age: Weight = 0
    fair_share: Weight = 0
    job_size: Weight = 0
    partition: Weight = 0
    qos: Weight = 0
    cores: Weight = 0
    memory: Weight = 0
    gpus: Weight = 0
    nodes: Weight = 0
    favour_small: bool = False
    relative_to_time: bool = False
    max_age_s: Seconds = 7 * DAY_S
    half_life_s: Annotated[int, msgspec.Meta(ge=0, le=10**12)] = 7 * DAY_S
    period_s: Seconds = 300


class Backfill(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of Slurm's backfill, with its defaults. A depth of 0 turns it off."""

    interval_s: Seconds = 30
    window_s: Seconds = DAY_S
    depth: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 500


class Limit(NamedTuple):
    """The most of a `resource` that the running jobs of a `holder` may have together."""

    holder: str
    """The jobs' column: `user`, `account`, `array` or `gpu_type`."""
    name: str | None
    """None for each that has no limit of its own."""
    resource: str
    """`jobs`, `cores` or `gpus`."""
    most: int


class Outage(NamedTuple):
    """From `announced` on, no job starts on its nodes unless it ends by `start`, until `end`."""

    announced: int
    start: int
    end: int
    nodes: frozenset[str] | None = None
    """None for all."""

    def covers(self, node: Node) -> bool:
        return self.nodes is None or node.name.partition(COPY)[0] in self.nodes


@dataclass(frozen=True)
class Cluster:
    nodes: Sequence[Node]
    partitions: Mapping[str, Partition] = field(default_factory=lambda: {UNDIVIDED: Partition(UNDIVIDED)})
    priority: Priority = field(default_factory=Priority)
    backfill: Backfill = field(default_factory=Backfill)
    limits: Sequence[Limit] = ()
    outages: Sequence[Outage] = ()
    shares: Mapping[str, int] = field(default_factory=dict)
    """By account. Any other has 1."""
    qos: Mapping[str, int] = field(default_factory=dict)
    """Each one's priority."""
    notes: Sequence[str] = ()
    left_out: tuple[int, int] = (0, 0)
    """Nodes and cores that no job of the log can use. They count where Slurm weighs a job's size."""

    @cached_property
    def sizes(self) -> np.ndarray:
        """A row a node, and a column for each of `RESOURCES`."""
        return np.array([node[1:4] for node in self.nodes], np.int64)

    @property
    def cores(self) -> int:
        return int(self.sizes[:, 0].sum())

    @property
    def gpus(self) -> int:
        return int(self.sizes[:, 2].sum())

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        """By partition, a flag for each node."""
        members = {name: np.zeros(len(self.nodes), bool) for name in self.partitions}
        for index, node in enumerate(self.nodes):
            for name in node.partitions:
                members[name][index] = True
        return members

    def nodes_of(self, partitions: Collection[str]) -> np.ndarray:
        return np.asarray(np.any([self.members[name] for name in partitions], axis=0))

    @cached_property
    def islands(self) -> list[list[str]]:
        """The partitions, in sets that share no node with each other."""
        islands = [{name} for name in self.partitions]
        for shared in dict.fromkeys(node.partitions for node in self.nodes):
            joined = set().union(*(each for each in islands if each & shared))
            islands = [*(each for each in islands if not each & shared), joined]
        return sorted(sorted(each) for each in islands)

    def with_only(self, partitions: Collection[str]) -> "Cluster":
        kept = [node._replace(partitions=node.partitions.intersection(partitions)) for node in self.nodes]
        gone = [node.cores for node in kept if not node.partitions]
        return replace(
            self,
            nodes=[node for node in kept if node.partitions],
            partitions={name: each for name, each in self.partitions.items() if name in partitions},
            left_out=(self.left_out[0] + len(gone), self.left_out[1] + sum(gone)),
        )

    def by_island(self) -> "Cluster":
        """Rules take each island's nodes as one range."""
        island = {name: at for at, names in enumerate(self.islands) for name in names}
        return replace(self, nodes=sorted(self.nodes, key=lambda node: island[min(node.partitions)]))

    def checked(self, source: object) -> "Cluster":
        if not self.nodes:
            raise SchedlabError(f"{source} gives no node that jobs can run on.")
        require_few_nodes(len(self.nodes), source)
        if len(self.partitions) > MOST_PARTITIONS:
            raise SchedlabError(f"{source} has more than the limit of {MOST_PARTITIONS:,} partitions.")
        names: set[str] = set()
        for name, cores, memory_mb, gpus, *_ in self.nodes:
            if not (0 < cores <= MOST_CORES and memory_mb <= MOST_MEMORY_MB and gpus <= MOST_GPUS):
                raise SchedlabError(
                    f"{source}: the node {name!r} needs 1 to {MOST_CORES:,} cores, at most "
                    f"{MOST_MEMORY_MB:,} MB of memory and at most {MOST_GPUS:,} GPUs."
                )
            if name in names:
                raise SchedlabError(f"{source} has two nodes called {name!r}. Rename one.")
            names.add(name)
        return self


def gpu_feature(gpu_type: str) -> str:
    return f"gpu:{gpu_type.strip().lower()}"


def require_few_nodes(count: int, source: object) -> None:
    if count > MOST_NODES:
        raise SchedlabError(f"{source} has more than the limit of {MOST_NODES:,} nodes.")
