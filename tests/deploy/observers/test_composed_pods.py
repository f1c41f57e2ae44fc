from pathlib import Path
from types import SimpleNamespace

import pytest

import schedlab
from schedlab import SchedlabError
from schedlab.envs.observing.mirror import Mirror
from schedlab.envs.pods.composed.composition import Composition
from schedlab.envs.pods.composed.observer import Observer
from schedlab.envs.pods.composed.rules import composed_rules
from schedlab.envs.pods.composed.state import DOWN, NODE_SHIFT, RESTING
from schedlab.envs.pods.mechanisms import MECHANISMS
from schedlab.envs.registry import make_world
from tests.deploy.observers.hosts import Host
from tests.deploy.observers.test_page import example_under
from tests.pods import cluster_of, pod
from tests.test_samples import SAMPLES

ROOT = Path(__file__).parents[3]
EVERYTHING = ROOT / "tests" / "every_mechanism.toml"
POD = {"id": 1, "app": "web", "cpu_milli": 1000, "memory_mib": 1024, "gpus": 1}
WEB = {"id": "web", "estimate": 60}


@pytest.fixture
def plainly(monkeypatch):
    monkeypatch.setattr(Mirror, "run", lambda mirror, work, *arguments: work(mirror.state, *arguments))


def observer_of(world, apps, scenario="own"):
    features = {
        kind.name: {"candidate": kind.candidate_inputs, "context": kind.context_inputs}
        for kind in world.kinds
    }
    return Observer(
        SimpleNamespace(config={"scenario": scenario}, features=features), apps, world.options.cluster
    )


class Reporter(Composition):
    """The world's hooks, after each of which an observer is told what has happened."""

    def __init__(self, world):
        super().__init__(world.mechanisms)
        traits = [name for each in MECHANISMS.values() for name in each.fields["app"]]
        apps = [
            {name: app[name] for name in traits}
            | {"id": index, "estimate": app.estimate / 1000, "arch": ("amd64", "arm64", "")[app.arch]}
            for index, app in enumerate(world.tables.apps)
        ]
        self.observer, self.nodes, self.moves = observer_of(world, apps), list(world.workload.nodes.name), 0

    def each(self, name):
        return _followed(super().each(name), self, name)

    def any(self, name):
        return _followed(super().any(name), self, name)

    def on_arrival(self, now, _, state, pod):
        asked = {"cpu_milli": pod.cpu, "memory_mib": pod.memory / 2**20, "gpu_milli": pod.share}
        own = {
            name: pod[name] for name in ("app", "gpus", "is_service", "priority", "follows", "x_ms", "y_ms")
        }
        self.observer.submitted({"id": pod.number} | asked | own, now)

    def on_wait(self, now, _, state, pod):
        self.observer.decision(pod.number, now)

    def conflicts(self, now, has_failed, state, node, pod):
        if has_failed:
            self.observer.conflicted(pod.number)

    def on_bind(self, now, _, state, node, pod):
        self.observer.bound(pod.number, self.nodes[node.number], now, gpus_in(pod.gpu_mask))
        self.observer.using(pod.number, pod.use, now)

    def on_leave(self, now, _, state, node, pod):
        self.moves += pod.is_saved
        if pod.left:
            self.observer.evicted(pod.number, now, moved=pod.is_saved)
        else:
            self.observer.finished(pod.number, now)

    def tick(self, now, _, state):
        for name, node in zip(self.nodes, state.nodes, strict=True):
            status = {"is_down": bool(node.closed & DOWN), "is_on": bool(node.is_on)}
            self.observer.reported(
                {"id": name, "other_work": node.background, "celsius": node.celsius} | status, now
            )
        self.observer.period_ended(now)
        for each in state.pods[state.pods["node"] >= 0]:
            self.observer.using(each.number, each.use, now)


def _followed(hook, reporter, name):
    def follow(state, *others):
        answer = hook(state, *others)
        getattr(reporter, name)(state.cluster.now / 1000, answer, state, *others)
        return answer

    return follow if hasattr(reporter, name) else hook


def gpus_in(mask):
    return tuple(gpu for gpu in range(16) if mask >> gpu & 1)


