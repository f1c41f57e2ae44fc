import msgspec
import pytest

from schedlab import SchedlabError
from schedlab.envs.edge.state import DISPATCH_TURN, NEVER, SECOND
from schedlab.envs.registry import make_world
from tests.deploy.observers.hosts import Host, observer_for

LENGTH = 300
NODE = {"id": "n", "access_point": 7, "cores": 1, "memory_mb": 1000, "replicas": {"web": 1}}
WEB = {"id": "web", "memory_mb": 400, "image_mb": 100, "work": 1, "size_mb": 0}
REQUEST = {
    "id": 1,
    "access_point": 7,
    "service": "web",
    "submit": 0,
    "work": 2,
    "deadline": 1000,
    "size_mb": 0,
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The cloud lies behind `b`."""
    nodes = [
        {"access_point": place, "x_km": x_km, "cores": cores, "memory_mb": 3000}
        for place, x_km in (("a", 0), ("b", 5))
        for cores in (1, 2, 2)
    ]
    cluster = tmp_path_factory.mktemp("edge") / "topology.toml"
    network = {"links": [{"source": "a", "target": "b"}], "cloud_at": "b"}
    cluster.write_bytes(msgspec.toml.encode({"cloud_cores": 3, "frame_seconds": 8, "nodes": nodes} | network))
    return make_world("edge", {"cluster": cluster, "services": 6})


@pytest.fixture
def observer(world):
    return observer_for(world, nodes=[NODE], services=[WEB], lan_ms=0)


class EdgeHost(Host):
    def __init__(self, world):
        super().__init__(world, LENGTH)
        cluster, tables, log = world.cluster, world.tables, world.log
        self.nodes, self.services, self.requests = (
            list(cluster.hosts().index),
            list(log.services.index),
            log.jobs,
        )
        self.live = tables.replicas["live"].reshape(len(self.nodes), -1).copy()
        rates = tables.locals["usual_rate"].reshape(len(cluster.names), -1).T
        nodes = [
            {name: getattr(each, name) for name in each.__struct_fields__}
            | {"id": name, "replicas": dict(zip(self.services, live.tolist(), strict=True))}
            for each, name, live in zip(cluster.nodes, self.nodes, self.live, strict=False)
        ]
        services = [
            {field: row[field] for field in ("memory_mb", "image_mb", "work", "size_mb")}
            | {"id": name, "rates": dict(zip(cluster.names, its_rates.tolist(), strict=True))}
            for name, row, its_rates in zip(self.services, tables.services, rates, strict=True)
        ]
        network = {name: getattr(cluster, name) for name in ("cloud_cores", "cloud_at", "links")}
        self.observer = observer_for(world, "gnn", nodes=nodes, services=services, **network)
        self.waiting, self.running = set(), set()

    def report(self):
        state, queued = self.state, set()
        for node in state.nodes[: len(self.nodes)]:
            queued.update(state.queues["request"][node.queue :][: node.waiting].tolist())
        for request in sorted(self.waiting - queued, key=lambda each: state.jobs[each].start):
            self.waiting.remove(request)
            if (start := state.jobs[request].start) == NEVER:
                self.observer.dropped(request)
            else:
                self.finish_until(start)
                self.observer.started(request, start / SECOND)
                self.running.add(request)
        self.finish_until(state.cluster.now)
        live = state.replicas["live"][: self.live.size].reshape(self.live.shape)
        for node, service in zip(*(live != self.live).nonzero(), strict=True):
            self.observer.serving(self.nodes[node], self.services[service], live[node, service])
        self.live = live.copy()

    def finish_until(self, time):
        for request in [
            each for each in self.running if self.state.jobs[each].start + self.state.jobs[each].run <= time
        ]:
            self.observer.finished(request)
            self.running.remove(request)

    def dispatch(self):
        number, now = self.state.cluster.next, self.state.cluster.now / SECOND
        request = self.requests.iloc[number].to_dict() | {
            "id": number,
            "submit": self.state.jobs[number].submit / SECOND,
        }
        decision = self.observer.decision(request, now)
        self.check(decision)
        assert decision.options == [self.nodes[index] for index in self.legal]
        self.act(index := self.any_index())
        self.observer.sent(request, decision.options[index], now)
        self.waiting.add(number)
        if self.state.jobs[number].arrive == NEVER:
            self.observer.dropped(number)
            self.waiting.remove(number)

    def choose(self, decision):
        while len(self.legal) == 1:
            self.act(0)
        self.check(decision)
        self.act(index := self.any_index())
        return index


def test_it_shows_what_the_world_does(world):
    host, changes = EdgeHost(world), []
    while host.is_running:
        now = host.state.cluster.now / SECOND
        if host.state.turn.kind == DISPATCH_TURN:
            host.report()
            host.dispatch()
            continue
        # The world closes a frame's accounts before it plays the events since the last request.
        host.observer.frame_ended(now)
        host.report()
        for change in host.observer.changes(now, host.choose):
            changes.append(change)
            host.report()
        while host.state.turn.kind != DISPATCH_TURN:
            assert len(host.legal) == 1
            host.act(0)
    assert {change.replicas for change in changes} == {1, -1}
    assert host.never_varied() == set()


def test_a_request_that_overruns_is_about_to_end(observer):
    observer.sent(REQUEST, "n", 0)
    observer.started(1, 0)
    waits = [observer.decision(REQUEST | {"id": 2}, now).candidates[1]["wait"] for now in (0.5, 60)]
    assert waits == pytest.approx([1.5, 0], abs=1e-5)


def test_a_node_is_offered_while_its_replica_is_up_and_wanted(observer):
    offered = []
    for step in (
        lambda: observer.scaled("n", "web", -1, 0),
        lambda: observer.serving("n", "web", 0),
        lambda: observer.scaled("n", "web", 1, 0),
        lambda: observer.serving("n", "web", 1),
    ):
        step()
        offered.append(observer.decision(REQUEST, 0).options)
    assert offered == [["cloud"]] * 3 + [["cloud", "n"]]


def test_a_frame_without_requests_changes_nothing(observer):
    observer.frame_ended(25)
    assert list(observer.changes(25, pytest.fail)) == []


def test_impossible_records_and_events_are_refused(world, observer):
    for number in (1, 2):
        observer.sent(REQUEST | {"id": number}, "n", 0)
    observer.started(1, 0)
    observer.scaled("n", "web", -1, 0)
    for mistake, message in [
        (lambda: observer.started(1, 0), "request 1 has already started"),
        (lambda: observer.started(2, 0), "node 'n' has no core for request 2"),
        (lambda: observer.scaled("n", "web", -1, 0), "no replica of 'web' to remove"),
        (lambda: observer.scaled("n", "web", 2, 0), "replicas can't be 2"),
        (lambda: observer.serving("cloud", "web", 0), "the cloud has every service"),
        (lambda: observer.decision(REQUEST | {"access_point": "7"}, 0), "knows no access point '7'"),
        (lambda: observer_for(world, nodes=[NODE], services=[WEB | {"id": "db"}]), "knows no service 'web'"),
        (lambda: observer_for(world, nodes=[NODE], services=[WEB], wan_s=1), "Did you mean 'wan_ms'"),
    ]:
        with pytest.raises(SchedlabError, match=message):
            mistake()
