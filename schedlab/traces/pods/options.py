"""The options of `schedlab trace` for pods and nodes."""

from typing import Annotated

from schedlab.settings import about
from schedlab.traces.options import Converting, Generating, Inspecting


class InspectOptions(Inspecting):
    nodes: Annotated[str | None, about("a list of nodes, for the load of a list of pods")] = None


ConvertOptions = Converting
GenerateOptions = Generating
