"""What `kubectl get pods -o json` and `kubectl get nodes -o json` print.

The output of `kubectl get pods,nodes -A -o json` serves as both lists. A cluster forgets deleted pods, so one
listing shows mostly long-lived ones. You can join the `items` of several, and a pod then counts once.

A pod asks for what kube-scheduler reserves for it, with its init containers, sidecars and overhead. It
arrives at its `creationTimestamp`, and lives from its `startTime` until its last container ends. It takes the
models of GPU that its `nodeSelector` or required node affinity names, by the same label as its nodes have.
Tolerations, other selectors and pod affinity aren't read. A pod with `resourceClaims` is dropped, since no
list says how many devices it gets.

A node has its `status.allocatable`. It is left out if it is cordoned, not ready or of the control plane. Any
other tainted node stays, and takes every pod.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows, unusable
from schedlab.traces.io.decoding import NotJson, decode
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import Source, read_text, require_few
from schedlab.traces.pods.amounts import MAX_PODS
from schedlab.traces.pods.kubernetes import NO_MODEL, ContainerStatus, Node, Pod, machine, pod_request
from schedlab.traces.pods.model import NodeList, PodList
from schedlab.traces.pods.rows import CLAIMS, NO_CONTAINER_END, RESIZED, clean_nodes, clean_pods

POD_FORMAT, NODE_FORMAT = "kubectl-pods", "kubectl-nodes"
ABOUT = "what `kubectl get -o json` prints"
KINDS = {"pods": "Pod", "nodes": "Node"}
# Other taints, such as those of GPU nodes, only reserve a node for some of the pods.
BARRING_TAINTS = {
    "node-role.kubernetes.io/control-plane": "of the control plane",
    "node-role.kubernetes.io/master": "of the control plane",
    "node.kubernetes.io/not-ready": "not ready",
    "node.kubernetes.io/unreachable": "not ready",
}
_ENDED = ("Succeeded", "Failed")
_WHAT = "what kubectl prints"

_Row = dict[str, object]


class Item(NamedTuple):
    kind: str
    json: str
    place: str


class _Name(msgspec.Struct):
    name: str = ""


class _Envelope(msgspec.Struct):
    """An object, or a list of them."""

    kind: str = ""
    metadata: _Name = msgspec.field(default_factory=_Name)
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


def sniff(head: str) -> bool:
    """kubectl sorts its keys, so that a list's `kind` comes after its items."""
    is_listed = re.search(r'"items"\s*:|"kind"\s*:\s*"(Pod|Node)"', head)
    return bool(is_listed and re.search(r'"apiVersion"\s*:\s*"v1"', head)) or _is_other_output(head)


def parse(source: Source, preferred: str) -> PodList | NodeList:
    # YAML may quote an object's JSON in an annotation.
    if _is_other_output(source.head):
        raise SchedlabError(
            f"{source.name} is Kubernetes' YAML or one of kubectl's tables. Run `kubectl get` with `-o json`."
        )
    items = _items_of(read_text(source.path), source.name)
    found = {item.kind for item in items}
    # `kubectl get pods,nodes` prints both, and then each is in its own list.
    kind = next((kind for kind in (KINDS[preferred], *KINDS.values()) if kind in found), None)
    if kind is None:
        raise SchedlabError(
            f"{source.name} holds no pod or node, but objects of the kind {min(found)[:40]!r}. "
            f"Give what `kubectl get {preferred} -o json` prints."
        )
    dropped = Counter(f"of the kind {item.kind[:40]!r}" for item in items if item.kind not in KINDS.values())
    read = _pods if kind == "Pod" else _nodes
    return read([item for item in items if item.kind == kind], dropped, source.name)


def _is_other_output(head: str) -> bool:
    """Its YAML, its tables, or what `kubectl describe` prints."""
    table = r"(NAMESPACE\s+)?NAME\s+(READY\s+STATUS|STATUS\s+ROLES)\s"
    return re.search(rf"^(apiVersion: |{table}|Name: +\S+\n(Namespace|Roles): )", head, re.M) is not None


def _items_of(text: str, source: str) -> list[Item]:
    document = _document(text, source)
    if isinstance(document, list):
        document = _Envelope(items=document)
    if document.items is msgspec.UNSET:
        return [Item(document.kind, text, source)]
    if not document.items:
        raise SchedlabError(f"{source} is an empty list. Add -A to `kubectl get pods` for every namespace.")
    require_few(len(document.items), MAX_PODS, "pods", source)
    # In the API's own lists, the items don't repeat their kind.
    kind = document.kind.removesuffix("List")
    return [_item(raw, kind, f"{source}, item {number}") for number, raw in enumerate(document.items, 1)]


