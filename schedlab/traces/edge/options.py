"""The options of `schedlab trace` for requests."""

from typing import Annotated, Literal

from schedlab.settings import about
from schedlab.traces.options import Converting, Generating, Inspecting


class InspectOptions(Inspecting):
    cores: Annotated[int, about("the cluster's size, for an edge trace's load", ge=1, le=10**6)] | None = None


class GenerateOptions(Generating):
    pattern: Annotated[
        Literal["cpu", "memory", "doubled", "raw"], about("how the edge world's requests arrive")
    ] = "cpu"
    cores: Annotated[float, about("how many cores the requests keep busy, on average", ge=1, le=10**5)] = 50


ConvertOptions = Converting
