"""Kubernetes' Pod and Node objects, and what kube-scheduler makes of their resources."""

import math
from collections.abc import Mapping
from datetime import datetime
from fractions import Fraction
from typing import Annotated

import msgspec
from msgspec import field

from schedlab.errors import SchedlabError
from schedlab.traces.pods import extended
from schedlab.traces.pods.amounts import LIMITS, Quantity, model_choice, model_name, parse_quantity
from schedlab.traces.pods.model import MAX_PODS_ON_NODE, MILLI, Machine, Request

GPU_RESOURCE = extended.GPU_RESOURCES[0]
# The first that a node has gives its model.
MODEL_LABELS = (
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
)
# What a pod takes whose selectors contradict each other. No label can have this value.
NO_MODEL = "(NONE)"
_MIB = 2**20

Instant = Annotated[datetime, msgspec.Meta(tz=True)]
Amounts = dict[str, Quantity]


class _Object(msgspec.Struct, rename="camel", gc=False):
    """Only the fields that we read. Go writes `null` for some that are unset."""


class Owner(_Object):
    kind: str = ""


class Metadata(_Object):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[Owner] = []
    creation_timestamp: Instant | None = None


class Resources(_Object):
    requests: Amounts = {}
    limits: Amounts = {}


class Container(_Object):
    name: str = ""
    resources: Resources = field(default_factory=Resources)
    restart_policy: str = ""


class Requirement(_Object):
    key: str = ""
    operator: str = ""
    values: list[str] = []


class Term(_Object):
    match_expressions: list[Requirement] = []


class NodeSelector(_Object):
    node_selector_terms: list[Term] | None = None


class NodeAffinity(_Object):
    required: NodeSelector = field(
        default_factory=NodeSelector, name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(_Object):
    node_affinity: NodeAffinity = field(default_factory=NodeAffinity)


class PodSpec(_Object):
    containers: list[Container] | None = None
    init_containers: list[Container] = []
    resources: Resources = field(default_factory=Resources)
    resource_claims: list[_Object] = []
    overhead: Amounts = {}
    node_selector: dict[str, str] = {}
    affinity: Affinity = field(default_factory=Affinity)
    node_name: str = ""
    priority: int = 0


class Termination(_Object):
    finished_at: Instant | None = None


class ContainerState(_Object):
    terminated: Termination = field(default_factory=Termination)


class ContainerStatus(_Object):
    name: str = ""
    state: ContainerState = field(default_factory=ContainerState)
    resources: Resources | None = None
    allocated_resources: Amounts = {}


class Condition(_Object):
    type: str = ""
    reason: str = ""
    last_transition_time: Instant | None = None


class PodStatus(_Object):
    phase: str = ""
    start_time: Instant | None = None
    conditions: list[Condition] = []
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []


class Pod(_Object):
    metadata: Metadata = field(default_factory=Metadata)
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)


class Taint(_Object):
    key: str = ""
    effect: str = ""


class NodeSpec(_Object):
    unschedulable: bool = False
    taints: list[Taint] = []


class NodeStatus(_Object):
    allocatable: Amounts = {}


class Node(_Object):
    metadata: Metadata = field(default_factory=Metadata)
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


def pod_request(pod: Pod) -> Request:
    """What kube-scheduler reserves for it. A fault's message names the resource, but not the pod."""
    spec = pod.spec
    every = [spec.resources, *(each.resources for each in (*spec.init_containers, *(spec.containers or ())))]
    names = {name for each in every for name in (*each.requests, *each.limits)} | spec.overhead.keys()
    amounts = {name: _effective(pod, name) for name in ("cpu", "memory", *extended.among(names))}
    cpu_milli, memory_mib, gpus, others = _in_our_units(amounts)
    if abs(spec.priority) > LIMITS["priority"] + (spec.priority < 0):
        raise SchedlabError("its priority is past the 32 bits that Kubernetes allows.")
    models = _models(spec) if gpus else ""
    return Request(cpu_milli, memory_mib, gpus, MILLI if gpus else 0, models, spec.priority, others)


