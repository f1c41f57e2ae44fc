"""A cluster as its TOML file or a host describes it. The scenarios' presets are such files too."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from schedlab.envs.gpu.options import GUARD_HOURS, MAX_GPUS
from schedlab.envs.guard import MOST_HOURS
from schedlab.envs.observing.decision import Trained
from schedlab.envs.observing.records import checked, read, read_all
from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.io.cluster_file import read_cluster_file

VERSION = 1
MAX_TYPES = MAX_JOBS_PER_GPU = 8
Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class Nodes(msgspec.Struct, forbid_unknown_fields=True):
    """Nodes that are alike."""

    gpus: Annotated[int, Meta(ge=0, le=1024)]
    """Of each node, as are the CPUs."""
    count: Annotated[int, Meta(ge=1, le=10**5)] = 1
    cpus: Annotated[int, Meta(ge=0, le=10**4)] = 64
    type: str = "gpu"
    """The name by which `--speeds` knows its GPUs."""
    speed: Annotated[float, Meta(ge=0.001, le=1000)] = 1.0
    """Scales the speed of a job that has none of its own for this type. A duration holds at 1."""


class Cluster(msgspec.Struct, forbid_unknown_fields=True):
    nodes: Annotated[list[Nodes], Meta(min_length=1)]
    round_seconds: Seconds = 600
    """The time between regular rounds, or 0 for none."""
    react: bool = True
    """Whether an arrival or an end opens a round too."""
    restart_seconds: Seconds = 30
    """How long a job holds its resources without progress after a preemption, a move or a resize."""
    spread_speed: Annotated[float, Meta(ge=0.001, le=1)] = 1.0
    """Scales the speed of a job on several nodes, if its model has no measurement of that."""
    jobs_per_gpu: Annotated[int, Meta(ge=1, le=MAX_JOBS_PER_GPU)] | None = None
    """With shared GPUs, how many jobs one holds: 3 by default."""
    migration: bool | None = None
    """With shared GPUs, whether a job may be suspended or moved, as it may by default."""
    deadlines: bool | None = None
    """With shared GPUs, whether accuracy at the deadline is measured, as it is by default."""
    format: int = VERSION

    @property
    def sharing(self) -> dict[str, int]:
        """The keys of the `shared` scenario that it sets."""
        keys = ("jobs_per_gpu", "migration", "deadlines")
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys(nodes.type for nodes in self.nodes if nodes.gpus))

    @property
    def cpus(self) -> int:
        return sum(nodes.count * nodes.cpus for nodes in self.nodes)

    @property
    def gpus(self) -> int:
        return sum(nodes.count * nodes.gpus for nodes in self.nodes)

    def node_sizes(self, gpu_type: str) -> list[int]:
        return [nodes.gpus for nodes in self._of(gpu_type) for _ in range(nodes.count)]

    def speed(self, gpu_type: str) -> float:
        return self._of(gpu_type)[0].speed

    def _of(self, gpu_type: str) -> list[Nodes]:
        return [nodes for nodes in self.nodes if nodes.gpus and nodes.type == gpu_type]

    def with_gpus(self, gpus: int) -> "Cluster":
        """Each kind of node keeps its share of the GPUs. CPUs grow with the cluster, but never shrink."""
        ends = np.cumsum([nodes.count * nodes.gpus for nodes in self.nodes]) * gpus // self.gpus
        resized = []
        for nodes, share in zip(self.nodes, np.diff(ends, prepend=0).tolist(), strict=True):
            full, rest = divmod(share, nodes.gpus or 1)
            counts = ((nodes.gpus, full), (rest, int(rest > 0)), (0, nodes.count - full - (rest > 0)))
            resized += [replace(nodes, gpus=size, count=count) for size, count in counts if count > 0]
        return replace(self, nodes=resized)


def preset_cluster(scenario: str) -> Cluster:
    return msgspec.toml.decode((files(__package__) / f"scenarios/{scenario}.toml").read_bytes(), type=Cluster)


def read_cluster(path: PathLike) -> Cluster:
    cluster = read_cluster_file(path, Cluster, version=VERSION, listed=["nodes"])
    cluster.nodes = [replace(nodes, type=nodes.type.strip().lower()) for nodes in cluster.nodes]
    if fault := _fault_of(cluster):
        raise SchedlabError(f"{path}: {fault}.")
    return cluster


def _fault_of(cluster: Cluster) -> str | None:
    if not 0 < cluster.gpus <= MAX_GPUS:
        return f"a cluster has 1 to {MAX_GPUS:,} GPUs, not {cluster.gpus:,}"
    if len(cluster.types) > MAX_TYPES:
        return f"a cluster has up to {MAX_TYPES} types of GPU, not {len(cluster.types)}"
    if cluster.round_seconds < 1 and (cluster.round_seconds or not cluster.react):
        return "round_seconds must be at least 1, or 0 with react = true"
    if 0 < cluster.round_seconds <= cluster.restart_seconds:
        return "restart_seconds must be under round_seconds, or a job that is moved each round never ends"
    for nodes in cluster.nodes:
        if nodes.gpus and nodes.speed != cluster.speed(nodes.type):
            return f"the type '{nodes.type}' has two speeds. Give it one, or name another type"
    return None


def observed_cluster(nodes: Iterable[object], **keys: float) -> tuple[Cluster, list[str]]:
    """With its types as the host spells them. The host opens every round itself."""
    listed = read_all(Nodes, nodes)
    lowered = [replace(each, type=each.type.lower()) for each in listed]
    cluster = read(Cluster, {**keys, "round_seconds": 0, "nodes": lowered})
    if fault := _fault_of(cluster):
        raise SchedlabError(f"{fault}.")
    spellings = {each.type.lower(): each.type for each in listed}
    return cluster, [spellings[name] for name in cluster.types]


def observed_guard(metadata: Trained, hours: float | None) -> float:
    """The host's, or else the one that the policy was trained under."""
    hours = metadata.config.get("guard_hours", GUARD_HOURS) if hours is None else hours
    return float(checked(hours, Annotated[float, Meta(ge=0, le=MOST_HOURS)], "guard_hours"))
