"""Our TOML file of a cluster of nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import pandas as pd

from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces.batch.cluster import slurm_conf, slurm_text
from schedlab.traces.batch.cluster.hostlist import expanded
from schedlab.traces.batch.cluster.model import (
    MB_PER_GB,
    MOST_CORES,
    MOST_GPUS,
    MOST_NODES,
    UNDIVIDED,
    Backfill,
    Cluster,
    Limit,
    Node,
    Outage,
    Partition,
    Priority,
    Weight,
    gpu_feature,
    require_few_nodes,
)
from schedlab.traces.io.cluster_file import read_cluster_file
from schedlab.traces.io.source import read_text

VERSION = 1
LISTED = ("nodes", "partitions", "limits", "outages", "accounts", "qos")
EACH = "*"
# An outage without a start or an end has this one.
EVER = 2**50

Count = Annotated[int, msgspec.Meta(ge=1, le=MOST_CORES)]


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Nodes(Strict):
    cores: Count
    """Of each node, as are the memory and the GPUs."""
    name: str = ""
    """A list of hosts, or the stem of `count` names."""
    count: Annotated[int, msgspec.Meta(ge=1, le=MOST_NODES)] | None = None
    memory_gb: Annotated[float, msgspec.Meta(ge=0, le=10**6)] = 0
    gpus: Annotated[int, msgspec.Meta(ge=0, le=MOST_GPUS)] = 0
    gpu_type: str = ""
    features: list[str] | str = []
    """What a job's `constraint` may ask for."""
    partitions: list[str] | str = []
    """Without any, every job may run anywhere."""
    weight: Weight = 1
    """Nodes of a lower weight are used first."""


class Limits(Strict):
    """The most that may run at once. A job that exceeds a limit by itself may run alone."""

    user: str | int | None = None
    """A name, or `"*"` for each that has no limit of its own."""
    account: str | int | None = None
    """The same, in place of `user`."""
    jobs: Count | None = None
    cores: Count | None = None
    gpus: Count | None = None


class Outages(Strict):
    """From its announcement on, no job starts on these nodes unless its estimate ends before the outage.

    Times go by the log's clock. Running jobs finish, and every outage ends with the log's last arrival.
    """

    start: object = None
    """Without it, the nodes are added at `end`."""
    end: object = None
    """Without it, the nodes are retired at `start`."""
    announced: object = None
    """Without it, nobody knows until it starts."""
    nodes: str | None = None
    """A list of hosts. Without it, all."""


class Account(Strict):
    name: str
    shares: Count


class Qos(Strict):
    name: str
    priority: Weight


class File(Strict):
    format: int = VERSION
    slurm_conf: str | None = None
    """A file that takes the place of nodes and partitions, so that this one adds what only Slurm's database
    knows.
    """
    nodes: list[Nodes] = []
    partitions: list[Partition] = []
    priority: Priority | None = None
    backfill: Backfill | None = None
    limits: list[Limits] = []
    outages: list[Outages] = []
    accounts: list[Account] = []
    qos: list[Qos] = []


def read(path: Path) -> Cluster:
    file = read_cluster_file(path, File, version=VERSION, listed=LISTED)
    if file.slurm_conf and (file.nodes or file.partitions):
        raise SchedlabError(f"{path} has both slurm_conf and its own nodes or partitions. Keep one.")
    if file.slurm_conf:
        conf = path.parent / file.slurm_conf
        cluster = slurm_conf.read(read_text(conf, slurm_text.MOST_BYTES), conf)
    else:
        cluster = _divided(_nodes(file.nodes, path), file.partitions, path)
    return replace(
        cluster,
        priority=file.priority or cluster.priority,
        backfill=file.backfill or cluster.backfill,
        limits=[*cluster.limits, *(limit for each in file.limits for limit in _limits(each, path))],
        outages=[_outage(each, cluster, path) for each in file.outages],
        shares={each.name.lower(): each.shares for each in file.accounts},
        qos={each.name.lower(): each.priority for each in file.qos},
    )


