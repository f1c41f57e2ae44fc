"""A live cluster, whose nodes come and go, as one decision of `fill` at a time."""

import copy
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np

from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import cpu_kernel, rule
from schedlab.envs.engine.kernels import for_one_env
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.pods import identical
from schedlab.envs.pods.fill.world import FillWorld
from schedlab.envs.pods.host import open_nodes, shared_tables
from schedlab.envs.pods.mix import Mix
from schedlab.envs.pods.node import LAST_CLASS
from schedlab.envs.pods.state import MIB, NODE, NONE, PLACE_BITS, State
from schedlab.envs.pods.tables import machine_table, request_table, setting_of
from schedlab.envs.world import rules_of
from schedlab.traces.pods.extended import GPU_RESOURCES, amounts_in
from schedlab.traces.pods.model import MILLI, Machine, Request

FIRST_CAPACITY = 64


class Snapshot:
    """Its pods hold whole GPUs, since that is all that Kubernetes can express. It isn't safe for threads."""

    def __init__(self, world: FillWorld, mix: Mix) -> None:
        self._world, self._mix, self._models = copy.copy(world), mix, ("", *mix.models)
        self._make_room(np.zeros(FIRST_CAPACITY, NODE))
        self._offered: list[str] = []
        self.clear()

    def clear(self) -> None:
        self._names: list[str] = []
        self._slots: dict[str, int] = {}
        self._extended: dict[str, dict[str, int]] = {}  # By resource, what is free on the nodes that list it.

    def set_node(self, name: str, machine: Machine, pods: Collection[Request]) -> None:
        """Add a node or replace it, with all the pods that are on it."""
        slot = self._slots.setdefault(name, len(self._names))
        if slot == len(self._names):
            self._names.append(name)
        if slot == len(self._nodes):
            self._make_room(np.tile(self._nodes, 2))
        self._nodes[slot] = _empty_node(machine, self._models)[0]
        node = self._nodes[slot]
        # Pods that were bound by hand may ask for more than there is.
        node.cpu_free = max(0, machine.cpu_milli - sum(pod.cpu_milli for pod in pods))
        node.memory_free = max(0, int(node.memory) - sum(round(pod.memory_mib * MIB) for pod in pods))
        node.idle = idle = max(0, machine.gpus - sum(pod.gpus for pod in pods))
        node.gpu_free, node.roomiest, node.pods = MILLI * idle, MILLI * min(idle, 1), len(pods)
        node.classes = sum({1 << min(pod.gpus, LAST_CLASS) for pod in pods if pod.gpus})
        node.without_cpu = sum(pod.cpu_milli == 0 for pod in pods)
        node.without_memory = sum(pod.memory_mib == 0 for pod in pods)
        self._set_extended(name, machine.extended, pods)
        if machine.gpus > self.simulator.batch.gpus.shape[-1]:
            self._make_room(self._nodes)

    def remove_node(self, name: str) -> None:
        if (slot := self._slots.pop(name, None)) is None:
            return
        self._set_extended(name, "", ())
        last = self._names.pop()
        if last != name:
            self._names[slot], self._slots[last] = last, slot
            self._nodes[slot] = self._nodes[len(self._names)]

    def fitting(self, pod: Request, names: Sequence[str]) -> list[bool]:
        """By amounts alone, as the scheduler has checked the models. An unknown node has no room."""
        slots, nodes = np.array([self._slots.get(name, NONE) for name in names], np.int64), self._nodes
        fits = (nodes["pods"] < nodes["max_pods"]) & (nodes["idle"] >= pod.gpus)
        fits &= (nodes["cpu_free"] >= pod.cpu_milli) & (nodes["memory_free"] >= round(pod.memory_mib * MIB))
        lacking, fits = self._lacking(pod, names), fits[slots] & (slots != NONE)
        return [fit and name not in lacking for name, fit in zip(names, fits.tolist(), strict=True)]

    def offer(self, pod: Request, names: Sequence[str]) -> bool:
        """Have `simulator` ask which of them gets the pod, if any has room. Ties go to the first by name."""
        self._offered = sorted((self._slots.keys() & names) - self._lacking(pod, names))
        if not self._offered:
            return False
        batch, nodes = self.simulator.batch, self._nodes[: len(self._names)]
        batch.table[:] = request_table(_columns(pod._replace(models="")), self._models, by_gpu=False)
        batch.turn["steps"] += 1  # A policy that draws then draws anew.
        batch.setting[:] = setting_of(nodes)
        cpu_kernel(_OFFER)(0, 1, batch, np.array([self._slots[name] for name in self._offered], np.int64))
        # A policy's context is the whole cluster, whichever nodes the scheduler offers.
        for name in ("cpu", "gpus", "cpu_free", "idle"):
            batch.cluster[name] = nodes[name].sum()
        return bool(self.simulator.turns["choices"][0])

    def withdraw(self, choice: int) -> str:
        """Take a candidate's node off the offer, and name it."""
        index = int(self.simulator.batch.legal[0, choice]) >> PLACE_BITS
        cpu_kernel(_WITHDRAW)(0, 1, self.simulator.batch, index)
        return self._offered[index]

    def _set_extended(self, name: str, has: str, pods: Iterable[Request]) -> None:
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
            if resource not in GPU_RESOURCES and (free := self._extended.get(resource))
            for name in names
            if free.get(name, 0) < amount
        }

    def _make_room(self, nodes: Table) -> None:
        self._nodes, self._world.shared = nodes, shared_tables(nodes, self._models, self._mix)
        self.simulator = Simulator(self._world, 1, 1, threads=1)


@lru_cache(1024)
def _empty_node(machine: Machine, models: tuple[str, ...]) -> Table:
    return machine_table(_columns(machine), models, by_gpu=False)


def _columns(row: Request | Machine) -> dict[str, list[object]]:
    return {name: [value] for name, value in row._asdict().items()}


@rule
def _offer(state: State, env: int, slots: Table) -> None:
    open_nodes(state, slots)
    identical.list_candidates(state, state.table[0])


@rule
def _withdraw(state: State, env: int, index: int) -> None:
    identical.leave(state, index)
    identical.list_candidates(state, state.table[0])


_OFFER, _WITHDRAW = (for_one_env(rules_of(FillWorld), each) for each in (_offer, _withdraw))
