import json

import pytest

from schedlab import SchedlabError
from schedlab.traces.pods import rows
from tests.traces.pods.objects import PRODUCT, at, container, listing, node, pod, ran, reported
from tests.traces.pods.test_kubernetes import affinity

NEW_YEAR = 1_735_689_600


def taint(key, effect="NoSchedule"):
    return [{"key": key, "effect": effect}]


def test_a_pod_lives_from_its_start_to_its_last_containers_end(pods_in):
    evicted = ran(20, phase="Failed") | {"conditions": [{"lastTransitionTime": at(50)}]}
    pods = pods_in(
        listing(
            pod("running", 30, ran(40, 200, phase="Running")),
            pod("done", 0, ran(5, 65, 45)),
            pod("evicted", 10, evicted),
            pod("pending", 100, {"phase": "Pending"}),
        )
    )
    assert pods.format == "kubectl-pods"
    assert list(pods.jobs.job_id) == ["shop/done", "shop/evicted", "shop/running", "shop/pending"]
    assert list(pods.jobs.submit - NEW_YEAR) == [0, 10, 30, 100]
    assert list(pods.jobs.runtime) == [60, 30, 160, 100]
    assert pods.adjusted == {
        rows.NO_CONTAINER_END: 1,
        "never scheduled, so it lives from its creation": 1,
        "no end, so it lives until the file's latest time": 2,
    }


@pytest.mark.parametrize(
    ("ends", "life"),
    [
        ([None, None], 600),
        ([at(20), None], 600),
        ([at(20)], 600),
        ([at(20), "1970-01-01T00:00:00Z"], 600),
        ([at(20), at(500)], 500),
    ],
)
def test_a_lost_container_lived_until_the_pod_last_changed(pods_in, ends, life):
    status = ran(0, phase="Failed") | {
        "initContainerStatuses": ran(0, 3)["containerStatuses"],
        "containerStatuses": [{"state": {"terminated": {"finishedAt": end}}} for end in ends],
        "conditions": [{"type": "Ready", "lastTransitionTime": at(600)}],
    }
    pods = pods_in(pod(status=status, containers=[container(1), container(1, name="log")]))
    assert (list(pods.jobs.runtime), rows.NO_CONTAINER_END in pods.adjusted) == ([life], life == 600)


def test_of_joined_listings_each_pod_counts_once_with_its_later_entry(pods_in, nodes_in):
    earlier, later = pod(status=ran(0, phase="Running")), pod(status=ran(0, 70))
    both = listing(earlier, node(), later, pod(created=80, status=ran(80, 90)), node())
    assert (list(pods_in(both).jobs.runtime), pods_in(both).dropped) == ([70, 10], {"listed twice": 1})
    assert nodes_in(both).dropped == {"listed twice": 1}


def test_a_claim_of_devices_is_not_taken_for_no_request(pods_in):
    pods = pods_in(listing(pod(), pod("train", resourceClaims=[{"name": "gpu"}])))
    assert (list(pods.jobs.job_id), pods.dropped) == (["shop/web"], {rows.CLAIMS: 1})


def test_a_resize_is_counted(pods_in):
    pods = pods_in(listing(*(pod(cpu, status=reported(cpu), containers=[container(2)]) for cpu in "24")))
    assert (list(pods.jobs.cpu_milli), pods.adjusted[rows.RESIZED]) == ([2000, 4000], 1)


def test_a_list_of_either_kind_an_array_and_one_object_are_read_alike(pods_in):
    bare = {name: part for name, part in pod().items() if name not in ("kind", "apiVersion")}
    forms = [listing(pod()), {"kind": "PodList", "apiVersion": "v1", "items": [bare]}, [pod()], pod()]
    assert len({pods_in(form).digest for form in forms}) == 1


def test_manifests_have_no_times(pods_in):
    pods = pods_in(listing(pod("b", None), pod("a", None)))
    assert not pods.has_times
    assert list(pods.jobs.job_id) == ["shop/b", "shop/a"]


