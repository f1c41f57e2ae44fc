import pytest

from schedlab.deploy.kubernetes import watch
from schedlab.deploy.kubernetes.view import ClusterView, Placement
from schedlab.deploy.kubernetes.watch import PAGE, connect, node_informer, pod_informer
from schedlab.traces.pods.model import Machine, Request
from tests.deploy.fakes import TightestCpu
from tests.deploy.objects import node, pod
from tests.deploy.programs import eventually
from tests.traces.pods.objects import reported

NODE, POD = Machine(8000, 1024), Request(1000, 1)


@pytest.fixture
def ranker():
    return TightestCpu()


@pytest.fixture
def view(ranker):
    return ClusterView(ranker, 600)


@pytest.fixture
def informers(api, kubeconfig, view):
    api.put(node("a", NODE))
    api.put(pod("old", POD, nodeName="a"))
    client = connect(str(kubeconfig))
    with node_informer(client, view) as nodes, pod_informer(client, view) as pods:
        yield nodes, pods


def asked(api, verb, resource):
    return [query for *what, query in api.queries if what == [verb, resource]]


def test_a_list_is_read_page_by_page(api, kubeconfig, view):
    for index in range(2 * PAGE + 1):
        api.put(node(f"n{index}", NODE))
    with node_informer(connect(str(kubeconfig)), view):
        assert (view.counts()[0], len(asked(api, "list", "nodes"))) == (2 * PAGE + 1, 3)


def test_a_refused_resize_takes_no_room(api, informers, ranker):
    grown = pod("old", Request(1_000_000, 1), nodeName="a")
    api.put(grown | {"status": reported("2", resize="Infeasible")})
    eventually(lambda: ranker.free == {"a": 6000})


def test_changes_reach_the_view(api, informers, ranker):
    assert ranker.free == {"a": 7000}
    api.put(node("b", NODE), "ADDED")
    api.put(pod("new", POD, nodeName="b"))
    api.put(pod("old", POD, nodeName="a"), "DELETED")
    eventually(lambda: ranker.free == {"a": 8000, "b": 7000})
    api.put(node("a", NODE), "DELETED")
    eventually(lambda: ranker.free == {"b": 7000})


def test_a_pending_pod_keeps_its_assumption_until_it_is_deleted(api, informers, view):
    view.assume("uid-p", Placement("a", POD))
    api.put(pod("p", POD))
    api.put(pod("later", POD, nodeName="a"))
    eventually(lambda: view.counts()[1] == 2)
    assert view.counts()[2] == 1
    api.put(pod("p", POD), "DELETED")
    eventually(lambda: view.counts() == (1, 2, 0))


def test_a_watch_that_times_out_resumes_from_its_bookmark(api, informers, ranker):
    api.put({"kind": "Pod", "metadata": {"name": ""}, "spec": {"containers": None}}, "BOOKMARK")
    api.put(node("b", NODE))
    eventually(lambda: "b" in ranker.free and api.sent == 2)
    api.end_watches("timeout")
    api.put(pod("new", POD, nodeName="b"))
    eventually(lambda: ranker.free["b"] == 7000)
    assert [query["resourceVersion"] for query in asked(api, "watch", "pods")] == ["2", "3"]
    assert (len(asked(api, "list", "pods")), informers[1].breaks) == (1, 0)


@pytest.mark.parametrize("how", ["cut", "expired", "garbage"])
def test_a_broken_watch_is_followed_by_a_new_list(api, informers, ranker, how):
    api.status["list"] = 500
    api.end_watches(how)
    eventually(lambda: not any(informer.synced for informer in informers))
    api.put(node("b", NODE))
    api.put(pod("old", POD, nodeName="a"), "DELETED")
    api.put(pod("new", POD, nodeName="b"))
    api.status["list"] = 200
    eventually(lambda: all(informer.synced for informer in informers))
    assert (ranker.free, [informer.breaks for informer in informers]) == ({"a": 8000, "b": 7000}, [1, 1])


def test_a_silent_watch_counts_as_broken(api, kubeconfig, view, monkeypatch):
    with node_informer(connect(str(kubeconfig)), view) as nodes:
        monkeypatch.setattr(watch, "SILENCE_S", 0.05)
        api.end_watches("timeout")
        eventually(lambda: len(asked(api, "list", "nodes")) > 1)
        assert nodes.breaks


def test_an_object_past_our_limits_is_left_out(api, informers, ranker, caplog):
    api.put(node("vast", Machine(8000, 1024, gpus=100_000)))
    api.put(node("b", NODE))
    eventually(lambda: "b" in ranker.free)
    assert ("vast" in ranker.free, informers[0].breaks) == (False, 0)
    assert "Leaving vast out of the nodes" in caplog.text
