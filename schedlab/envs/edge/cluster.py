"""A topology: access points with their nodes, a cloud, and the links between them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from schedlab.envs.edge.options import MAX_NODES, MAX_NODES_PER_ACCESS_POINT
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike
from schedlab.traces.edge.model import MAX_ACCESS_POINTS
from schedlab.traces.edge.networks import MAX_LINKS, Network
from schedlab.traces.io.cluster_file import read_cluster_file

VERSION = 1
CLOUD = "cloud"
# Generated nodes take these cores and MB in turn.
NODE_SIZES = ((1, 2000), (2, 4000), (1, 3000), (2, 3000), (2, 4000), (1, 4000), (2, 2000), (1, 2000))
# A generated cloud has this many cores for each five nodes.
CLOUD_CORES_PER_FIVE = 2
# What a network's file doesn't tell. Light takes 5 µs for a km of fibre, and all share one link to the cloud.
BACKBONE = {"backhaul_ms": 1.0, "backhaul_ms_per_km": 0.005, "wan_ms": 10.0, "wan_mb_per_s": 125.0}
NODES_IN_NETWORK = 40

Cores = Annotated[int, Meta(ge=1, le=4096)]
Speed = Annotated[float, Meta(ge=0.001, le=1000)]
Delay = Annotated[float, Meta(ge=0, le=10**6)]
Bandwidth = Annotated[float, Meta(ge=0.001, le=10**9)]
Position = Annotated[float, Meta(ge=-(10**5), le=10**5)]


class Nodes(msgspec.Struct, forbid_unknown_fields=True):
    """Nodes that are alike. One table of each access point may say where it stands."""

    access_point: str
    """A trace's are matched by name, or in order if the two share no name."""
    cores: Cores
    memory_mb: Annotated[int, Meta(ge=1, le=10**9)]
    x_km: Position = 0.0
    y_km: Position = 0.0
    speed: Speed = 1.0
    count: Annotated[int, Meta(ge=1, le=MAX_NODES_PER_ACCESS_POINT)] = 1


class Link(msgspec.Struct, forbid_unknown_fields=True):
    """Between two access points, in both directions."""

    source: str
    target: str
    km: Delay | None = None
    """Without it, the distance between them."""
    mb_per_s: Bandwidth | None = None
    """Without it, `backhaul_mb_per_s`."""


class Cluster(msgspec.Struct, forbid_unknown_fields=True):
    """With `links` it is a network, and without them a star, in which every way is one link."""

    nodes: Annotated[list[Nodes], Meta(min_length=1, max_length=MAX_NODES)]
    cloud_cores: Cores = 16
    cloud_speed: Speed = 1.5
    lan_ms: Delay = 1.0
    """The LAN leads from an access point to its own nodes."""
    lan_mb_per_s: Bandwidth = 125.0
    backhaul_ms: Delay = 10.0
    """The backhaul leads to the nodes of other access points."""
    backhaul_ms_per_km: Delay = 2.0
    backhaul_mb_per_s: Bandwidth = 25.0
    wan_ms: Delay = 100.0
    """The WAN leads to the cloud, and brings images from it."""
    wan_mb_per_s: Bandwidth = 12.5
    slot_seconds: Annotated[float, Meta(ge=0, le=3600)] = 0.25
    """The time between dispatches. With 0, requests go at once."""
    frame_seconds: Annotated[float, Meta(ge=0.001, le=10**8)] = 25.0
    """The time between changes of replicas."""
    format: int = VERSION
    links: Annotated[list[Link], Meta(max_length=MAX_LINKS)] = []
    cloud_at: str | None = None
    """The one access point of a network that has a link to the cloud. By default, the most central."""

    @property
    def by_access_point(self) -> dict[str, list[Nodes]]:
        tables = defaultdict(list)
        for nodes in self.nodes:
            tables[nodes.access_point].append(nodes)
        return tables

    @property
    def names(self) -> list[str]:
        return list(self.by_access_point)

    @property
    def positions(self) -> np.ndarray:
        return np.array(
            [min(_given_positions(each), default=(0, 0)) for each in self.by_access_point.values()]
        )

    def hosts(self) -> pd.DataFrame:
        """A row a node, by name, and the cloud last. `place` numbers the access points, then the cloud."""
        rows = {
            f"{name}/{number}": (place, nodes.cores, nodes.memory_mb, nodes.speed)
            for place, (name, tables) in enumerate(self.by_access_point.items())
            for number, nodes in enumerate((each for each in tables for _ in range(each.count)), 1)
        }
        rows[CLOUD] = (len(self.names), self.cloud_cores, 0, self.cloud_speed)
        return pd.DataFrame.from_dict(rows, "index", columns=["place", "cores", "memory_mb", "speed"])

    @property
    def capacity(self) -> float:
        """In cores of speed 1, with the cloud's."""
        hosts = self.hosts()
        return float(hosts.cores @ hosts.speed)

    @property
    def link_ends(self) -> list[tuple[int, int]]:
        places = {name: place for place, name in enumerate(self.names)}
        return [(places[link.source], places[link.target]) for link in self.links]

    @property
    def digest(self) -> str:
        """Checkpoints hold it, and those of a star from before there were `links` too."""
        unused = () if self.links else ("links", "cloud_at")
        keys = {key: value for key, value in msgspec.structs.asdict(self).items() if key not in unused}
        return hashlib.sha256(msgspec.json.encode(keys)).hexdigest()[:8]


