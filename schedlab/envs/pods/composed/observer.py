"""The observer under mechanisms. The host reports what happens, and the hooks do the accounting."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple

from msgspec.structs import asdict

from schedlab.envs.arrays import Record
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Mirror
from schedlab.envs.observing.records import Amount, Clock, Count, checked, known, read, refuse_repeat
from schedlab.envs.pods.composed.clock import refreshing
from schedlab.envs.pods.composed.composition import compose
from schedlab.envs.pods.composed.host import Node, Pod, cluster_for, opening
from schedlab.envs.pods.composed.placing import bind, enqueue, first_gpus, on_node, touch
from schedlab.envs.pods.composed.rules import composed_rules, offering
from schedlab.envs.pods.composed.state import (
    DOWN,
    DUE,
    MAX_GPUS,
    NODE_SHIFT,
    RESTING,
    SECOND,
    State,
    allocate,
)
from schedlab.envs.pods.composed.workload import pod_table
from schedlab.envs.pods.mechanisms import autoscaling, migration, schedulers
from schedlab.envs.pods.node import fits, fits_without_gpus
from schedlab.envs.pods.state import NONE
from schedlab.envs.rules import Rules, view_of
from schedlab.errors import SchedlabError
from schedlab.files import PathLike

# What these do each period in the world, the host reports.
REPORTED = ("failures", "telemetry", "autoscaling", "eviction")
# No pod ends by itself.
ENDLESS_S = 10**13


class Place(NamedTuple):
    node: Hashable
    gpus: tuple[int, ...]
    """Those of the node's that the pod would take, counted from 0."""


