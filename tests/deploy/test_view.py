import random
from types import SimpleNamespace

import pytest

from schedlab.deploy.kubernetes.view import ClusterView, Placement
from schedlab.traces.pods.model import Machine, Request
from tests.deploy.fakes import TightestCpu

NODE = Machine(10, 1)


def on(node, cpu):
    return Placement(node, Request(cpu, 0))


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def ranker():
    return TightestCpu()


@pytest.fixture
def view(ranker, clock):
    made = ClusterView(ranker, 30, lambda: clock.now)
    made.replace_nodes({"a": NODE, "b": NODE})
    return made


@pytest.mark.parametrize(
    ("seen", "free", "outcomes"),
    [
        (on("a", 3), {"a": 7, "b": 10}, {"confirmed": 1}),
        (on("b", 3), {"a": 10, "b": 7}, {"overruled": 1}),
        (None, {"a": 10, "b": 10}, {}),
    ],
)
def test_the_watch_settles_an_assumption_for_good(view, ranker, clock, seen, free, outcomes):
    view.assume("p", on("a", 3))
    assert (ranker.free["a"], view.counts()) == (7, (2, 0, 1))
    view.set_pod("p", seen)
    clock.now = 100
    assert (view.counts(), ranker.free, +view.outcomes) == ((2, seen is not None, 0), free, outcomes)


def test_assumptions_expire_in_turn(view, clock):
    view.assume("first", on("a", 1))
    clock.now = 20
    view.assume("second", on("a", 2))
    for clock.now, free in ((29, 7), (30, 8), (50, 10)):
        with view.deciding("third") as ranker:
            assert ranker.free["a"] == free
    assert view.outcomes["expired"] == 2


def test_a_retried_pod_does_not_count_against_itself(view):
    view.assume("p", on("a", 8))
    view.assume("q", on("b", 8))
    with view.deciding("p") as ranker:
        assert ranker.free == {"a": 10, "b": 2}


def test_a_bound_pod_is_not_moved_by_a_late_question(view, ranker):
    view.set_pod("p", on("a", 3))
    with view.deciding("p"):
        view.assume("p", on("b", 3))
    assert (ranker.free, view.counts()) == ({"a": 7, "b": 10}, (2, 1, 0))


def test_a_new_list_replaces_bound_pods_and_keeps_open_assumptions(view, ranker):
    view.set_pod("gone", on("a", 1))
    view.assume("open", on("a", 2))
    view.assume("bound meanwhile", on("a", 4))
    view.replace_pods({"bound meanwhile": on("b", 4), "new": on("b", 5)})
    assert (ranker.free, view.counts()) == ({"a": 8, "b": 1}, (2, 2, 1))


def test_pods_may_be_seen_before_their_node_and_outlast_it(view, ranker):
    view.set_pod("p", on("c", 3))
    assert not view.knows("c")
    for _ in range(2):
        view.set_node("c", NODE)
        assert ranker.free["c"] == 7
        view.replace_nodes({"a": NODE})
        assert list(ranker.free) == ["a"]


def test_the_ranker_follows_any_run_of_changes(view, ranker):
    rng, machines, pods = random.Random(0), {"a": NODE, "b": NODE}, {}
    for _ in range(2000):
        node, uid = rng.choice("abc"), rng.choice("pqrstu")
        if rng.random() < 0.3:
            machines[node] = rng.choice([None, NODE, Machine(20, 1)])
            view.set_node(node, machines[node])
        elif rng.random() < 0.5 and pods.get(uid) is None:
            pods[uid] = on(node, rng.randint(1, 3))
            view.assume(uid, pods[uid])
        else:
            pods[uid] = rng.choice([None, on(node, rng.randint(1, 3))])
            view.set_pod(uid, pods[uid])
        used = {
            name: sum(p.request.cpu_milli for p in pods.values() if p and p.node == name) for name in "abc"
        }
        assert ranker.free == {name: each.cpu_milli - used[name] for name, each in machines.items() if each}
