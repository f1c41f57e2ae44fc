"""A policy's ranking of a live cluster's nodes. It comes from the pods world's own rules and features."""

import copy
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np

from schedlab.agents.lookup import PolicyLike, find_sole
from schedlab.agents.policy import NO_OWN_CODE, OwnCode, Policy
from schedlab.envs.arrays import record
from schedlab.envs.engine.jit import cpu_kernel, rule
from schedlab.envs.engine.kernels import for_one_env
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.pods import identical
from schedlab.envs.pods.base import PodsWorld
from schedlab.envs.pods.binding import clear, empty_node, enter
from schedlab.envs.pods.fill.world import FillWorld
from schedlab.envs.pods.mix import Mix, mix_of, mix_tables
from schedlab.envs.pods.node import LAST_CLASS
from schedlab.envs.pods.options import PodsOptions
from schedlab.envs.pods.state import MACHINE, MIB, NONE, PART, PLACE_BITS, State
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.world import rules_of
from schedlab.eval.tuning import tuned
from schedlab.files import PathLike
from schedlab.traces.pods.extended import CARDS, amounts_in
from schedlab.traces.pods.formats import read_pods
from schedlab.traces.pods.model import MILLI, Machine, Request

# What a node's pods leave of it. They hold whole cards, since that is all that Kubernetes can express.
ROOM = record(
    cpu="i8", memory="i8", idle="i8", pods="i8", classes="i8", without_cpu="i8", without_memory="i8"
)
FIRST_CAPACITY = 64


def load_ranker(policy: PolicyLike, own: OwnCode = NO_OWN_CODE, trace: PathLike | None = None) -> "Ranker":
    """Fragmentation goes by the pods of `trace`, or else by those that the policy was trained on."""
    world = FillWorld(PodsOptions())
    found = find_sole(world, policy, own)
    mix = world.mix
    if trace:
        mix = mix_of(read_pods(trace).jobs)
    elif found.metadata:
        mix = msgspec.convert(found.metadata.facts["mix"], Mix)
    ranker = Ranker(world, tuned(world, found.policy), mix)
    # The first answer compiles, which mustn't happen while the scheduler waits.
    ranker.set_node("first", Machine(MILLI, 1), ())
    ranker.best(Request(1, 1), ["first"], 2)
    ranker.clear()
    return ranker


