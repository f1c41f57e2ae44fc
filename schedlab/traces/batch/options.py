"""The options of `schedlab trace` for logs of rigid jobs."""

from typing import Annotated

from schedlab.settings import about
from schedlab.traces.options import Generating, Inspecting, Out

MAX_PROCESSORS = 10**9

Processors = Annotated[
    int, about("the machine's size, in place of the one that the log gives", ge=1, le=MAX_PROCESSORS)
]
Partition = Annotated[
    str | None, about("read only the jobs of these partitions or clusters, parted by commas")
]


class InspectOptions(Inspecting):
    processors: Processors | None = None
    partition: Partition = None


class ConvertOptions(InspectOptions):
    out: Out = None


class GenerateOptions(Generating):
    jobs: Annotated[int, about("how many jobs", ge=2, le=10**7)] = 10_000
    processors: Annotated[int, about("the machine's size", ge=1, le=MAX_PROCESSORS)] = 128
    load: Annotated[float, about("work offered, over what the machine can do", ge=0.01, le=100)] = 0.8
