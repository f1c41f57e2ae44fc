"""The pods world's observer: on which node, and which card, does a pod go?"""

from collections.abc import Hashable, Iterable
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.engine.jit import rule
from schedlab.envs.observing.decision import Decision
from schedlab.envs.observing.mirror import Mirror, with_rows
from schedlab.envs.observing.records import (
    Amount,
    AtLeastOne,
    Count,
    checked,
    known,
    read,
    read_by_id,
    refuse_repeat,
)
from schedlab.envs.observing.trained import Trained
from schedlab.envs.pods.binding import bind, empty_node, enter, link, request_of, unbind
from schedlab.envs.pods.fill.world import FillWorld
from schedlab.envs.pods.identical import INT32_MAX, list_candidates
from schedlab.envs.pods.mix import Mix, mix_tables
from schedlab.envs.pods.node import fits, is_fraction, place_of
from schedlab.envs.pods.state import NONE, PART, PLACE_BITS, REQUEST, State, allocate
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError
from schedlab.traces.pods import extended
from schedlab.traces.pods.model import MAX_CARDS, MAX_MODELS, MAX_PODS_ON_NODE, MILLI

Cards = Annotated[int, Meta(ge=0, le=MAX_CARDS)]
Extended = dict[str, Annotated[int, Meta(ge=0, le=extended.MAX_AMOUNT)]]


class Node(msgspec.Struct):
    id: Hashable
    cpu_milli: AtLeastOne
    memory_mib: Amount
    gpus: Cards = 0
    model: str = ""
    max_pods: Count = MAX_PODS_ON_NODE
    extended: Extended = {}


class Pod(msgspec.Struct):
    id: Hashable
    cpu_milli: Count
    memory_mib: Amount
    gpus: Cards = 0
    gpu_milli: Annotated[int, Meta(ge=0, le=MILLI)] | None = None
    models: str = ""
    extended: Extended = {}

    def __post_init__(self) -> None:
        if self.gpu_milli is None or (self.gpus, self.gpu_milli) == (0, MILLI):
            self.gpu_milli = MILLI * min(self.gpus, 1)
        if not (self.gpu_milli == MILLI if self.gpus > 1 else bool(self.gpu_milli) == bool(self.gpus)):
            raise SchedlabError(
                f"pod {self.id!r} has gpus {self.gpus} and gpu_milli {self.gpu_milli}. "
                "For a share of a card give gpus 1, and otherwise leave gpu_milli out."
            )


class Place(NamedTuple):
    node: Hashable
    card: Hashable
    """The card that the pod would share with others, as `bound` named it. `None` for idle cards."""