def render(cluster: Cluster) -> bytes:
    """Of the limits, only those of users and accounts."""
    nodes = [
        Nodes(
            cores,
            name,
            1,
            memory_mb / MB_PER_GB,
            gpus,
            "",
            sorted(features),
            sorted(homes - {UNDIVIDED}),
            weight,
        )
        for name, cores, memory_mb, gpus, features, homes, weight in cluster.nodes
    ]
    limits = [
        {holder: name or EACH, resource: most}
        for holder, name, resource, most in cluster.limits
        if holder in ("user", "account")
    ]
    outages = [
        {"announced": announced, "start": start, "end": end}
        | ({"nodes": ",".join(sorted(names))} if names else {})
        for announced, start, end, names in cluster.outages
    ]
    return msgspec.toml.encode(
        {
            "format": VERSION,
            "nodes": nodes,
            "partitions": [each for name, each in cluster.partitions.items() if name != UNDIVIDED],
            "priority": cluster.priority,
            "backfill": cluster.backfill,
            "limits": limits,
            "outages": outages,
            "accounts": [Account(*each) for each in cluster.shares.items()],
            "qos": [Qos(*each) for each in cluster.qos.items()],
        }
    )


def _nodes(tables: list[Nodes], path: Path) -> list[Node]:
    if len({table.memory_gb > 0 for table in tables}) > 1:
        raise SchedlabError(f"{path}: only some [[nodes]] have memory_gb. Give it to all, or to none.")
    nodes: list[Node] = []
    for table in tables:
        names = expanded(table.name, path)
        if len(names) > 1 and table.count not in (None, len(names)):
            raise SchedlabError(f"{path}: {table.name[:60]} names {len(names):,} nodes, not {table.count:,}.")
        if len(names) < (table.count or 1):
            first = 1 if names else len(nodes) + 1
            names = [f"{table.name or 'node'}{first + index}" for index in range(table.count or 1)]
        require_few_nodes(len(nodes) + len(names), path)
        features = _names(table.features) | ({gpu_feature(table.gpu_type)} if table.gpu_type else set())
        sizes = table.cores, round(table.memory_gb * MB_PER_GB), table.gpus
        nodes += [Node(name, *sizes, features, _names(table.partitions), table.weight) for name in names]
    return nodes


def _names(given: list[str] | str) -> frozenset[str]:
    names = given.split(",") if isinstance(given, str) else given
    return frozenset(name.strip().lower() for name in names) - {""}


def _divided(nodes: list[Node], described: list[Partition], path: Path) -> Cluster:
    partitions = {name: Partition(name) for node in nodes for name in sorted(node.partitions)}
    for each in described:
        if (name := each.name.lower()) not in partitions:
            raise SchedlabError(f"{path}: no [[nodes]] table lists the partition {each.name[:60]!r}.")
        partitions[name] = msgspec.structs.replace(each, name=name)
    if not partitions:
        return Cluster([node._replace(partitions=frozenset([UNDIVIDED])) for node in nodes])
    if not all(node.partitions for node in nodes):
        raise SchedlabError(f"{path}: only some [[nodes]] have partitions. Give them to all, or to none.")
    return Cluster(nodes, partitions)


def _limits(table: Limits, path: Path) -> list[Limit]:
    amounts = {name: most for name in ("jobs", "cores", "gpus") if (most := getattr(table, name))}
    if (table.user is None) == (table.account is None) or not amounts:
        raise SchedlabError(
            f'{path}: [[limits]] needs a user or an account ("{EACH}" for each), and jobs, cores or gpus.'
        )
    holder, name = ("account", table.account) if table.user is None else ("user", table.user)
    return [Limit(holder, None if name == EACH else str(name).lower(), *each) for each in amounts.items()]


def _outage(table: Outages, cluster: Cluster, path: Path) -> Outage:
    start, end = _time(table.start, -EVER, path), _time(table.end, EVER, path)
    announced = _time(table.announced, start, path)
    if not announced <= start < end or (start, end) == (-EVER, EVER):
        raise SchedlabError(
            f"{path}: [[outages]] needs a start or an end, in the order announced, start, end."
        )
    if table.nodes is None:
        return Outage(announced, start, end)
    names, known = frozenset(expanded(table.nodes, path)), [node.name for node in cluster.nodes]
    for name in sorted(names.difference(known)):
        raise SchedlabError(f"{path}: [[outages]] has an {unknown_name('node', name, known[:20])}")
    return Outage(announced, start, end, names)


def _time(value: object, default: int, path: Path) -> int:
    """By the log's clock, on which a date without an offset is UTC."""
    try:
        if isinstance(value, int | float):
            return int(min(max(value, -EVER), EVER))
        return (
            default
            if value is None
            else int(pd.to_datetime(str(value), format="ISO8601", utc=True).timestamp())
        )
    except ValueError:
        raise SchedlabError(
            f"{path}: {str(value)[:40]!r} is no time. Write the log's seconds, or 2024-01-31T08:00:00."
        ) from None
