from fractions import Fraction

import msgspec
import pytest

from schedlab import SchedlabError
from schedlab.traces.pods.amounts import parse_quantity
from schedlab.traces.pods.kubernetes import NO_MODEL, Node, Pod, machine, pod_request
from schedlab.traces.pods.model import MAX_PODS_ON_NODE, Machine, Request
from tests.traces.pods.objects import PRODUCT, asking, container, node, pod, reported

GKE = "cloud.google.com/gke-accelerator"


def request(**spec):
    return pod_request(msgspec.convert(pod(**spec), Pod))


def sidecar(cpu):
    return container(cpu, restartPolicy="Always")


def affinity(*terms):
    """Each term is a list of (key, operator, values)."""
    fields = ("key", "operator", "values")
    listed = [{"matchExpressions": [dict(zip(fields, each, strict=True)) for each in term]} for term in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("100m", Fraction(1, 10)),
        ("0.1", Fraction(1, 10)),
        (0.1, Fraction(1, 10)),
        (2, 2),
        ("+.5", Fraction(1, 2)),
        ("5.", 5),
        ("250000n", Fraction(1, 4000)),
        ("250u", Fraction(1, 4000)),
        ("3k", 3000),
        ("129M", 129 * 10**6),
        ("129e6", 129 * 10**6),
        ("1E3", 1000),
        ("1E", 10**18),
        ("5e-1", Fraction(1, 2)),
        ("1.5Gi", 3 * 2**29),
        ("1Ei", 2**60),
    ],
)
def test_quantities_are_exact(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize(
    "text",
    ["", "Gi", "1gi", "1K", "1GB", "1 Gi", "1,5", "1e3Ki", "1e999999999", "9" * 5000, "nan", "-1", "\u0663"],
)
def test_anything_else_is_no_quantity(text):
    with pytest.raises(SchedlabError, match=r"is not a quantity|is below 0"):
        parse_quantity(text)


def test_containers_add_up():
    containers = [container("100m", "512Mi", "2"), container("0.2", "1Gi"), {"name": "bare"}]
    assert request(containers=containers, priority=-5) == Request(
        300, 1536, 2, 1000, "", -5, "nvidia.com/gpu=2"
    )


@pytest.mark.parametrize(
    ("spec", "cpu_milli"),
    [
        ({"initContainers": [container(3), container(2)]}, 3000),
        ({"initContainers": [container("100m")]}, 500),
        ({"initContainers": [sidecar(1)]}, 1500),
        ({"initContainers": [sidecar(1), container(2)]}, 3000),
        ({"initContainers": [container(2), sidecar(1)]}, 2000),
        ({"initContainers": [container(2)], "overhead": {"cpu": "250m"}}, 2250),
        ({"resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "250m"}}, 4250),
        ({"resources": {"requests": {"memory": "4Gi"}}}, 500),
        ({"resources": {"limits": {"cpu": "4"}}}, 500),
        ({"resources": {"limits": {"cpu": "4"}}, "containers": [container()]}, 4000),
        ({"containers": [container(2, under="limits")]}, 2000),
        ({"containers": [{"resources": {"requests": {"cpu": "0"}, "limits": {"cpu": "2"}}}]}, 0),
        ({"containers": [container("1n")]}, 1),
        ({"containers": None}, 0),
    ],
)
def test_the_effective_request_is_kube_schedulers(spec, cpu_milli):
    assert request(**spec).cpu_milli == cpu_milli


@pytest.mark.parametrize(
    ("status", "cpu_milli"),
    [
        (reported(1, resize="Infeasible"), 1000),
        (reported(1, 2, resize="Infeasible"), 2000),
        (reported(1, resize="Deferred"), 4000),
        (reported(8, 4), 8000),
        (reported(1, resize="Infeasible") | {"containerStatuses": [{"name": "main"}]}, 4000),
    ],
)
def test_a_resized_container_holds_the_larger_size_unless_that_is_refused(status, cpu_milli):
    assert request(containers=[container(4)], status=status).cpu_milli == cpu_milli


def test_a_sidecar_is_resized_too_but_no_other_init_container():
    status = reported(1, resize="Infeasible", under="initContainerStatuses")
    assert request(containers=[], initContainers=[sidecar(4)], status=status).cpu_milli == 1000
    assert request(containers=[], initContainers=[container(4)], status=status).cpu_milli == 4000


def test_every_other_resource_adds_up_in_the_same_way():
    spec = {
        "containers": asking({"nvidia.com/mig-1g.10gb": "1", "ephemeral-storage": "1k", "a.io/none": "0"})
        * 2,
        "initContainers": [{"resources": {"limits": {"ephemeral-storage": "3k", "hugepages-2Mi": "2Mi"}}}],
        "resources": {"limits": {"hugepages-2Mi": "4Mi"}},
    }
    assert request(**spec).extended == "ephemeral-storage=3000|hugepages-2Mi=4194304|nvidia.com/mig-1g.10gb=2"


def test_amds_gpus_count_too():
    assert request(containers=[{"resources": {"limits": {"amd.com/gpu": 4}}}]).gpus == 4


@pytest.mark.parametrize(
    ("spec", "models"),
    [
        ({"nodeSelector": {PRODUCT: "Tesla-T4", "zone": "b"}}, "TESLA-T4"),
        ({"nodeSelector": {GKE: "nvidia-l4"}}, "NVIDIA-L4"),
        ({"affinity": affinity([(PRODUCT, "In", ["b", "a"])], [(PRODUCT, "In", ["c", "A"])])}, "A|B|C"),
        ({"affinity": affinity([(PRODUCT, "In", ["a", "b"]), (PRODUCT, "In", ["b", "c"])])}, "B"),
        ({"affinity": affinity([(PRODUCT, "In", ["a"])], [("zone", "In", ["b"])])}, ""),
        ({"affinity": affinity([(PRODUCT, "NotIn", ["a"])])}, ""),
        ({"affinity": affinity([(PRODUCT, "In", ["a", "b"])]), "nodeSelector": {PRODUCT: "a"}}, "A"),
        ({"affinity": affinity([(PRODUCT, "In", ["b"])]), "nodeSelector": {PRODUCT: "a"}}, NO_MODEL),
    ],
)
def test_a_pod_names_models_by_selector_or_affinity(spec, models):
    assert request(containers=[container(gpus=1)], **spec).models == models


def test_a_pod_without_gpus_takes_any_model():
    assert request(nodeSelector={PRODUCT: "a"}).models == ""


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"containers": [container(memory="1GB")]}, "its memory '1GB' is not a quantity"),
        ({"containers": [container("-1")]}, "its cpu '-1' is below 0"),
        ({"containers": [container("1e6"), container(1)]}, "limit of 1,000,000 cores"),
        ({"containers": [container(memory="1Ei")]}, "its memory is past the limit"),
        ({"containers": [container(gpus="500m")]}, "0.5 GPUs are no whole number"),
        ({"containers": [container(gpus=257)]}, "limit of 256"),
        ({"priority": 2**31}, "its priority"),
    ],
)
def test_an_impossible_request_is_refused(spec, message):
    with pytest.raises(SchedlabError, match=message):
        request(**spec)


def test_a_node_has_what_it_can_allocate():
    labelled = node(labels={GKE: "nvidia-tesla-t4", PRODUCT: "Tesla-T4"}, allocatable={"nvidia.com/gpu": "4"})
    assert machine(msgspec.convert(labelled, Node)) == Machine(
        7910, 30720, 4, "TESLA-T4", 110, "nvidia.com/gpu=4"
    )
    assert machine(Node()) == Machine(0, 0, 0, "", MAX_PODS_ON_NODE)