class Observer:
    def __init__(self, metadata: Trained, nodes: Iterable[Any]) -> None:
        by_id, mix = read_by_id(Node, nodes), msgspec.convert(metadata.facts["mix"], Mix)
        self._ids, self._indices = list(by_id), {key: index for index, key in enumerate(by_id)}
        self._models = sorted({"", *(node.model for node in by_id.values())})
        if len(self._models) - 1 > MAX_MODELS:
            raise SchedlabError(f"nodes may have up to {MAX_MODELS} models of GPU.")
        capacities = _capacities(list(by_id.values()))
        self._units = {name: extended.unit_for(amounts.max()) for name, amounts in capacities.items()}
        others = {name: capacities[name] // unit for name, unit in self._units.items()}
        machines = machine_table(_columns(*by_id.values()) | others, self._models, by_gpu=False)
        typical = mix_tables(mix, self._models, int(machines["gpus"].max()))
        shared = np.zeros(1, REQUEST), machines, np.zeros(1, PART), setting_of(machines), typical
        self._mirror = Mirror(rules_of(FillWorld), allocate(shared, 1, 1, 1))
        self._mirror.run(_open)
        self._stays: dict[Hashable, int] = {}
        self._card_names: dict[tuple[int, int], Hashable] = {}

    def decision(self, pod: Any, pending: int = 0) -> Decision | None:
        """`None` if the pod fits nowhere. `pending` counts the other pods that wait."""
        has_share, state = is_fraction(self._hold_up(read(Pod, pod))), self._mirror.state
        state.cluster.pending, numbers = 1 + checked(pending, Count, "pending"), state.cards["number"]

        def option(candidate: int) -> Place:
            index, place = divmod(candidate, 1 << PLACE_BITS)
            card = self._card_names.get((index, numbers[index, place])) if has_share else None
            return Place(self._ids[index], card)

        return self._mirror.decision(option) if self._mirror.run(_offer) else None

    def bound(self, pod: Any, node: Hashable, card: Hashable = None) -> None:
        """A pod with a share needs a `card`: any name that tells it from the node's other cards."""
        pod, index = read(Pod, pod), known(self._indices, node, "node")
        refuse_repeat(self._stays, pod.id, "pod")
        request, state = self._hold_up(pod), self._mirror.state
        host, cards, number = state.nodes[index], state.cards[index], NONE
        if is_fraction(request):
            if card is None:
                raise SchedlabError(f"pod {pod.id!r} asks for a share of a card. Say which, with card=.")
            shared = (each for each in cards["number"][: host.gpus].tolist() if each != NONE)
            number = next((each for each in shared if self._card_names[index, each] == card), NONE)
        place = place_of(host, cards, number)
        has_card = not pod.gpus or (place < host.gpus and cards[place].free >= request.share)
        if not (has_card and fits(host, request)):
            where = f"node {node!r}" + f", card {card!r}" * is_fraction(request)
            raise SchedlabError(f"pod {pod.id!r} doesn't fit on {where}. Has a pod left without `finished`?")
        stay = self._stays[pod.id] = self._mirror.run(_bind, (index << PLACE_BITS) + place * bool(pod.gpus))
        if is_fraction(request):
            self._card_names[index, int(state.stays[stay].card)] = card

    def finished(self, pod_id: Hashable) -> None:
        """It has ended, or was evicted."""
        self._mirror.run(unbind, known(self._stays, pod_id, "bound pod"))
        del self._stays[pod_id]

    def _hold_up(self, pod: Pod) -> Any:
        """Make it the pod that is being decided. Each has the row of the stay that it would begin."""
        mirror, row = self._mirror, int(self._mirror.state.cluster.stays)
        _require_names(pod)
        others = {
            name: min(-(-pod.extended.get(name, 0) // unit), INT32_MAX) for name, unit in self._units.items()
        }
        request = request_table(_columns(pod) | {"priority": 0} | others, self._models, by_gpu=False)
        if any(amount and name not in (*self._units, extended.DISK) for name, amount in pod.extended.items()):
            request["models"] = 0  # So it fits nowhere.
        mirror.replace(table=with_rows(mirror.state.table, row, request))
        mirror.make_room(row + 1, "pods", "stays")
        mirror.state.cluster.pod = mirror.state.pods[row].row = row
        return request[0]


def _capacities(nodes: list[Node]) -> dict[str, np.ndarray]:
    """By extended resource, what each node has."""
    for node in nodes:
        _require_names(node)
    if len(names := {name for node in nodes for name in node.extended}) > extended.MAX_KINDS:
        raise SchedlabError(f"nodes may have up to {extended.MAX_KINDS} extended resources.")
    return {name: np.array([node.extended.get(name, 0) for node in nodes]) for name in names}


def _require_names(record: Node | Pod) -> None:
    try:
        extended.written(record.extended)
    except SchedlabError as error:
        raise SchedlabError(f"{type(record).__name__.lower()} {record.id!r}: extended: {error}") from None


def _columns(*records: msgspec.Struct) -> dict[str, Any]:
    return {name: [getattr(each, name) for each in records] for name in records[0].__struct_fields__}


@rule
def _open(state: State) -> None:
    for index in range(len(state.machines) - 1, -1, -1):
        empty_node(state, index, state.machines[index])
        enter(state, index)
        state.cluster.cpu += state.machines[index].cpu
        state.cluster.cards += state.machines[index].gpus


@rule
def _offer(state: State) -> int:
    list_candidates(state, request_of(state, state.cluster.pod))
    return int(state.turn.choices)


@rule
def _bind(state: State, candidate: int) -> int:
    bind(state, candidate)
    link(state, state.cluster.stays - 1)
    return int(state.cluster.stays - 1)