class Observer:
    """It covers every mechanism, and all three kinds of decision. This is for a run of `--scenario cloud`:

    ```python
    observer = policy.observer(apps=[{"id": "web", "estimate": 600, "image_mb": 250}])
    observer.submitted({"id": 1, "app": "web", "cpu_milli": 500, "memory_mib": 1024}, now=0)
    decision = observer.decision(1, now=0)
    print(place := decision.options[policy.choose(decision)])
    observer.bound(1, place.node, now=0, gpus=place.gpus)
    observer.period_ended(now=60)
    ```

    At equal times, report nodes first, then the period's end, and then the rest. The observer fails no node,
    gives none back, and evicts or ends no pod by itself. It expects boots, image pulls and paces to go as the
    cluster file says. Under `[schedulers]` it hides recent bindings for `lag_s`, so set that to 0 if you keep
    an observer for each scheduler. A waiting pod can't be cancelled, and every pod is kept.
    """

    def __init__(self, metadata: Trained, apps: Iterable[object], cluster: PathLike | None = None) -> None:
        """`cluster` is a file with the mechanisms that the policy was trained under, by default its preset.

        An app has an `id`, its pods' usual lifetime as `estimate`, and the traits of the mechanisms that are
        on.
        """
        self._cluster = cluster_for(metadata, cluster)
        self._composition = composition = self._cluster.composition
        tables, self._hardware, self._node_ids, app_ids = opening(self._cluster, apps)
        self._nodes = {key: index for index, key in enumerate(self._node_ids)}
        self._apps = {key: index for index, key in enumerate(app_ids)}
        own = composed_rules(composition, self._cluster.main_measure)
        self._mirror = Mirror(Rules(view_of(State), *own, composition.kinds), allocate(tables, 1, 1, 1))
        self._clock = Clock(SECOND)
        state = self._state
        state.clusters[0], state.nodes[:], state.apps[:] = tables.cluster[0], tables.nodes, tables.apps
        self._tick = compose(tuple(name for name in composition.names if name not in REPORTED)).each("tick")
        self._pod_ids: list[Hashable] = []
        self._waiting: dict[Hashable, int] = {}
        self._bound: dict[Hashable, int] = {}
        self._queues = [deque[int]() for _ in app_ids]

    def submitted(self, pod: object, now: float) -> None:
        given, number = read(Pod, pod), len(self._pod_ids)
        app, request = known(self._apps, given.app, "app"), self._hardware.request(given)
        refuse_repeat(self._waiting if given.id in self._waiting else self._bound, given.id, "pod")
        if not request["models"][0]:
            raise SchedlabError(f"pod {given.id!r} asks for a model of GPU or a resource that no node has.")
        self._advance(now)
        self._mirror.make_room(number + 1, "pods")
        state, request["runtime"] = self._state, ENDLESS_S
        state.pods[number] = pod_table(self._cluster, request, asdict(given) | {"app": app})[0]
        new = state.pods[number]
        new.number, new.submit, new.follows = number, state.cluster.now, given.follows and number > 0
        if self._has("latency"):
            new.x_ms, new.y_ms = given.x_ms, given.y_ms
        enqueue(state, new, True)  # The order is kept in `_queues`.
        self._composition.each("on_arrival")(state, new)
        self._pod_ids.append(given.id)
        self._queues[app].append(number)
        self._waiting[given.id], state.cluster.arrived = number, number + 1

    def decision(self, pod_id: Hashable, now: float) -> Decision | None:
        """Where does the pod go? `None` if it fits nowhere."""
        pod = self._pod(self._waiting, pod_id)
        self._settle(now)
        self._line_up([pod.app])
        self._state.apps[pod.app].first = self._state.cluster.pod = pod.number
        if not self._mirror.run(offering(self._composition)):
            return None
        decision = self._mirror.decision(
            lambda each: Place(self._node_ids[each >> NODE_SHIFT], _gpus_in(each))
        )
        self._composition.each("reveal")(self._state)
        if self._has("schedulers"):
            pod.has_conflicted = 0
        return decision

    def next_pod(self, now: float, apps: Iterable[Hashable] | None = None) -> Decision | None:
        """Which of those applications' first pods goes next? `None` if none has anywhere to go.

        Leave out those whose pod you have left waiting.
        """
        self._require("ordering")
        due = [known(self._apps, each, "app") for each in (self._apps if apps is None else apps)]
        self._settle(now)
        self._line_up(due)
        self._state.cluster.pod = NONE
        return self._ask(offering(self._composition), self._pod_ids.__getitem__)

    def move(self, now: float) -> Decision | None:
        """Which pod moves? The first option is `None`, for nobody. `None` if no pod can."""
        self._require("migration")
        self._settle(now)
        state = self._state
        state.cluster.is_moving, state.turn.kind = 1, self._composition.kind_with("offer_last")
        movers = state.nodes["mover"]
        return self._ask(migration.offer_last, lambda each: self._pod_ids[movers[each - 1]] if each else None)

    def bound(
        self,
        pod_id: Hashable,
        node: Hashable,
        now: float,
        gpus: Iterable[int] | None = None,
        ready: float | None = None,
    ) -> None:
        """By default it takes the GPUs that kube-scheduler would, and is ready as in the world."""
        pod, host = self._pod(self._waiting, pod_id), self._state.nodes[known(self._nodes, node, "node")]
        taken = _gpus_in(first_gpus(host, pod)) if gpus is None else checked(gpus, set[Count], "gpus")
        has_room = all(at < host.gpus and host.gpu_room[at] >= pod.share for at in taken)
        fits_with = len(taken) == pod.gpus and has_room and fits(host, pod)
        does_without = gpus is not None and not taken and self._has("devices")
        if host.closed & DOWN or not (fits_with or (does_without and fits_without_gpus(host, pod))):
            raise SchedlabError(
                f"pod {pod_id!r} doesn't fit on node {node!r} with gpus {sorted(taken)}. "
                "Is the node down, or has a pod left without `finished`?"
            )
        delay = None if ready is None else checked(ready, Amount, "ready") - checked(now, Amount, "now")
        self._settle(now)
        self._mirror.make_room(self._state.cluster.stays + 1, "stays")
        state = self._state
        bind(state, host, pod, on_node(host, sum(1 << at for at in taken)))
        self._composition.each("on_bind")(state, host, pod)
        if delay is not None:
            pod.ready = state.cluster.now + max(0, round(SECOND * delay))
        if self._has("usage"):
            pod.use = round(pod.cpu * min(state.apps[pod.app].usual_use, 1))
        self._queues[pod.app].remove(pod.number)
        self._bound[pod_id] = self._waiting.pop(pod_id)
        self._settle(now)

    def conflicted(self, pod_id: Hashable) -> None:
        """Its last choice failed. The next decision about it shows the true state."""
        self._require("schedulers")
        schedulers.note_conflict(self._state, self._pod(self._waiting, pod_id))

    def using(self, pod_id: Hashable, cpu_milli: int, now: float) -> None:
        """Under `[usage]`, what a bound pod wants now. Until you say, it is its application's usual use."""
        pod, use = self._pod(self._bound, pod_id), checked(cpu_milli, Count, "cpu_milli")
        self._advance(now)
        pod.use = use
        self._settle(now, pod)

    def finished(self, pod_id: Hashable, now: float) -> None:
        pod = self._pod(self._bound, pod_id)
        self._advance(now)
        pod.is_running, pod.due = 1, self._state.cluster.now
        self._settle(now, pod)
        del self._bound[pod_id]

    def evicted(self, pod_id: Hashable, now: float, moved: bool = False) -> None:
        """It waits again, at the head of its queue. The node of one that is `moved` closes for the period."""
        pod = self._pod(self._bound, pod_id)
        if moved:
            self._require("migration")
        self._advance(now)
        pod.must_leave = 1
        if moved:
            migration.move(self._state, pod)
        self._settle(now, pod)
        self._queues[pod.app].appendleft(pod.number)
        self._waiting[pod_id] = self._bound.pop(pod_id)

    def reported(self, node: object, now: float) -> None:
        """A node's news. What it leaves out stays as it was. Evict a failed node's pods yourself."""
        given = read(Node, node)
        host = self._state.nodes[known(self._nodes, given.id, "node")]
        if given.is_on is False and host.pods:
            raise SchedlabError(f"node {given.id!r} can't be off, as pods are bound to it.")
        self._advance(now)
        if given.is_down is not None:
            host.closed = host.closed & ~DOWN | DOWN * given.is_down
        if given.is_on is not None and self._has("autoscaling"):
            host.is_on = given.is_on
        if given.other_work is not None and self._has("telemetry"):
            host.background = given.other_work
        if given.celsius is not None and self._has("telemetry"):
            host.celsius = given.celsius
        self._mirror.run(autoscaling.offer_one_of_each_type)

    def period_ended(self, now: float) -> None:
        """Every `period_s`, as readings and `move` decisions go by periods."""
        self._advance(now)
        state, bound = self._state, list(self._bound.values())
        use = state.pods["use"][bound]
        self._mirror.run(autoscaling.offer_one_of_each_type)
        self._mirror.run(self._tick)
        state.pods["use"][bound], state.nodes["is_dirty"] = use, 1  # The world draws their use anew.
        self._settle(now)

    @property
    def _state(self) -> State:
        state: State = self._mirror.state
        return state

    def _has(self, mechanism: str) -> bool:
        return mechanism in self._composition.names

    def _require(self, mechanism: str) -> None:
        if not self._has(mechanism):
            raise SchedlabError(f"that needs the mechanism [{mechanism}], which the cluster doesn't have.")

    def _pod(self, among: dict[Hashable, int], pod_id: Hashable) -> Record:
        noun = "waiting pod" if among is self._waiting else "bound pod"
        pod: Record = self._state.pods[known(among, pod_id, noun)]
        return pod

    def _line_up(self, due: Collection[int]) -> None:
        apps = self._state.apps
        apps["first"] = [queue[0] if queue else NONE for queue in self._queues]
        apps["status"] = [DUE if queue and app in due else RESTING for app, queue in enumerate(self._queues)]

    def _ask(self, offer: Callable[[State], bool], option_of: Callable[[int], object]) -> Decision | None:
        return self._mirror.decision(option_of) if self._mirror.run(offer) else None

    def _advance(self, now: float) -> None:
        """Pods that have become ready before then start."""
        state, ticks = self._state, self._clock.advance(now)
        while (due := state.nodes["due"].min()) < ticks:
            state.cluster.now = due
            self._refresh()
        state.cluster.now = ticks

    def _settle(self, now: float, changed: Record | None = None) -> None:
        self._advance(now)
        if changed is not None:
            touch(self._state, self._state.nodes[changed.node])
        self._refresh()

    def _refresh(self) -> None:
        state = self._state
        state.nodes["is_dirty"] |= state.nodes["due"] <= state.cluster.now
        state.cluster.is_dirty = 1
        self._mirror.run(refreshing(self._composition))


def _gpus_in(mask: int) -> tuple[int, ...]:
    return tuple(gpu for gpu in range(MAX_GPUS) if mask >> gpu & 1)
