"""The messages between kube-scheduler and an extender. Their keys are capitalised, as Go's fields are."""

from dataclasses import dataclass

import msgspec

from schedlab.errors import SchedlabError
from schedlab.traces.pods.kubernetes import Pod, pod_request
from schedlab.traces.pods.model import Request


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

    def passing(self, names: list[str]) -> FilterResult:
        if self.objects is None:
            return FilterResult(node_names=names)
        return FilterResult(nodes=NodeItems([self.objects[name] for name in names]))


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
