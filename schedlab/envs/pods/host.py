"""Another system's nodes and pods as the rules' records: for the observers, and for a live cluster."""

from collections.abc import Hashable, Sequence
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.observing.records import Amount, AtLeastOne, Count
from schedlab.envs.pods.binding import add_node, clear, enter_all
from schedlab.envs.pods.mix import Mix, mix_tables
from schedlab.envs.pods.state import INT32_MAX, REQUEST, SPAN, Shared, State
from schedlab.envs.pods.tables import Columns, machine_table, request_table, setting_of
from schedlab.errors import SchedlabError
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MAX_GPUS, MAX_MODELS, MAX_PODS_ON_NODE, MILLI

Gpus = Annotated[int, Meta(ge=0, le=MAX_GPUS)]
Extended = dict[str, Annotated[int, Meta(ge=0, le=extended.MAX_AMOUNT)]]


class Node(msgspec.Struct):
    id: Hashable
    cpu_milli: AtLeastOne
    memory_mib: Amount
    gpus: Gpus = 0
    model: str = ""
    max_pods: Count = MAX_PODS_ON_NODE
    extended: Extended = {}

    def __post_init__(self) -> None:
        _require_names(self)


class Pod(msgspec.Struct):
    id: Hashable
    cpu_milli: Count
    memory_mib: Amount
    gpus: Gpus = 0
    gpu_milli: Annotated[int, Meta(ge=0, le=MILLI)] | None = None
    """Its share of one GPU, in thousandths."""
    models: str = ""
    """The models of GPU that it takes, joined by bars."""
    extended: Extended = {}
    """Other resources, as a dict of amounts."""
    priority: Annotated[int, Meta(ge=-(2**31), lt=2**31)] = 0

    def __post_init__(self) -> None:
        _require_names(self)
        if self.gpu_milli is None or (self.gpus, self.gpu_milli) == (0, MILLI):
            self.gpu_milli = MILLI * min(self.gpus, 1)
        if not (self.gpu_milli == MILLI if self.gpus > 1 else bool(self.gpu_milli) == bool(self.gpus)):
            raise SchedlabError(
                f"pod {self.id!r} has gpus {self.gpus} and gpu_milli {self.gpu_milli}. "
                "For a share of a GPU give gpus 1, and otherwise leave gpu_milli out."
            )


def _require_names(record: Node | Pod) -> None:
    try:
        extended.written(record.extended)
    except SchedlabError as error:
        raise SchedlabError(f"{type(record).__name__.lower()} {record.id!r}: extended: {error}") from None


class Hardware:
    """A fixed set of nodes, whose models of GPU and extended resources the rules know by number."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.models = sorted({"", *(node.model for node in nodes)})
        if len(self.models) - 1 > MAX_MODELS:
            raise SchedlabError(f"nodes may have up to {MAX_MODELS} models of GPU.")
        if len(names := {name for node in nodes for name in node.extended}) > extended.MAX_KINDS:
            raise SchedlabError(f"nodes may have up to {extended.MAX_KINDS} extended resources.")
        capacities = {name: np.array([node.extended.get(name, 0) for node in nodes]) for name in names}
        self._units = {name: extended.unit_for(amounts.max()) for name, amounts in capacities.items()}
        others = {name: capacities[name] // unit for name, unit in self._units.items()}
        self.machines = machine_table({**_columns(*nodes), **others}, self.models, by_gpu=False)

    def request(self, pod: Pod) -> Table:
        """An array of one."""
        others = {
            name: min(-(-pod.extended.get(name, 0) // unit), INT32_MAX) for name, unit in self._units.items()
        }
        request = request_table({**_columns(pod), **others}, self.models, by_gpu=False)
        if any(amount and name not in (*self._units, extended.DISK) for name, amount in pod.extended.items()):
            request["models"] = 0  # So it fits nowhere.
        return request


def _columns(*records: msgspec.Struct) -> Columns:
    return {name: [getattr(each, name) for each in records] for name in records[0].__struct_fields__}


def shared_tables(machines: Table, models: Sequence[str], mix: Mix) -> Shared:
    """With room for one request."""
    typical = mix_tables(mix, models, int(machines["gpus"].max()))
    return np.zeros(1, REQUEST), machines, np.zeros(1, SPAN), setting_of(machines), typical


@rule
def open_nodes(state: State, rows: Table) -> None:
    """Begin anew with those of `state.machines`, in that order."""
    clear(state)
    for row in rows:
        add_node(state, state.machines[row])
    enter_all(state)
