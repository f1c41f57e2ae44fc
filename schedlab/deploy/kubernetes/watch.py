"""Finding the API server, and keeping the view in step with it: list, then watch."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from operator import attrgetter
from pathlib import Path
from typing import Generic, Self, TypeVar

import msgspec
from kubernetes import client, config
from kubernetes.client import ApiException, CoreV1Api
from kubernetes.watch.watch import iter_resp_lines
from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError

from schedlab.deploy.kubernetes.view import ClusterView, Placement
from schedlab.errors import SchedlabError
from schedlab.traces.pods.kubernetes import Node, Pod, machine, pod_request
from schedlab.traces.pods.model import Machine

PAGE = 500
CONNECT_S = 10
# The server ends a watch after WATCH_S, and it is resumed. So a longer silence is a dead connection.
WATCH_S, SILENCE_S = 60, 75
FIRST_PAUSE_S, LAST_PAUSE_S = 0.25, 8.0
NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"
FAILURES = (ApiException, HTTPError, OSError, msgspec.DecodeError)

log = logging.getLogger(__name__)
Item = TypeVar("Item", Node, Pod)
Fact = TypeVar("Fact")


def connect(kubeconfig: str | None) -> client.CoreV1Api:
    """By the named file, else the user's own, else the pod's service account."""
    configuration = client.Configuration()
    configuration.retries = False  # An informer retries by itself, and says that it is behind meanwhile.
    files = _kubeconfig_files(kubeconfig)
    if files is None and not os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise SchedlabError(
            "no cluster is configured. Give --kubeconfig, set KUBECONFIG, or run it in a pod."
        )
    try:
        if files is None:
            config.load_incluster_config(configuration)
        else:
            config.load_kube_config(files, client_configuration=configuration, persist_config=False)
        return client.CoreV1Api(client.ApiClient(configuration))
    except Exception as error:  # The loader doesn't check a file's shape, so a bad one may raise anything.
        reason = " ".join(str(error).split()).rstrip(".")
        source = f"{files} as a kubeconfig" if files else "the pod's service account"
        raise SchedlabError(f"can't use {source}: {reason}.") from None


def _kubeconfig_files(named: str | None) -> str | None:
    files = named if named is not None else os.environ.get("KUBECONFIG") or None
    if files is None:
        usual = Path("~/.kube/config").expanduser()
        return str(usual) if usual.is_file() else None
    # One that was named and is missing must not lead to another cluster.
    if not any(Path(file).expanduser().is_file() for file in files.split(os.pathsep)):
        raise SchedlabError(f"can't read the kubeconfig {files}: no such file.")
    return files


class _Position(msgspec.Struct, rename={"version": "resourceVersion", "next_page": "continue"}):
    version: str
    next_page: str = ""


class _Page(msgspec.Struct):
    metadata: _Position
    items: list[msgspec.Raw] | None = None


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Status(msgspec.Struct):
    code: int = 0
    message: str = ""


@dataclass(eq=False)
class Informer(Generic[Item, Fact]):
    """Follows one resource in a thread, inside `with`. It reads raw answers: the client's models are slow."""

    api: CoreV1Api
    name: str
    kind: type[Item]
    request: Callable[..., HTTPResponse]
    key: Callable[[Item], str]
    read: Callable[[Item], Fact]
    """What the view holds of it."""
    replace: Callable[[dict[str, Fact]], None]
    update: Callable[[str, Fact | None], None]
    matters: Callable[[Item], bool] = lambda item: True

    def __post_init__(self) -> None:
        self.synced, self.breaks, self._version = False, 0, ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, name=f"follow-{self.name}", daemon=True)

    def __enter__(self) -> Self:
        """The first failure is the user's to mend. Later ones are waited out."""
        try:
            self._sync()
        except FAILURES as error:
            raise SchedlabError(self._explain(error)) from None
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        with suppress(ValueError, RuntimeError, OSError):  # It may be closed already.
            self._watch.shutdown()
        self._thread.join(timeout=1)

    def _follow(self) -> None:
        pause = FIRST_PAUSE_S
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                if self.synced:
                    self._drain_watch()
                    # Not at once, lest a proxy that cuts every watch short gets a flood of them.
                    if not self._stopping.wait(began + FIRST_PAUSE_S - time.monotonic()):
                        self._open_watch()
                else:
                    self._sync()
                    log.info("The %s are in sync again.", self.name)
            except Exception as error:
                self.breaks += self.synced
                self.synced = False
                if not self._stopping.is_set():
                    expected = isinstance(error, FAILURES)
                    log.warning("Out of sync: %s", self._explain(error), exc_info=not expected)
                pause = FIRST_PAUSE_S if time.monotonic() - began > LAST_PAUSE_S else pause
                self._stopping.wait(pause)
                pause = min(2 * pause, LAST_PAUSE_S)

    def _sync(self) -> None:
        facts = ((self.key(item), self._read_or_skip(item)) for item in self._list())
        self.replace({key: fact for key, fact in facts if fact is not None})
        self._open_watch()
        self.synced = True

    def _list(self) -> Iterator[Item]:
        next_page = None
        while next_page != "":
            page = msgspec.json.decode(self._get(limit=PAGE, _continue=next_page).data, type=_Page)
            yield from (msgspec.json.decode(raw, type=self.kind) for raw in page.items or ())
            self._version, next_page = page.metadata.version, page.metadata.next_page

    def _open_watch(self) -> None:
        self._watch = self._get(
            watch=True, resource_version=self._version, allow_watch_bookmarks=True, timeout_seconds=WATCH_S
        )

    def _drain_watch(self) -> None:
        with self._watch:
            for line in filter(None, iter_resp_lines(self._watch)):
                event = msgspec.json.decode(line, type=_Event)
                if event.type == "ERROR":
                    status = msgspec.json.decode(event.object, type=_Status)
                    raise ApiException(status=status.code, reason=status.message)
                item = msgspec.json.decode(event.object, type=self.kind)
                if event.type == "DELETED":
                    self.update(self.key(item), None)
                elif event.type != "BOOKMARK" and self.matters(item):
                    self.update(self.key(item), self._read_or_skip(item))
                self._version = item.metadata.resource_version

    def _get(self, **query: object) -> HTTPResponse:
        return self.request(_preload_content=False, _request_timeout=(CONNECT_S, SILENCE_S), **query)

    def _read_or_skip(self, item: Item) -> Fact | None:
        try:
            return self.read(item) if self.matters(item) else None
        except SchedlabError as error:
            log.warning("Leaving %s out of the %s: %s", item.metadata.name, self.name, error)
            return None

    def _explain(self, error: Exception) -> str:
        server, status = self.api.api_client.configuration.host, getattr(error, "status", None)
        if status == HTTPStatus.UNAUTHORIZED:
            return f"{server} doesn't accept these credentials. Renew them, or give another --kubeconfig."
        if status == HTTPStatus.FORBIDDEN:
            return (
                f"{server} forbids this account to list and watch {self.name}. "
                "Grant it the role in examples/kubernetes/rbac.yaml."
            )
        reason = error.reason if isinstance(error, ApiException) else error.__cause__ or error
        return f"can't follow the {self.name} at {server}: {' '.join(str(reason).split()).rstrip('.')}."


def node_informer(api: CoreV1Api, view: ClusterView) -> Informer[Node, Machine]:
    key = attrgetter("metadata.name")
    return Informer(api, "nodes", Node, api.list_node, key, machine, view.replace_nodes, view.set_node)


def pod_informer(api: CoreV1Api, view: ClusterView) -> Informer[Pod, Placement]:
    """A pod that ends leaves the selection, which reads as a deletion.

    Pending pods are selected too, so that deleting one ends its assumption.
    """
    return Informer(
        api,
        "pods",
        Pod,
        partial(api.list_pod_for_all_namespaces, field_selector=NOT_ENDED),
        attrgetter("metadata.uid"),
        lambda pod: Placement(pod.spec.node_name, pod_request(pod)),
        view.replace_pods,
        view.set_pod,
        matters=lambda pod: bool(pod.spec.node_name),
    )


Informers = tuple[Informer[Node, Machine], Informer[Pod, Placement]]
