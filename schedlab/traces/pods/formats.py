"""Reading a list of pods or of nodes in any format."""

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.pods.model import NodeList, PodList


def read_pods(path: PathLike, columns: str | None = None) -> PodList:
    if isinstance(listed := read_either(path, columns), NodeList):
        raise SchedlabError(f"{path} is a list of nodes, not of pods. Are the two files swapped?")
    return listed


def read_nodes(path: PathLike, columns: str | None = None) -> NodeList:
    if isinstance(listed := read_either(path, columns, "nodes"), PodList):
        raise SchedlabError(f"{path} is a list of pods, not of nodes. Are the two files swapped?")
    return listed


def read_either(path: PathLike, columns: str | None = None, preferred: str = "pods") -> PodList | NodeList:
    """The `preferred` kind, where the file could be taken for both."""
    listed: PodList | NodeList = registry.read(path, "pods", columns, preferred)
    return listed
