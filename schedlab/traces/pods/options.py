"""The options of `schedlab trace` for pods and nodes."""

from typing import Annotated

from schedlab.errors import SchedlabError
from schedlab.settings import about, is_count
from schedlab.traces.options import Converting, Generating, Inspecting


class InspectOptions(Inspecting):
    nodes: Annotated[str | None, about("a list of nodes, for the load of a list of pods")] = None

    def __post_init__(self) -> None:
        if is_count(self.nodes):
            raise SchedlabError(f"--nodes takes a file of nodes here, not a count such as {self.nodes}.")


ConvertOptions = Converting
GenerateOptions = Generating