def machine(node: Node) -> Machine:
    """What it can allocate. A fault's message names the resource, but not the node."""
    allocatable, labels = node.status.allocatable, node.metadata.labels
    amounts = {name: _amount(allocatable, name) for name in ("cpu", "memory", *extended.among(allocatable))}
    cpu_milli, memory_mib, gpus, others = _in_our_units(amounts)
    model = next((labels[label] for label in MODEL_LABELS if labels.get(label)), "") if gpus else ""
    max_pods = math.floor(_amount(allocatable, "pods")) if "pods" in allocatable else MAX_PODS_ON_NODE
    return Machine(cpu_milli, memory_mib, gpus, model_name(model), min(max_pods, LIMITS["max_pods"]), others)


def _effective(pod: Pod, resource: str) -> Fraction | int:
    """Init containers run one at a time, each beside the sidecars that started before it.

    This is `PodRequests` of Kubernetes' `component-helpers/resource`, as of 1.34.
    """
    spec = pod.spec
    sidecars: Fraction | int = 0
    starting: Fraction | int = 0
    for container in spec.init_containers:
        if container.restart_policy == "Always":
            sidecars += _held(container, pod.status, resource)
        else:
            starting = max(starting, sidecars + _asked(container.resources, resource))
    running = sidecars + sum(_held(container, pod.status, resource) for container in spec.containers or ())
    needed = max(starting, running)
    # A limit on the whole pod stands in only where no container asks for the resource.
    if resource in ("cpu", "memory") and (resource in spec.resources.requests or not needed):
        needed = _asked(spec.resources, resource)
    elif resource.startswith("hugepages-"):
        needed = _asked(spec.resources, resource) or needed
    return needed + _amount(spec.overhead, resource)


def _held(container: Container, status: PodStatus, resource: str) -> Fraction | int:
    """While it is resized, the larger of its two sizes. A size that the kubelet has refused doesn't count."""
    asked = _asked(container.resources, resource)
    reports = (*status.container_statuses, *status.init_container_statuses)
    report = next((each for each in reports if each.name == container.name), None)
    if report is None or report.resources is None:
        return asked
    has = max(_amount(report.resources.requests, resource), _amount(report.allocated_resources, resource))
    is_refused = any(
        (each.type, each.reason) == ("PodResizePending", "Infeasible") for each in status.conditions
    )
    return has if is_refused else max(asked, has)


def _asked(resources: Resources, resource: str) -> Fraction | int:
    return _amount(resources.requests if resource in resources.requests else resources.limits, resource)


def _amount(amounts: Amounts, resource: str) -> Fraction | int:
    try:
        return parse_quantity(amounts[resource]) if resource in amounts else 0
    except SchedlabError as error:
        raise SchedlabError(f"its {resource} {error}") from None


def _in_our_units(amounts: Mapping[str, Fraction | int]) -> tuple[int, float, int, str]:
    """Parts of a millicore or of a byte are rounded up, as Kubernetes does."""
    cpu_milli, memory = math.ceil(amounts["cpu"] * MILLI), math.ceil(amounts["memory"])
    gpus = sum(amounts.get(resource, 0) for resource in extended.GPU_RESOURCES)
    if cpu_milli > LIMITS["cpu_milli"]:
        raise SchedlabError(f"its cpu is past the limit of {LIMITS['cpu_milli'] // MILLI:,} cores.")
    if memory > LIMITS["memory_mib"] * _MIB:
        raise SchedlabError(f"its memory is past the limit of {LIMITS['memory_mib']:,} MiB.")
    if gpus > LIMITS["gpus"]:
        raise SchedlabError(f"its GPUs are past the limit of {LIMITS['gpus']}.")
    if gpus % 1:
        raise SchedlabError(f"its {float(gpus):g} GPUs are no whole number, as Kubernetes requires.")
    others = extended.written({name: amounts[name] for name in extended.among(amounts)})
    return cpu_milli, memory / _MIB, int(gpus), others


def _models(spec: PodSpec) -> str:
    """A node must match the selector and any one term. Labels spell a model differently, so one counts."""
    terms = spec.affinity.node_affinity.required.node_selector_terms or [Term()]
    for label in MODEL_LABELS:
        selected = [[spec.node_selector[label]]] if label in spec.node_selector else []
        by_term = [selected + _listed_under(label, term) for term in terms]
        if all(by_term):
            taken = (set.intersection(*(set(map(model_name, each)) for each in lists)) for lists in by_term)
            return model_choice(set.union(*taken)) or NO_MODEL
    return ""


def _listed_under(label: str, term: Term) -> list[list[str]]:
    return [each.values for each in term.match_expressions if each.key == label and each.operator == "In"]