class Ranker:
    """Not safe for threads."""

    def __init__(self, world: PodsWorld, policy: Policy, mix: Mix) -> None:
        self._world, self._policy, self._mix, self._models = world, policy, mix, ["", *mix.models]
        self._machines, self._rooms = np.zeros(FIRST_CAPACITY, MACHINE), np.zeros(FIRST_CAPACITY, ROOM)
        self._names: list[str] = []
        self._slots: dict[str, int] = {}
        self._extended: dict[str, dict[str, int]] = {}  # By resource, what is free on the nodes that list it.
        self._make_room()

    def set_node(self, name: str, machine: Machine, pods: Collection[Request]) -> None:
        """Add a node or replace it, with all the pods that are on it."""
        slot = self._slots.setdefault(name, len(self._names))
        if slot == len(self._names):
            self._names.append(name)
        if slot == len(self._rooms):
            self._machines, self._rooms = np.tile(self._machines, 2), np.tile(self._rooms, 2)
        self._machines[slot] = machine_table(_as_columns(machine), self._models, by_gpu=False)[0]
        # Pods that were bound by hand may ask for more than there is.
        self._rooms[slot] = (
            max(0, machine.cpu_milli - sum(pod.cpu_milli for pod in pods)),
            max(0, round(machine.memory_mib * MIB) - sum(round(pod.memory_mib * MIB) for pod in pods)),
            max(0, machine.gpus - sum(pod.gpus for pod in pods)),
            len(pods),
            sum({1 << min(pod.gpus, LAST_CLASS) for pod in pods if pod.gpus}),
            sum(pod.cpu_milli == 0 for pod in pods),
            sum(pod.memory_mib == 0 for pod in pods),
        )
        self._set_extended(name, machine.extended, pods)
        _, nodes, cards = self._simulator.batch.cards.shape
        if slot >= nodes - 1 or machine.gpus > cards:
            self._make_room()

    def remove_node(self, name: str) -> None:
        if (slot := self._slots.pop(name, None)) is None:
            return
        self._set_extended(name, "", ())
        last = self._names.pop()
        if last != name:
            self._names[slot], self._slots[last] = last, slot
            self._machines[slot], self._rooms[slot] = (
                self._machines[len(self._names)],
                self._rooms[len(self._names)],
            )

    def clear(self) -> None:
        self._names, self._slots, self._extended = [], {}, {}

    def fitting(self, pod: Request, names: Sequence[str]) -> list[bool]:
        """By amounts alone, as the scheduler has checked the models. An unknown node has no room."""
        slots = np.array([self._slots.get(name, NONE) for name in names], np.int64)
        rooms = self._rooms[slots]
        fits = (
            (slots != NONE)
            & (rooms["pods"] < self._machines["max_pods"][slots])
            & (rooms["idle"] >= pod.gpus)
        )
        fits &= (rooms["cpu"] >= pod.cpu_milli) & (rooms["memory"] >= round(pod.memory_mib * MIB))
        lacking = self._lacking(pod, names)
        return [fit and name not in lacking for name, fit in zip(names, fits.tolist(), strict=True)]

    def best(self, pod: Request, names: Sequence[str], count: int) -> list[str]:
        """The node that the policy picks, the one that it would pick without that, and so on.

        Of nodes in one state it takes the first by name.
        """
        offered, ranked = sorted((self._slots.keys() & names) - self._lacking(pod, names)), list[str]()
        if not offered:
            return ranked
        batch = self._simulator.batch
        batch.table[:] = request_table(_as_columns(pod._replace(models="")), self._models, by_gpu=False)
        slots = np.array([self._slots[name] for name in offered], np.int64)
        machines, rooms = self._machines[: len(self._names)], self._rooms[: len(self._names)]
        batch.turn["steps"] += 1  # A policy that draws then draws anew.
        batch.setting[:] = setting_of(machines)
        cpu_kernel(_OFFER)(0, 1, batch, (machines, rooms, slots))
        with self._policy.at_work():
            while len(ranked) < count and batch.turn["choices"][0]:
                index = int(batch.legal[0, self._act()[0]]) >> PLACE_BITS
                ranked.append(offered[index])
                cpu_kernel(_WITHHOLD)(0, 1, batch, index)
        return ranked

    def _set_extended(self, name: str, has: str, pods: Collection[Request]) -> None:
        for free in self._extended.values():
            free.pop(name, None)
        held = Counter[str]()
        for pod in pods:
            held.update(amounts_in(pod.extended))
        for resource, amount in amounts_in(has).items():
            self._extended.setdefault(resource, {})[name] = amount - held[resource]

    def _lacking(self, pod: Request, names: Sequence[str]) -> set[str]:
        """The nodes without its extended resources.

        One that no node lists is the scheduler's to check: a driver or another extender hands it out.
        """
        return {
            name
            for resource, amount in amounts_in(pod.extended).items()
            if resource not in CARDS and (free := self._extended.get(resource))
            for name in names
            if free.get(name, 0) < amount
        }

    def _make_room(self) -> None:
        machines, live = self._machines.copy(), copy.copy(self._world)
        table = request_table(_as_columns(Request(0, 0)), self._models, by_gpu=False)
        mix = mix_tables(self._mix, self._models, int(machines["gpus"].max()))
        live.shared = table, machines, np.zeros(1, PART), setting_of(machines), mix
        self._simulator = Simulator(live, 1, 1, threads=1)
        self._act = self._policy.actor(self._simulator)


def _as_columns(row: Request | Machine) -> dict[str, list[Any]]:
    return {name: [value] for name, value in row._asdict().items()}


@rule
def _offer(state: State, env: int, arguments: Any) -> None:
    machines, rooms, slots = arguments
    cluster = state.cluster
    clear(state)
    for index in range(len(slots) - 1, -1, -1):
        node, room = state.nodes[index], rooms[slots[index]]
        empty_node(state, index, machines[slots[index]])
        node.cpu_free, node.memory_free, node.pods, node.classes = (
            room.cpu,
            room.memory,
            room.pods,
            room.classes,
        )
        node.idle, node.gpu_free, node.roomiest = room.idle, MILLI * room.idle, MILLI * min(room.idle, 1)
        node.without_cpu, node.without_memory = room.without_cpu, room.without_memory
        for place in range(node.gpus - room.idle):
            state.cards[index, place].free = 0
        enter(state, index)
    # A policy's context is the whole cluster, whichever nodes the scheduler offers.
    cluster.cpu_free = cluster.idle = 0
    for slot in range(len(machines)):
        cluster.cpu += machines[slot].cpu
        cluster.cards += machines[slot].gpus
        cluster.cpu_free += rooms[slot].cpu
        cluster.idle += rooms[slot].idle
    identical.list_candidates(state, state.table[0])


@rule
def _withhold(state: State, env: int, index: int) -> None:
    identical.leave(state, index)
    identical.list_candidates(state, state.table[0])


_OFFER, _WITHHOLD = for_one_env(rules_of(FillWorld), _offer), for_one_env(rules_of(FillWorld), _withhold)
