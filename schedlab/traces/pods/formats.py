"""Reading a list of pods or of nodes in any format."""

from pathlib import Path
from typing import cast

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces.batch import swf
from schedlab.traces.dag import formats as dag_formats
from schedlab.traces.edge import recognition as edge
from schedlab.traces.gpu import recognition as gpu
from schedlab.traces.io.text import HEAD_CHARACTERS, read_text
from schedlab.traces.pods import headers, kubectl, plain_csv, recognition
from schedlab.traces.pods.model import NodeList, PodList


def read_pods(path: PathLike) -> PodList:
    """The content, not the name, tells the format."""
    return cast(PodList, _read(Path(path), "pods", insist=True))


def read_nodes(path: PathLike) -> NodeList:
    """The content, not the name, tells the format."""
    return cast(NodeList, _read(Path(path), "nodes", insist=True))


def read_either(path: PathLike) -> PodList | NodeList:
    """Pods, where the file could be taken for both."""
    return _read(Path(path), "pods", insist=False)


def _read(path: Path, wanted: str, *, insist: bool) -> PodList | NodeList:
    text, source = read_text(path), str(path)
    head = text[:HEAD_CHARACTERS]
    items = None
    # YAML may quote an object's JSON in an annotation.
    if kubectl.is_other_output(head):
        raise SchedlabError(
            f"{path} is Kubernetes' YAML or one of kubectl's tables. Run `kubectl get` with `-o json`."
        )
    if kubectl.recognises(head):
        items = kubectl.items_of(text, source)
        kind = kubectl.kind_of(items, wanted, source)
    elif recognition.is_table(head):
        kind = headers.kind_of(head) or wanted
    else:
        raise _refusal(path, head, wanted)
    if insist and kind != wanted:
        raise SchedlabError(f"{path} is a list of {kind}, not of {wanted}. Are the two files swapped?")
    if kind == "pods":
        return kubectl.parse_pods(items, source) if items else plain_csv.parse_pods(text, source)
    return kubectl.parse_nodes(items, source) if items else plain_csv.parse_nodes(text, source)


def _refusal(path: Path, head: str, wanted: str) -> SchedlabError:
    worlds = {
        "dag": dag_formats.recognises(path),
        "gpu": gpu.recognises(head),
        "edge": edge.recognises(head),
        "batch": edge.is_rigid(head) or swf.recognises(head),
    }
    world = next((world for world, takes_it in worlds.items() if takes_it), None)
    whose = f"\nIt looks like a trace for the {world} world." if world else ""
    return SchedlabError(f"{path} is not a list of {wanted}: expected {recognition.expected(wanted)}.{whose}")