def test_pods_that_no_scheduler_places_are_dropped(pods_in):
    contradictory = {"nodeSelector": {PRODUCT: "a"}, "affinity": affinity([(PRODUCT, "In", ["b"])])}
    pods = pods_in(
        listing(
            pod("agent", metadata={"ownerReferences": [{"kind": "DaemonSet"}]}),
            pod("etcd", metadata={"annotations": {"kubernetes.io/config.mirror": "1f"}}),
            pod("torn", containers=[container(gpus=1)], **contradictory),
            pod("web", metadata={"ownerReferences": [{"kind": "ReplicaSet"}]}),
            {"apiVersion": "v1", "kind": "Service", "spec": {"priority": "of another type"}},
        )
    )
    assert list(pods.jobs.job_id) == ["shop/web"]
    assert pods.dropped == {
        "of a DaemonSet, so its node is given": 1,
        "static, so its node is given": 1,
        "selectors that no GPU model meets": 1,
        "of the kind 'Service'": 1,
    }


def test_nodes_that_take_no_work_are_dropped_and_tainted_gpu_nodes_stay(nodes_in):
    nodes = nodes_in(
        listing(
            node("gpu", {PRODUCT: "t4"}, {"nvidia.com/gpu": "2"}, taints=taint("nvidia.com/gpu")),
            node("shy", taints=taint("node-role.kubernetes.io/control-plane", "PreferNoSchedule")),
            node("head", taints=taint("node-role.kubernetes.io/control-plane")),
            node("lost", taints=taint("node.kubernetes.io/unreachable", "NoExecute")),
            node("drained", unschedulable=True),
            node("new") | {"status": {}},
        )
    )
    assert nodes.nodes.to_numpy().tolist() == [
        ["gpu", 7910, 30720, 2, "T4", 110, "nvidia.com/gpu=2"],
        ["shy", 7910, 30720, 0, "", 110, ""],
    ]
    assert nodes.dropped == {
        "of the control plane": 1,
        "not ready": 1,
        "cordoned": 1,
        "no CPU to allocate": 1,
    }
    assert nodes.adjusted == {"tainted, but open to every pod": 1}


def test_one_file_may_hold_both(pods_in, nodes_in):
    both = listing(node(), pod(), pod("db"))
    assert (len(pods_in(both).jobs), len(nodes_in(both).nodes)) == (2, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (listing(), "an empty list. Add -A"),
        (listing(node()), "a list of nodes, not of pods"),
        (listing({"kind": "Deployment"}), "no pod or node, but objects of the kind 'Deployment'"),
        (
            listing(pod(metadata={"ownerReferences": [{"kind": "DaemonSet"}]})),
            "no usable pod: 1 .of a DaemonSet",
        ),
        (listing(pod(), pod("db", containers=[container("two")])), r"item 2 \('db'\): its cpu 'two' is not"),
        (listing(pod(containers="all")), r"item 1 \('web'\), field spec.containers: expected array"),
        (listing(pod(metadata={"creationTimestamp": "today"})), "field metadata.creationTimestamp"),
        (listing(pod(), {"spec": {}}), "item 2 has no kind"),
        (listing(pod(), 7), "item 2: expected object"),
        (json.dumps(listing(pod()))[:-9], "cut off"),
        (json.dumps(pod()) * 2, "goes on after its first JSON object"),
        ("apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Pod\n", "-o json"),
        ("NAMESPACE   NAME   READY   STATUS    RESTARTS   AGE\nshop  web  1/1  Running  0  2d\n", "-o json"),
        ("NAME   STATUS   ROLES    AGE   VERSION\na   Ready   <none>   2d   v1.33.0\n", "-o json"),
        ("Name:             web\nNamespace:        shop\n", "-o json"),
    ],
)
def test_a_fault_is_named(pods_in, content, message):
    with pytest.raises(SchedlabError, match=message):
        pods_in(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (listing(pod()), "a list of pods, not of nodes"),
        (listing(node(), node(unschedulable=True)), "item 2 .*a name of its own"),
        (listing(node(allocatable={"memory": "lots"})), r"item 1 \('a'\): its memory 'lots'"),
        (listing(node("a"), node("b"), node("c")), "limit of 2 nodes"),
    ],
)
def test_a_fault_in_nodes_is_named(nodes_in, monkeypatch, content, message):
    monkeypatch.setattr(rows, "MAX_NODES", 2)
    with pytest.raises(SchedlabError, match=message):
        nodes_in(content)
