"""A host's nodes and services, as the tables that the edge world's rules read."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.edge.cluster import (
    CLOUD,
    Bandwidth,
    Cluster,
    Cores,
    Delay,
    Nodes,
    Position,
    Speed,
    check_links,
)
from schedlab.envs.edge.cluster import Link as NamedLink
from schedlab.envs.edge.state import LOCAL, REQUEST, SERVICE, Tables
from schedlab.envs.edge.workload import make_config, tables_with
from schedlab.envs.observing.records import (
    Amount,
    Count,
    Positive,
    known,
    read,
    read_all,
    read_by_id,
    refuse_repeat,
)
from schedlab.errors import unknown_name

Megabytes = Annotated[float, Meta(ge=0, le=10**9)]
Records = Iterable[object]
NETWORK = [name for name in Cluster.__struct_fields__ if name.startswith(("cloud", "lan", "backhaul", "wan"))]


class Node(msgspec.Struct):
    id: Hashable
    access_point: Hashable
    cores: Cores
    memory_mb: Annotated[int, Meta(ge=1, le=10**9)]
    replicas: dict[Hashable, Count] = {}
    """A count by service."""
    speed: Speed = 1.0
    x_km: Position = 0.0
    y_km: Position = 0.0


class Link(msgspec.Struct):
    """Between two access points."""

    source: Hashable
    target: Hashable
    km: Delay | None = None
    mb_per_s: Bandwidth | None = None


class Service(msgspec.Struct):
    id: Hashable
    memory_mb: Megabytes
    image_mb: Megabytes
    work: Positive
    """A typical request's, as is `size_mb`."""
    size_mb: Megabytes
    rates: dict[Hashable, Amount] = {}
    """Requests a second by access point, to begin with."""


class Topology(NamedTuple):
    """With the index of each id."""

    tables: Tables
    config: np.ndarray
    nodes: dict[Hashable, int]
    access_points: dict[Hashable, int]
    services: dict[Hashable, int]


def read_topology(
    nodes: Records, services: Records, links: Records, network: Mapping[str, object]
) -> Topology:
    by_id, offered = read_by_id(Node, nodes), read_by_id(Service, services)
    refuse_repeat(by_id, CLOUD, "node")
    for name in network.keys() - NETWORK:
        raise unknown_name("keyword", name, NETWORK)
    places, numbers = _numbered(node.access_point for node in by_id.values()), _numbered(offered)
    listed = sorted(by_id.values(), key=lambda node: places[node.access_point])
    # Ids of two types may print alike.
    are_distinct = len(set(map(str, places))) == len(places)
    names = {key: str(key if are_distinct else place) for key, place in places.items()}

    def name_of(key: Hashable) -> str:
        known(places, key, "access point")
        return names[key]

    alike = [
        Nodes(names[node.access_point], node.cores, node.memory_mb, node.x_km, node.y_km, node.speed)
        for node in listed
    ]
    cluster = read(Cluster, {**network, "nodes": alike, "slot_seconds": 0, "cloud_at": None})
    cluster.links = [
        NamedLink(name_of(link.source), name_of(link.target), link.km, link.mb_per_s)
        for link in read_all(Link, links, may_be_empty=True)
    ]
    if (gateway := network.get("cloud_at")) is not None:
        cluster.cloud_at = name_of(gateway)
    check_links(cluster, "the topology")

    placed = np.zeros((len(listed), len(offered)), np.int64)
    local = np.zeros((len(places), len(offered)), LOCAL)
    for index, node in enumerate(listed):
        for key, count in node.replicas.items():
            placed[index, known(numbers, key, "service")] = count
    table = np.zeros(len(offered), SERVICE)
    for number, service in enumerate(offered.values()):
        for key, rate in service.rates.items():
            local["usual_rate"][known(places, key, "access point"), number] = rate
        row = table[number]
        row.memory_mb, row.image_mb = np.ceil(service.memory_mb), service.image_mb
        row.work, row.size_mb = service.work, service.size_mb
    table["rate"] = table["usual_rate"] = local["usual_rate"].sum(0)
    tables = tables_with(cluster, placed, np.zeros(1, REQUEST), table, local)
    hosts = _numbered([*(node.id for node in listed), CLOUD])
    return Topology(tables, make_config(cluster, len(offered)), hosts, places, numbers)


def _numbered(ids: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key: index for index, key in enumerate(dict.fromkeys(ids))}
