"""The edge world's observer: which node serves a request, and which replicas come and go?"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Record, Table
from schedlab.envs.edge.links import send
from schedlab.envs.edge.observed_topology import Megabytes, read_topology
from schedlab.envs.edge.replicas import (
    NO_CHANGE,
    addition,
    changed_service,
    is_addition,
    mark,
    mark_all,
    order,
    removal,
)
from schedlab.envs.edge.rules import act, go_on
from schedlab.envs.edge.serving import drop, enqueue, occupy
from schedlab.envs.edge.shadow import close_frame
from schedlab.envs.edge.state import NEVER, NOBODY, SECOND, State, allocate, pair
from schedlab.envs.edge.world import EdgeWorld
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Choose, Mirror, grown
from schedlab.envs.observing.records import Amount, Clock, Count, checked, known, read, refuse_repeat
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError

# The row of the request that is being decided. Those that were sent have the others, until they end.
WEIGHED = 0
Seconds = Annotated[float, Meta(ge=0, le=10**8)]


class Request(msgspec.Struct):
    id: Hashable
    access_point: Hashable
    service: Hashable
    submit: Amount
    work: Seconds
    deadline: Seconds
    """Seconds from `submit`."""
    size_mb: Megabytes


class Change(NamedTuple):
    node: Hashable
    service: Hashable
    replicas: int
    """1 or -1."""


class Observer:
    """Ask for a `decision` on each request, and for `changes` at the end of each frame.

    ```python
    observer = policy.observer(
        nodes=[{"id": "n1", "access_point": "pier", "cores": 2, "memory_mb": 4000, "replicas": {"ocr": 1}}],
        services=[{"id": "ocr", "memory_mb": 500, "image_mb": 200, "work": 0.8, "size_mb": 2}],
        wan_ms=60,
    )
    request = dict(id=1, access_point="pier", service="ocr", submit=0, work=1, deadline=3, size_mb=2)
    decision = observer.decision(request, now=0)
    print("sent to", node := decision.options[policy.choose(decision)])
    observer.sent(request, node, now=0)
    observer.started(1, now=0.1)
    observer.finished(1)
    observer.frame_ended(25)
    for change in observer.changes(25, policy.choose):
        print(change)
    ```

    The observer doesn't see your network, and expects transfers to take what the topology's links would. Its
    projections assume that nodes start the earliest deadline first.
    """

    def __init__(
        self,
        metadata: Trained,
        nodes: Iterable[object],
        services: Iterable[object],
        *,
        links: Iterable[object] = (),
        **network: Hashable,
    ) -> None:
        """`network` takes a cluster file's keys for the cloud, the LAN, the backhaul and the WAN."""
        tables, config, self._nodes, self._places, self._services = read_topology(
            nodes, services, links, network
        )
        self._node_ids, self._service_ids = list(self._nodes), list(self._services)
        batch = allocate(tables, config, 1, 1, 1)
        self._mirror = Mirror(rules_of(EdgeWorld), batch, shows_graph=bool(metadata.encoder))
        self._clock, state = Clock(SECOND), self._mirror.state
        for name in ("nodes", "replicas", "services", "locals"):
            getattr(state, name)[: len(getattr(tables, name))] = getattr(tables, name)
        state.cluster.frame, state.cluster.frame_ends, state.turn.length = 1, NEVER, NEVER
        self._rows: dict[Hashable, int] = {}
        self._spare_rows: list[int] = []

    def decision(self, request: object, now: float) -> Decision:
        """The options are `"cloud"` and the ids of the nodes that could serve it."""
        self._enter(read(Request, request), WEIGHED, now)
        self._mirror.state.cluster.changes_left = 0
        self._catch_up(now)
        return self._mirror.decision(self._node_ids.__getitem__)

    def sent(self, request: object, node: Hashable, now: float) -> None:
        """For every request, even one that you drop at once."""
        request, index = read(Request, request), known(self._nodes, node, "node")
        refuse_repeat(self._rows, request.id, "request")
        row = self._spare_rows[-1] if self._spare_rows else len(self._rows) + 1
        place, service = self._enter(request, row, now)
        self._rows[request.id], state = row, self._mirror.state
        del self._spare_rows[-1:]
        state.services[service].arrived += 1
        state.locals[pair(state, place, service)].arrived += 1
        state.cluster.frame_first -= 1  # A frame's requests are those from this to `next`, which stays 0.
        send(state, row, index)

    def started(self, request_id: Hashable, now: float) -> None:
        state = self._mirror.state
        job = state.jobs[known(self._rows, request_id, "request")]
        if job.start != NEVER:
            raise SchedlabError(f"request {request_id!r} has already started.")
        others = state.jobs[list(self._rows.values())]
        if np.sum((others["node"] == job.node) & (others["start"] != NEVER)) == state.nodes[job.node].cores:
            raise SchedlabError(
                f"node {self._node_ids[job.node]!r} has no core for request {request_id!r}. "
                "Has a request ended without `finished`?"
            )
        job.start = self._clock.ticks(now)
        state.nodes[job.node].work_started += job.run
        state.services[job.service].work_started += job.run * (job.node < state.config.nodes)

    def finished(self, request_id: Hashable) -> None:
        self._spare_rows.append(known(self._rows, request_id, "request"))
        del self._rows[request_id]

    def dropped(self, request_id: Hashable) -> None:
        drop(self._mirror.state, known(self._rows, request_id, "request"))
        self.finished(request_id)

    def serving(self, node: Hashable, service: Hashable, replicas: int) -> None:
        """That many of the node's replicas are up now, counting those that drain."""
        self._replicas(node, service).live = checked(replicas, Count, "replicas")
        mark(self._mirror.state, self._nodes[node], self._services[service])

    def scaled(self, node: Hashable, service: Hashable, replicas: int, now: float) -> None:
        """For a change that the host orders by itself, and not through `changes`."""
        if self._replicas(node, service).wanted + checked(replicas, Literal[1, -1], "replicas") < 0:
            raise SchedlabError(f"node {node!r} has no replica of {service!r} to remove.")
        state, change = self._mirror.state, addition if replicas > 0 else removal
        state.cluster.now, state.cluster.is_appraised = self._clock.advance(now), 0
        order(state, self._nodes[node], change(self._services[service]))

    def frame_ended(self, now: float) -> None:
        """Rates of demand are measured frame by frame. One without a request runs on into the next."""
        state, cluster = self._mirror.state, self._mirror.state.cluster
        cluster.now = self._clock.advance(now)
        if cluster.frame_first < 0 and cluster.now > cluster.frame_began:
            self._mirror.run(close_frame)
            cluster.frame, cluster.frame_began, cluster.frame_first = cluster.frame + 1, cluster.now, 0
            cluster.changes_left, cluster.is_appraised = state.config.changes, 0

    def changes(self, now: float, choose: Choose) -> Iterator[Change]:
        """Straight after `frame_ended`. Carry out each, and report what it does at once, before the next."""
        mirror, cluster = self._mirror, self._mirror.state.cluster
        while cluster.changes_left > 0:
            self._catch_up(now)
            if (index := mirror.ask(choose, self._node_ids.__getitem__)) == STOP:
                break
            act(mirror.state, index)
            change = self._change(mirror.ask(choose, self._change))
            cluster.changes_left -= 1
            if change is None:
                mirror.state.nodes[index].passed_in = cluster.frame
            else:
                self.scaled(*change, now)
                yield change
        cluster.changes_left = 0

    def _change(self, candidate: int) -> Change | None:
        node = self._node_ids[self._mirror.state.cluster.chosen]
        change = Change(node, self._service_ids[changed_service(candidate)], 2 * is_addition(candidate) - 1)
        return None if candidate == NO_CHANGE else change

    def _replicas(self, node: Hashable, service: Hashable) -> Record:
        state, index = self._mirror.state, known(self._nodes, node, "node")
        if index == state.config.nodes:
            raise SchedlabError("the cloud has every service, so its replicas can't change.")
        replicas: Record = state.replicas[pair(state, index, known(self._services, service, "service"))]
        return replicas

    def _enter(self, request: Request, row: int, now: float) -> tuple[int, int]:
        place = known(self._places, request.access_point, "access point")
        mirror, service = self._mirror, known(self._services, request.service, "service")
        time, tables = self._clock.advance(now), mirror.state.tables
        if row >= len(tables.requests):
            mirror.replace(tables=tables._replace(requests=grown(tables.requests, row + 1)))
            mirror.make_room(len(mirror.state.tables.requests), "jobs", "heaps")
        asked = 0, round(request.work * SECOND), 0, request.size_mb, place, service
        mirror.state.tables.requests[row] = asked
        job = mirror.state.jobs[row]
        job.deadline = self._clock.ticks(request.submit) + round(request.deadline * SECOND)
        job.service, job.start = service, NEVER
        mirror.state.cluster.now = job.submit = time  # The world moves its clock to a request's `submit`.
        return place, service

    def _catch_up(self, now: float) -> None:
        self._mirror.state.cluster.now = self._clock.advance(now)
        self._mirror.run(_line_up, np.array(list(self._rows.values()), np.int64))


@rule
def _line_up(state: State, rows: Table) -> None:
    """Queues as the host has them, with no event due. A request that has overrun is about to end."""
    nodes = state.nodes[: state.config.nodes + 1]
    for node in nodes:
        node.weighed_for = NOBODY
        node.waiting = node.busy = node.waiting_work = node.running_ends = 0
    for row in rows:
        job = state.jobs[row]
        if job.start != NEVER:
            job.start = max(job.start, state.cluster.now - job.run + 1)
            occupy(state, nodes[job.node], job.service, job.start + job.run)
        elif job.arrive != NEVER:
            enqueue(state, row, job.node)
    for node in nodes:
        node.due, node.is_stale = NEVER, 1
    if not state.cluster.is_appraised:
        mark_all(state)
    go_on(state, NOBODY)
