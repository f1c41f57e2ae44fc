"""The options of `schedlab trace` for logs of rigid jobs."""

from typing import Annotated, Literal

from schedlab.settings import about
from schedlab.traces.options import Generating, Inspecting, Out

MAX_PROCESSORS = 10**9
USUAL_LOADS = {"bursty": 0.6, "lublin": 0.8}
LOADS_IN_WORDS = ", ".join(f"{load} in {name}" for name, load in USUAL_LOADS.items())
_LOAD = f"work offered, over what the machine can do (default: {LOADS_IN_WORDS})"

Scenario = Literal["bursty", "lublin"]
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
    scenario: Annotated[Scenario, about("the model; bursty is more like real logs")] = "lublin"
    load: Annotated[float, about(_LOAD, ge=0.01, le=100)] | None = None
