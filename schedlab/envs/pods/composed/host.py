"""What a host tells the observer of applications, pods and nodes, and the tables that it begins with."""

from collections.abc import Hashable, Iterable
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.observing.decision import Trained
from schedlab.envs.observing.records import Amount, Count, known, read_all, read_by_id
from schedlab.envs.pods import host
from schedlab.envs.pods.composed.cluster import Cluster, preset_cluster, read_cluster
from schedlab.envs.pods.composed.state import MAX_APPS, Tables
from schedlab.envs.pods.composed.workload import make_tables
from schedlab.envs.pods.mechanisms.instruction_sets import arch_name, archs_of
from schedlab.envs.pods.state import NONE
from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.pods.amounts import model_name
from schedlab.traces.pods.extended import amounts_in

Ids = list[Hashable]
Signed = Annotated[float, Meta(ge=-1e6, le=1e6)]
# An application's other traits are amounts.
TRAITS = {"sine": Signed, "cosine": Signed, "arch": str, "tenant": Count}


class Pod(host.Pod, kw_only=True):
    app: Hashable
    is_service: bool = False
    follows: bool = False
    """Whether it calls the pod that was submitted just before it."""
    x_ms: Signed = 0
    """With `y_ms`, where its users are."""
    y_ms: Signed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.models = "|".join(map(model_name, self.models.split("|")))


class Node(msgspec.Struct):
    id: Hashable
    """Its table's `name` and its number, as in `small-1`."""
    is_down: bool | None = None
    is_on: bool | None = None
    """Under `[autoscaling]`."""
    other_work: Annotated[float, Meta(ge=0, le=100)] | None = None
    """Under `[telemetry]`, as is `celsius`."""
    celsius: Signed | None = None


def cluster_for(policy: Trained, path: PathLike | None) -> Cluster:
    """By default, the preset that it was trained in. A file that a checkpoint names is never opened."""
    if path is None and policy.config["scenario"] == "own":
        raise SchedlabError("it was trained with --cluster. Give the observer such a file, as cluster=.")
    cluster = preset_cluster(str(policy.config["scenario"])) if path is None else read_cluster(path)
    read = {name for kind in policy.features.values() for inputs in kind.values() for name in inputs}
    kinds = cluster.composition.kinds
    given = {name for kind in kinds for name in (*kind.candidate_inputs, *kind.context_inputs)}
    if read != given:
        raise SchedlabError(
            f"the policy was trained under other mechanisms than {path} has. "
            f"These features differ: {', '.join(sorted(read ^ given))}."
        )
    return cluster


def opening(cluster: Cluster, apps: Iterable[object]) -> tuple[Tables, host.Hardware, Ids, Ids]:
    """With the nodes' ids and the applications', whose traits take the place of drawn ones."""
    traits = [name for mechanism in cluster.composition.mechanisms for name in mechanism.fields["app"]]
    fields = [("id", Hashable), ("estimate", Amount), *((name, TRAITS.get(name, Amount)) for name in traits)]
    by_id = read_by_id(msgspec.defstruct("App", fields), apps)
    if len(by_id) > MAX_APPS:
        raise SchedlabError(f"there may be up to {MAX_APPS} apps. Merge those that are most alike.")
    given = {name: [getattr(app, name) for app in by_id.values()] for name in ("estimate", *traits)}
    if "arch" in given:
        archs = {"": NONE} | {name: index for index, name in enumerate(archs_of(cluster.nodes))}
        given["arch"] = [known(archs, arch_name(name), "node with the arch") for name in given["arch"]]

    nodes = cluster.node_list().nodes
    records = nodes.assign(id=nodes.name, extended=nodes.extended.map(amounts_in)).itertuples()
    hardware = host.Hardware(read_all(host.Node, records))
    no_pods = np.zeros(0, cluster.composition.record("pod"))
    tables = make_tables(
        cluster, no_pods, hardware.machines, nodes.group, np.array(given["estimate"]), guard_hours=0
    )
    if "tenant" in given and max(given["tenant"]) >= (count := tables.cluster["tenants"][0]):
        raise SchedlabError(f"an app's tenant is an index into the {count} shares of [quotas], from 0.")
    for name in traits:
        tables.apps[name] = given[name]
    return tables, hardware, list(nodes.name), list(by_id)
