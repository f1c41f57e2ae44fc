"""Reading a list of pods or of nodes in any format."""

from typing import TypeVar

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.pods.model import NodeList, PodList

Listed = TypeVar("Listed", PodList, NodeList)


def read_pods(path: PathLike, columns: str | None = None) -> PodList:
    return _only(PodList, read_either(path, columns), f"{path} is a list of nodes, not of pods")


def read_nodes(path: PathLike, columns: str | None = None) -> NodeList:
    return _only(NodeList, read_either(path, columns, "nodes"), f"{path} is a list of pods, not of nodes")


def read_either(path: PathLike, columns: str | None = None, preferred: str = "pods") -> PodList | NodeList:
    """The `preferred` kind, where the file could be taken for both."""
    listed: PodList | NodeList = registry.read(path, "pods", columns, preferred)
    return listed


def _only(kind: type[Listed], listed: PodList | NodeList, otherwise: str) -> Listed:
    if not isinstance(listed, kind):
        raise SchedlabError(f"{otherwise}. Are the two files swapped?")
    return listed