@pytest.mark.parametrize("is_compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_shows_what_the_world_does_under_every_mechanism(request, monkeypatch, is_compiled):
    world = make_world("pods", {"cluster": EVERYTHING, "load": 0.6})
    reporter = Reporter(world)
    with monkeypatch.context() as patch:  # The reporting rules are never compiled.
        for module in ("rules", "clock"):
            patch.setattr(f"schedlab.envs.pods.composed.{module}.rule", lambda function: function)
        world.reset, world.act, _ = composed_rules(reporter, world.cluster.main_measure)
    if not is_compiled:
        request.getfixturevalue("plainly")
    host, observer = Host(world, 40), reporter.observer
    state = host.state
    while host.is_running:
        now, kind = state.cluster.now / 1000, world.kinds[state.turn.kind].name
        if kind == "node":
            decision = observer.decision(state.cluster.pod, now)
            options = [
                (reporter.nodes[each >> NODE_SHIFT], gpus_in(each)) if each >= 0 else None
                for each in host.legal
            ]
        elif kind == "pod":
            due = [index for index, app in enumerate(state.apps) if app.status != RESTING]
            decision, options = observer.next_pod(now, due), host.legal
        else:
            decision = observer.move(now)
            options = [state.nodes[each - 1].mover if each else None for each in host.legal]
        host.check(decision)
        assert decision.options == options
        host.act(host.any_index())
    assert min(reporter.moves, state.cluster.evictions - reporter.moves, state.cluster.conflicts) > 0
    assert host.never_varied() == set()


@pytest.fixture
def small(tmp_path, plainly):
    """Its pod 1 holds a GPU of the only node, and pod 2 waits."""
    observer = observer_of(cluster_of(tmp_path, [pod(1)], [{"cpus": 2, "gpus": 2}]), [WEB])
    observer.submitted(POD, now=0)
    observer.submitted(POD | {"id": 2}, now=0)
    observer.bound(1, "a-1", now=0, ready=20)
    return observer


def test_a_pod_has_no_decision_while_its_node_is_full_or_down(small):
    small.submitted(POD | {"id": 3, "gpus": 2}, now=5)
    (seen,) = small.decision(2, now=5).candidates
    assert (seen["longest"], small.decision(3, now=5)) == (20 + 60 - 5, None)
    small.finished(1, now=30)
    assert small.decision(3, now=30).options == [("a-1", (0, 1))]
    small.reported({"id": "a-1", "is_down": True}, now=30)
    assert small.decision(3, now=30) is None


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("submitted", (POD, 9), "another pod with the id 1"),
        ("submitted", (POD | {"id": 3, "app": "db"}, 9), "knows no app 'db'"),
        ("submitted", (POD | {"id": 3, "extended": {"a.io/slice": 1}}, 9), "a resource that no node has"),
        ("decision", (1, 9), "knows no waiting pod 1"),
        ("finished", (2, 9), "knows no bound pod 2"),
        ("bound", (2, "b-1", 9), "knows no node 'b-1'"),
        ("bound", (2, "a-1", 9, [0]), r"doesn't fit on node 'a-1' with gpus \[0\]"),
        ("bound", (2, "a-1", 9, [2]), "doesn't fit"),
        ("bound", (2, "a-1", 9, []), "doesn't fit"),
        ("reported", ({"id": "a-1", "is_on": False}, 9), "can't be off"),
        ("evicted", (1, 9, True), r"needs the mechanism \[migration\]"),
        ("next_pod", (9,), r"needs the mechanism \[ordering\]"),
    ],
)
def test_an_impossible_event_is_refused_and_changes_nothing(small, call, arguments, message):
    before = small.decision(2, now=0)
    with pytest.raises(SchedlabError, match=message):
        getattr(small, call)(*arguments)
    assert small.decision(2, now=0) == before


@pytest.mark.parametrize(
    ("mechanism", "apps", "message"),
    [
        ("images", [WEB], "app 'web' has no 'image_mb'"),
        ("quotas", [WEB | {"tenant": 4}], "an index into the 4 shares"),
        ("instruction_sets", [WEB | {"arch": "riscv"}], "no node with the arch 'riscv'"),
        ("prices", [WEB | {"id": each} for each in range(65)], "up to 64 apps"),
    ],
)
def test_an_application_needs_the_traits_that_the_mechanisms_read(tmp_path, mechanism, apps, message):
    with pytest.raises(SchedlabError, match=message):
        observer_of(cluster_of(tmp_path, [pod(1)], [{"cpus": 2}], mechanism), apps)


def test_a_checkpoint_needs_a_cluster_with_its_mechanisms(tmp_path):
    policy = schedlab.load_policy(SAMPLES / "pods-mechanisms")
    with pytest.raises(SchedlabError, match="Give the observer such a file, as cluster="):
        policy.observer(apps=[WEB])
    with pytest.raises(SchedlabError, match=r"other mechanisms than .* These features differ: added_watts"):
        policy.observer([WEB], cluster_of(tmp_path, [pod(1)], [{"cpus": 2}]).options.cluster)


def test_the_example_of_the_docs_runs(plainly, capsys):
    world = make_world("pods", {"scenario": "cloud"})
    policy = SimpleNamespace(observer=lambda apps: observer_of(world, apps, "cloud"), choose=lambda _: 0)
    exec(example_under("pods with mechanisms"), {"policy": policy})
    assert capsys.readouterr().out == "Place(node='small-1', gpus=())\n"
