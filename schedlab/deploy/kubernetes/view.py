"""What the extender believes is on each node."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from schedlab.deploy.kubernetes.ranking import Ranker
from schedlab.traces.pods.model import Machine, Request


class Placement(NamedTuple):
    node: str
    request: Request


class ClusterView:
    """Nodes, the pods bound to them, and the pods assumed there: placed, but not yet seen bound.

    Pods go by their UID. Every change is passed on to the ranker, and any thread may make one.
    """

    def __init__(
        self, ranker: Ranker, assume_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.outcomes = Counter({"confirmed": 0, "overruled": 0, "expired": 0})
        """How assumptions have ended."""
        self._ranker, self._assume_seconds, self._clock = ranker, assume_seconds, clock
        self._machines: dict[str, Machine] = {}
        self._placements: dict[str, Placement] = {}
        self._pods_on: defaultdict[str, dict[str, Request]] = defaultdict(dict)
        self._deadlines: dict[str, float] = {}  # Of the assumed pods, soonest first.
        self._changed: set[str] = set()
        self._lock = threading.RLock()

    def set_node(self, name: str, machine: Machine | None) -> None:
        """None removes it. Its pods are kept, since the two watches run at their own pace."""
        with self._changing():
            if machine == self._machines.get(name):
                return
            if machine is None:
                del self._machines[name]
                self._ranker.remove_node(name)
            else:
                self._machines[name] = machine
                self._changed.add(name)

    def replace_nodes(self, machines: Mapping[str, Machine]) -> None:
        with self._lock:
            for name in [*self._machines, *machines]:
                self.set_node(name, machines.get(name))

    def set_pod(self, uid: str, placement: Placement | None) -> None:
        """A pod is seen bound, or with None gone."""
        with self._changing():
            self._set_pod(uid, placement)

    def replace_pods(self, bound: Mapping[str, Placement]) -> None:
        """Assumptions that it doesn't settle stand: their bindings may be under way."""
        with self._changing():
            for uid in self._placements.keys() - bound.keys() - self._deadlines.keys():
                self._place(uid, None)
            for uid, placement in bound.items():
                self._set_pod(uid, placement)

    @contextmanager
    def deciding(self, uid: str) -> Iterator[Ranker]:
        """Holds the view still. The pod is being tried anew, so what was assumed of it no longer counts."""
        with self._lock:
            with self._changing():
                if uid in self._deadlines:
                    self._set_pod(uid, None)
            yield self._ranker

    def assume(self, uid: str, placement: Placement) -> None:
        with self._changing():
            if uid not in self._placements:
                self._place(uid, placement)
                self._deadlines[uid] = self._clock() + self._assume_seconds

    def knows(self, node: str) -> bool:
        return node in self._machines

    def counts(self) -> tuple[int, int, int]:
        """How many nodes, bound pods and assumed pods it holds."""
        with self._changing():
            return len(self._machines), len(self._placements) - len(self._deadlines), len(self._deadlines)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            self._expire()
            yield
            while self._changed:
                name = self._changed.pop()
                if name in self._machines:
                    self._ranker.set_node(name, self._machines[name], self._pods_on.get(name, {}).values())

    def _expire(self) -> None:
        now = self._clock()
        while self._deadlines and self._deadlines[oldest := next(iter(self._deadlines))] <= now:
            self._set_pod(oldest, None)
            self.outcomes["expired"] += 1

    def _set_pod(self, uid: str, placement: Placement | None) -> None:
        if self._deadlines.pop(uid, None) is not None and placement is not None:
            self.outcomes["confirmed" if placement.node == self._placements[uid].node else "overruled"] += 1
        self._place(uid, placement)

    def _place(self, uid: str, placement: Placement | None) -> None:
        if placement == self._placements.get(uid):
            return
        if (old := self._placements.pop(uid, None)) is not None:
            del self._pods_on[old.node][uid]
            if not self._pods_on[old.node]:
                del self._pods_on[old.node]
            self._changed.add(old.node)
        if placement is not None:
            self._placements[uid] = placement
            self._pods_on[placement.node][uid] = placement.request
            self._changed.add(placement.node)
