"""The options of `schedlab trace` for graphs of stages."""

from typing import Annotated

from schedlab.settings import about
from schedlab.traces.options import Converting, Generating, Inspecting

GENERATED_DAGS = 308


class InspectOptions(Inspecting):
    executors: Annotated[int, about("the cluster's size, for a dag trace's load", ge=1, le=10**6)] = 50


class GenerateOptions(Generating):
    jobs: Annotated[int, about("how many jobs", ge=1, le=10_000)] = GENERATED_DAGS


ConvertOptions = Converting