def generated_cluster(names: Sequence[str], nodes: int, positions: np.ndarray | None = None) -> Cluster:
    """Without `positions`, the access points stand on a circle."""
    if len(names) * nodes > MAX_NODES:
        raise SchedlabError(f"a topology has up to {MAX_NODES:,} nodes, not {len(names) * nodes:,}.")
    positions = on_a_circle(len(names)) if positions is None else positions
    tables = [
        Nodes(name, *NODE_SIZES[(place + at) % len(NODE_SIZES)], x_km, y_km)
        for place, (name, (x_km, y_km)) in enumerate(zip(names, positions.round(3).tolist(), strict=True))
        for at in range(nodes)
    ]
    return Cluster(tables, cloud_cores=max(1, len(tables) * CLOUD_CORES_PER_FIVE // 5))


def cluster_on(network: Network, nodes: int | None) -> Cluster:
    """Generated nodes at each of its places."""
    nodes = nodes or max(1, round(NODES_IN_NETWORK / len(network.names)))
    star = generated_cluster(network.names, nodes, network.positions)
    cluster = msgspec.structs.replace(star, links=[Link(*each) for each in network.links], **BACKBONE)
    check_links(cluster, network.source)
    return cluster


def check_links(cluster: Cluster, source: PathLike) -> None:
    names = set(cluster.names)
    if cluster.cloud_at is not None and not cluster.links:
        raise SchedlabError(f"{source}: without links, every access point reaches the cloud. Drop cloud_at.")
    for name in (cluster.cloud_at, *(end for link in cluster.links for end in (link.source, link.target))):
        if name is not None and name not in names:
            raise SchedlabError(f"{source}: {unknown_name('access point', name, names)}")
    for link in cluster.links:
        if link.source == link.target:
            raise SchedlabError(f"{source}: a link joins '{link.source}' to itself. Remove it.")
    if cluster.links:
        joined = coo_array((np.ones(len(cluster.links)), np.transpose(cluster.link_ends)), (len(names),) * 2)
        parts = connected_components(joined, directed=False)[1]
        if (is_apart := parts != np.bincount(parts).argmax()).any():
            cut_off, other = cluster.names[is_apart.argmax()], cluster.names[is_apart.argmin()]
            raise SchedlabError(
                f"{source}: no links lead from '{cut_off}' to '{other}'. Link it, or remove it."
            )


def on_a_circle(count: int) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(count) + 0.5) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def far_apart(positions: np.ndarray, count: int) -> list[int]:
    """The most central site, then each time the one farthest from those taken."""
    taken = [int(np.linalg.norm(positions - positions.mean(0), axis=1).argmin())]
    nearest = np.full(len(positions), np.inf)
    while len(taken) < count:
        nearest = np.minimum(nearest, np.linalg.norm(positions - positions[taken[-1]], axis=1))
        nearest[taken] = -1
        taken.append(int(nearest.argmax()))
    return taken


def read_cluster(path: PathLike) -> Cluster:
    """An access point keeps the first spelling of its name."""
    cluster = read_cluster_file(path, Cluster, version=VERSION, listed=["nodes", "links"])
    spellings: dict[str, str] = {}
    for nodes in cluster.nodes:
        if not (name := nodes.access_point.strip()):
            raise SchedlabError(f"{path}: an access_point has no name. Give it one.")
        nodes.access_point = spellings.setdefault(name.lower(), name)

    def spelled(name: str) -> str:
        return spellings.get(name.strip().lower(), name)

    for link in cluster.links:
        link.source, link.target = spelled(link.source), spelled(link.target)
    cluster.cloud_at = cluster.cloud_at and spelled(cluster.cloud_at)
    sizes = [sum(nodes.count for nodes in tables) for tables in cluster.by_access_point.values()]
    if sum(sizes) > MAX_NODES or max(sizes) > MAX_NODES_PER_ACCESS_POINT or len(sizes) > MAX_ACCESS_POINTS:
        raise SchedlabError(
            f"{path}: a topology has up to {MAX_NODES:,} nodes and {MAX_ACCESS_POINTS:,} access points, "
            f"with up to {MAX_NODES_PER_ACCESS_POINT} nodes at one."
        )
    for name, tables in cluster.by_access_point.items():
        if len(_given_positions(tables)) > 1:
            raise SchedlabError(f"{path}: the access point '{name}' stands in two places. Give it one.")
    check_links(cluster, path)
    return cluster


def _given_positions(tables: list[Nodes]) -> set[tuple[float, float]]:
    return {(nodes.x_km, nodes.y_km) for nodes in tables} - {(0, 0)}