def _pods(items: list[Item], dropped: Counter[str], source: str) -> PodList:
    """Where listings were joined, a pod's last entry counts, as the one that knows most of its life."""
    by_identity: dict[object, _Row] = {}
    for item in items:
        pod = decode(item.json, Pod, item.place, _WHAT)
        about = pod.metadata
        identity = (about.namespace, about.name or item.place, about.uid, about.creation_timestamp)
        dropped[REPEATED] += identity in by_identity
        with _naming(item):
            by_identity[identity] = _row(pod)
    rows, pinned = list[_Row](), []
    for row in by_identity.values():
        if reason := row.pop("why_not"):
            dropped[str(reason)] += 1
            pinned += [row] if row["node"] else []
        else:
            rows.append(row | {"job_id": row["job_id"] or str(len(rows) + 1)})
    if not rows:
        raise unusable(source, dropped, "pod")
    table = pd.DataFrame(rows)
    if table.created.isna().all():  # Manifests that no cluster has seen.
        table = table.drop(columns="created")
    changes = {change: table[change] for change in (RESIZED, NO_CONTAINER_END)}
    return clean_pods(Rows(table, POD_FORMAT, dropped, changes=changes), pd.DataFrame(pinned), source)


def _nodes(items: list[Item], dropped: Counter[str], source: str) -> NodeList:
    rows, by_name = [], dict[str, Node]()
    for item in items:
        node = decode(item.json, Node, item.place, _WHAT)
        name = node.metadata.name
        if by_name.get(name) == node and name:
            dropped[REPEATED] += 1
            continue
        if not name or name in by_name:
            raise SchedlabError(f"{item.place}: each node needs a name of its own.")
        by_name[name] = node
        taints = [taint.key for taint in node.spec.taints if taint.effect in ("NoSchedule", "NoExecute")]
        barred = [BARRING_TAINTS[key] for key in taints if key in BARRING_TAINTS]
        if node.spec.unschedulable or barred:
            dropped["cordoned" if node.spec.unschedulable else barred[0]] += 1
            continue
        with _naming(item):
            rows.append({"name": name, "is_tainted": bool(taints)} | machine(node)._asdict())
    if not rows:
        raise unusable(source, dropped, "node")
    table = pd.DataFrame(rows)
    changes = {"tainted, but open to every pod": table.is_tainted}
    return clean_nodes(Rows(table, NODE_FORMAT, dropped, changes=changes), source)


def _document(text: str, source: str) -> _Envelope | list[msgspec.Raw]:
    """jq leaves a bare array of the items that it selects."""
    kind: Any = _Envelope | list[msgspec.Raw]
    try:
        document: _Envelope | list[msgspec.Raw] = decode(text, kind, source, _WHAT)
    except NotJson as error:
        if "trailing characters" not in str(error):
            raise
        raise SchedlabError(
            f"{source} goes on after its first JSON object. Give one list, as kubectl prints without --watch."
        ) from None
    return document


def _item(raw: msgspec.Raw, kind: str, place: str) -> Item:
    json = bytes(raw).decode()
    envelope = decode(json, _Envelope, place, _WHAT)
    name = envelope.metadata.name
    item = Item(envelope.kind or kind, json, f"{place} ({name[:80]!r})" if name else place)
    if not item.kind:
        raise SchedlabError(f"{item.place} has no kind. Give the objects whole, as kubectl prints them.")
    return item


@contextmanager
def _naming(item: Item) -> Iterator[None]:
    try:
        yield
    except SchedlabError as error:
        raise SchedlabError(f"{item.place}: {error}") from None


def _row(pod: Pod) -> _Row:
    request, why_given, status = pod_request(pod), _why_node_is_given(pod), pod.status
    is_reported = any(
        each.resources for each in (*status.container_statuses, *status.init_container_statuses)
    )
    unmet = "selectors that no GPU model meets" if request.models == NO_MODEL else None
    return {
        "job_id": "/".join(filter(None, (pod.metadata.namespace, pod.metadata.name))),
        **request._asdict(),
        **_times(pod),
        RESIZED: is_reported and request != pod_request(Pod(spec=pod.spec)),
        "why_not": why_given or unmet or (CLAIMS if pod.spec.resource_claims else None),
        "node": pod.spec.node_name if why_given and status.phase not in _ENDED else "",
    }


def _why_node_is_given(pod: Pod) -> str | None:
    owners = {owner.kind for owner in pod.metadata.owner_references}
    if "DaemonSet" in owners:
        return "of a DaemonSet, so its node is given"
    if "Node" in owners or "kubernetes.io/config.mirror" in pod.metadata.annotations:
        return "static, so its node is given"
    return None


def _times(pod: Pod) -> dict[str, float]:
    """The kubelet often loses the containers of an evicted pod. Those that ended before say nothing then."""
    status = pod.status
    begun = (pod.metadata.creation_timestamp, status.start_time)
    ends = [_end(each) for each in status.container_statuses]
    is_recorded = len(ends) >= len(pod.spec.containers or ()) and bool(ends) and all(ends)
    ends += map(_end, status.init_container_statuses)
    changed = [condition.last_transition_time for condition in status.conditions]
    has_ended = status.phase in _ENDED
    return {
        "created": _latest(begun[0]),
        "started": _latest(begun[1]),
        "ended": _latest(*begun, *ends, *(() if is_recorded else changed)) if has_ended else math.nan,
        "seen": _latest(*ends, *changed),
        NO_CONTAINER_END: has_ended and not is_recorded,
    }


def _end(container: ContainerStatus) -> datetime | None:
    """A runtime that doesn't know it may give 1970, or Go's year 1."""
    moment = container.state.terminated.finished_at
    return moment if moment and moment.year > 1970 else None


def _latest(*moments: datetime | None) -> float:
    return max((moment.timestamp() for moment in moments if moment), default=math.nan)
