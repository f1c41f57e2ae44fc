"""A host's nodes, as either rule set's observer reads them."""

from collections.abc import Iterable

from msgspec.structs import replace

from schedlab.envs.gpu.cluster import Cluster, Nodes, fault_of
from schedlab.envs.observing.records import read, read_all
from schedlab.errors import SchedlabError


def observed_cluster(nodes: Iterable[object], **keys: float) -> tuple[Cluster, list[str]]:
    """With its types as the host spells them. The host opens every round itself."""
    listed = read_all(Nodes, nodes)
    lowered = [replace(each, type=each.type.lower()) for each in listed]
    cluster = read(Cluster, {**keys, "round_seconds": 0, "nodes": lowered})
    if fault := fault_of(cluster):
        raise SchedlabError(f"{fault}.")
    spellings = {each.type.lower(): each.type for each in listed}
    return cluster, [spellings[name] for name in cluster.types]
