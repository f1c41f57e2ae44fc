"""The observer of `fill` and `timed`: on which node, and which GPU, does a pod go?"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Mirror, with_rows
from schedlab.envs.observing.records import Count, checked, known, read, read_by_id, refuse_repeat
from schedlab.envs.pods.binding import bind, link, request_of, unbind
from schedlab.envs.pods.fill.world import FillWorld
from schedlab.envs.pods.host import Hardware, Node, Pod, open_nodes, shared_tables
from schedlab.envs.pods.identical import list_candidates
from schedlab.envs.pods.mix import Mix
from schedlab.envs.pods.node import fits, is_fraction, place_of
from schedlab.envs.pods.state import NONE, PLACE_BITS, State, allocate
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError


class Place(NamedTuple):
    node: Hashable
    card: Hashable
    """The GPU that the pod would share with others, as `bound` named it. `None` for idle GPUs."""


class Observer:
    """Ask for a `decision` on each pod, and say where you have bound it.

    ```python
    observer = policy.observer(nodes=[{"id": "a", "cpu_milli": 32000, "memory_mib": 131072, "gpus": 4}])
    pod = {"id": 1, "cpu_milli": 4000, "memory_mib": 8192, "gpus": 1, "gpu_milli": 500}
    decision = observer.decision(pod)
    print(place := decision.options[policy.choose(decision)])
    observer.bound(pod, place.node, card="gpu0" if place.card is None else place.card)
    ```

    An option is a `Place`. Of nodes in one state, only the first is offered. Fragmentation goes by the pods
    that the policy was trained on.
    """

    def __init__(self, metadata: Trained, nodes: Iterable[object]) -> None:
        by_id, mix = read_by_id(Node, nodes), msgspec.convert(metadata.facts["mix"], Mix)
        self._ids, self._indices = list(by_id), {key: index for index, key in enumerate(by_id)}
        self._hardware = hardware = Hardware(list(by_id.values()))
        shared = shared_tables(hardware.machines, hardware.models, mix)
        self._mirror = Mirror(rules_of(FillWorld), allocate(shared, 1, 1, 1))
        self._mirror.run(open_nodes, np.arange(len(by_id)))
        self._stays: dict[Hashable, int] = {}
        self._gpu_names: dict[tuple[int, int], Hashable] = {}

    def decision(self, pod: Record, pending: int = 0) -> Decision | None:
        """`None` if the pod fits nowhere. `pending` counts the other pods that wait."""
        has_share, state = is_fraction(self._hold_up(read(Pod, pod))), self._mirror.state
        state.cluster.pending, numbers = 1 + checked(pending, Count, "pending"), state.gpus["number"]

        def option(candidate: int) -> Place:
            index, place = divmod(candidate, 1 << PLACE_BITS)
            card = self._gpu_names.get((index, numbers[index, place])) if has_share else None
            return Place(self._ids[index], card)

        return self._mirror.decision(option) if self._mirror.run(_offer) else None

    def bound(self, pod: Record, node: Hashable, card: Hashable = None) -> None:
        """A pod with a share needs a `card`: any name that tells it from the node's other GPUs."""
        given, index = read(Pod, pod), known(self._indices, node, "node")
        refuse_repeat(self._stays, given.id, "pod")
        request, state = self._hold_up(given), self._mirror.state
        host, gpus, number = state.nodes[index], state.gpus[index], NONE
        if is_fraction(request):
            if card is None:
                raise SchedlabError(f"pod {given.id!r} asks for a share of a GPU. Say which, with card=.")
            shared = (each for each in gpus["number"][: host.gpus].tolist() if each != NONE)
            number = next((each for each in shared if self._gpu_names[index, each] == card), NONE)
        place = place_of(host, gpus, number)
        has_gpu = not given.gpus or (place < host.gpus and gpus[place].free >= request.share)
        if not (has_gpu and fits(host, request)):
            where = f"node {node!r}" + f", card {card!r}" * is_fraction(request)
            raise SchedlabError(
                f"pod {given.id!r} doesn't fit on {where}. Has a pod left without `finished`?"
            )
        candidate = (index << PLACE_BITS) + place * bool(given.gpus)
        stay = self._stays[given.id] = self._mirror.run(_bind, candidate)
        if is_fraction(request):
            self._gpu_names[index, int(state.stays[stay].gpu)] = card

    def finished(self, pod_id: Hashable) -> None:
        """It has ended, or was evicted."""
        self._mirror.run(unbind, known(self._stays, pod_id, "bound pod"))
        del self._stays[pod_id]

    def _hold_up(self, pod: Pod) -> Record:
        """Make it the pod that is being decided. Each has the row of the stay that it would begin."""
        mirror, row = self._mirror, int(self._mirror.state.cluster.stays)
        request = self._hardware.request(pod)
        mirror.replace(table=with_rows(mirror.state.table, row, request))
        mirror.make_room(row + 1, "pods", "stays")
        mirror.state.cluster.pod = mirror.state.pods[row].row = row
        held: Record = request[0]
        return held


@rule
def _offer(state: State) -> int:
    list_candidates(state, request_of(state, state.cluster.pod))
    return int(state.turn.choices)


@rule
def _bind(state: State, candidate: int) -> int:
    bind(state, candidate)
    link(state, state.cluster.stays - 1)
    return int(state.cluster.stays - 1)
