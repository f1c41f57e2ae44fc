"""A cluster as its TOML file describes it: nodes and mechanisms. The presets are such files."""

import hashlib
from importlib.resources import as_file, files
from typing import TYPE_CHECKING, Annotated

import msgspec
import pandas as pd
from msgspec import Meta

from schedlab.envs.arrays import Record
from schedlab.envs.pods.composed.composition import Composition, compose
from schedlab.envs.pods.composed.mechanism import Keys, Measure, Share
from schedlab.envs.pods.composed.state import MAX_GPUS, MAX_NODES
from schedlab.envs.pods.mechanisms import MECHANISMS
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike
from schedlab.traces.io.cluster_file import read_cluster_file
from schedlab.traces.pods import extended
from schedlab.traces.pods.amounts import MIB_PER_GIB, Quantity, model_name, parse_quantity
from schedlab.traces.pods.model import MAX_MODELS, MILLI, Machine, NodeList

VERSION = 1


class Sizes(Keys, kw_only=True):
    """Nodes that are alike."""

    cpus: Annotated[float, Meta(ge=0.001, le=10**4)]
    """Of each node, as are the memory and the GPUs."""
    memory_gib: Annotated[float, Meta(ge=0.001, le=10**6)]
    gpus: Annotated[int, Meta(ge=0, le=MAX_GPUS)] = 0
    model: str = ""
    """That of its GPUs."""
    max_pods: Annotated[int, Meta(ge=1, le=10**4)] = 110
    count: Annotated[int, Meta(ge=1, le=MAX_NODES)] = 1
    name: str = "node"
    """The stem of their names, as in `node-1`."""
    extended: dict[str, Quantity] | None = None
    """Other resources, like `{"nvidia.com/mig-1g.10gb" = 7}`."""


if TYPE_CHECKING:
    Nodes = Sizes
else:
    _FIELDS = [key for each in MECHANISMS.values() for key in msgspec.structs.fields(each.node_keys)]
    _KEYS = [(key.name, key.type, key.default) for key in _FIELDS]
    Nodes = msgspec.defstruct("Nodes", _KEYS, bases=(Sizes,), module=__name__, kw_only=True)


class Plain(Keys, kw_only=True):
    """What needs no mechanism."""

    nodes: Annotated[list[Nodes], Meta(min_length=1)]
    objective: str | None = None
    """The measure to compare, tune and train for. By default, the first that its mechanisms have."""
    load: Annotated[float, Meta(ge=0.01, le=10)] = 0.7
    """That of the generated pods: on the GPUs if any pod asks for one, and else on the CPUs."""
    services: Share = 0.25
    """The share of the generated applications that are services, and not batch jobs."""
    gpu_pods: Share = 0.0
    """The share of them that ask for GPUs."""
    period_s: Annotated[float, Meta(ge=1, le=86_400)] = 60.0
    """The time between readings, failures, moves and the like."""
    restart_s: Annotated[float, Meta(ge=0, le=86_400)] = 15.0
    """How long a pod that is placed again takes to run."""
    patience_s: Annotated[float, Meta(ge=0, le=10**8)] = 3600.0
    """After waiting this long, a pod can't be left waiting if kube-scheduler could place it."""
    format: int = VERSION

    @property
    def mechanisms(self) -> dict[str, Record]:
        """The settings of those that are on."""
        return {name: getattr(self, name) for name in MECHANISMS if getattr(self, name) is not None}

    @property
    def composition(self) -> Composition:
        return compose(tuple(self.mechanisms))

    @property
    def main_measure(self) -> Measure:
        measures = self.composition.measures
        usual = next(name for name, each in measures.items() if each.may_lead)
        return measures[(self.objective or usual).lower()]

    @property
    def digest(self) -> str:
        """Checkpoints hold it, so a key that a later release adds must leave it alone."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:16]

    def node_list(self) -> NodeList:
        rows = [
            (nodes.name, group, *_machine(nodes))
            for group, nodes in enumerate(self.nodes)
            for _ in range(nodes.count)
        ]
        table = pd.DataFrame(rows, columns=["name", "group", *Machine._fields])
        numbers = table.groupby("name").cumcount() + 1
        return NodeList(table.assign(name=table.name + "-" + numbers.astype(str)), "cluster")


if TYPE_CHECKING:
    Cluster = Plain
else:
    _TABLES = [(name, each.settings | None, None) for name, each in MECHANISMS.items()]
    Cluster = msgspec.defstruct("Cluster", _TABLES, bases=(Plain,), module=__name__, kw_only=True)


def _machine(nodes: Sizes) -> Machine:
    cpu, memory = round(MILLI * nodes.cpus), MIB_PER_GIB * nodes.memory_gib
    others = extended.written({name: parse_quantity(each) for name, each in (nodes.extended or {}).items()})
    return Machine(cpu, memory, nodes.gpus, model_name(nodes.model), nodes.max_pods, others)


def preset_cluster(scenario: str) -> Cluster:
    with as_file(files("schedlab.envs.pods") / f"scenarios/{scenario}.toml") as path:
        return read_cluster(path)


def read_cluster(path: PathLike) -> Cluster:
    cluster = read_cluster_file(path, Cluster, version=VERSION, listed=["nodes"], page="mechanisms")
    if (count := sum(nodes.count for nodes in cluster.nodes)) > MAX_NODES:
        raise SchedlabError(f"{path}: a cluster has up to {MAX_NODES:,} nodes, not {count:,}.")
    if (count := len({model_name(nodes.model) for nodes in cluster.nodes} - {""})) > MAX_MODELS:
        raise SchedlabError(f"{path}: a cluster has up to {MAX_MODELS} models of GPU, not {count:,}.")
    for nodes in cluster.nodes:
        try:
            _machine(nodes)
        except SchedlabError as error:
            raise SchedlabError(f"{path}, the nodes {nodes.name!r}, key extended: {error}") from None
    for name in cluster.mechanisms:
        for missing in (other for other in MECHANISMS[name].needs if other not in cluster.mechanisms):
            raise SchedlabError(f"{path}: [{name}] needs the mechanism [{missing}] too.")
    if cluster.objective and cluster.objective.lower() not in cluster.composition.measures:
        raise unknown_name(f"objective in {path}:", cluster.objective, cluster.composition.measures)
    return cluster
