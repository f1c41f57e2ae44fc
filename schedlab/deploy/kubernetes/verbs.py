"""What kube-scheduler asks an extender, and the two answers. Keys are capitalised, as Go's fields are."""

from dataclasses import dataclass

import msgspec

from schedlab.deploy.kubernetes.view import ClusterView, Placement
from schedlab.errors import SchedlabError
from schedlab.traces.pods.kubernetes import Pod, pod_request
from schedlab.traces.pods.model import Request

TOP_SCORE = 10
NO_ROOM = "schedlab sees no room for the pod"
NO_ROOM_YET = "schedlab sees no room yet on the nodes that the scheduler offers"


class NodeItems(msgspec.Struct):
    items: list[msgspec.Raw] | None = None


class _Arguments(msgspec.Struct, rename="pascal"):
    pod: Pod
    nodes: NodeItems | None = None
    node_names: list[str] | None = None


class _Name(msgspec.Struct):
    name: str


class _Named(msgspec.Struct):
    metadata: _Name


class FilterResult(msgspec.Struct, rename="pascal"):
    nodes: NodeItems | None = None
    node_names: list[str] | None = None
    failed_nodes: dict[str, str] = {}
    error: str = ""


class HostPriority(msgspec.Struct, rename="pascal", gc=False):
    host: str
    score: int


@dataclass(frozen=True)
class Question:
    """What both verbs are asked: a pod, and the nodes that have passed the scheduler's own filters."""

    uid: str
    request: Request
    names: list[str]
    objects: dict[str, msgspec.Raw] | None = None
    """Each node as it was sent, where the scheduler isn't `nodeCacheCapable` and wants it back."""


def read_question(body: bytes) -> Question:
    try:
        arguments = msgspec.json.decode(body, type=_Arguments)
        items = (arguments.nodes and arguments.nodes.items) or ()
        objects = {msgspec.json.decode(item, type=_Named).metadata.name: item for item in items}
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SchedlabError(f"not an extender's request: {error}") from None
    metadata = arguments.pod.metadata
    if not (metadata.uid or metadata.name):
        raise SchedlabError("the Pod has neither a uid nor a name.")
    uid = metadata.uid or f"{metadata.namespace}/{metadata.name}"
    try:
        request = pod_request(arguments.pod)
    except SchedlabError as error:
        raise SchedlabError(f"can't read the Pod: {error}") from None
    if arguments.node_names is not None:
        return Question(uid, request, list(dict.fromkeys(arguments.node_names)))
    if arguments.nodes is None:
        raise SchedlabError("the request has neither Nodes nor NodeNames.")
    return Question(uid, request, list(objects), objects)


def filter_nodes(view: ClusterView, question: Question) -> FilterResult:
    """A node that the view doesn't know passes, on the scheduler's word."""
    with view.deciding(question.uid) as ranker:
        fits = zip(question.names, ranker.fitting(question.request, question.names), strict=True)
        failed = {name: NO_ROOM for name, fit in fits if not fit and view.knows(name)}
        passed = [name for name in question.names if name not in failed]
        if len(passed) == 1:  # The scheduler takes it without asking for priorities.
            view.assume(question.uid, Placement(passed[0], question.request))
    result = FilterResult(failed_nodes=failed)
    if question.objects is None:
        result.node_names = passed
    else:
        result.nodes = NodeItems([question.objects[name] for name in passed])
    if failed and not passed:
        # The scheduler has found room, so the view lags. An error is retried in seconds. A plain refusal
        # would park the pod until the cluster next changes, and might preempt others for nothing.
        result.error = NO_ROOM_YET
    return result


def prioritize(view: ClusterView, question: Question) -> list[HostPriority]:
    """Scores are ranks, so that the first node has no equal and the pod can be assumed there."""
    with view.deciding(question.uid) as ranker:
        best = ranker.best(question.request, question.names, TOP_SCORE)
        if best:
            view.assume(question.uid, Placement(best[0], question.request))
    scores = {name: TOP_SCORE - rank for rank, name in enumerate(best)}
    return [HostPriority(name, scores.get(name, 0)) for name in question.names]
