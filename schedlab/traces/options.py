"""The options of `schedlab trace`."""

from typing import Annotated, Literal

from schedlab.errors import SchedlabError
from schedlab.settings import Settings, about

MAX_PROCESSORS = 10**9
GENERATED_DAGS = 308
# Below this load, a scheduler seldom has a choice to make.
LIGHT_LOAD = 0.5

Processors = Annotated[
    int, about("the machine's size, where the log gives none or another", ge=1, le=MAX_PROCESSORS)
]
Columns = Annotated[
    str | None,
    about("a table's own columns and their units, as in submit=Queued,runtime=Took:min,processors=Cores"),
]
Partition = Annotated[
    str | None, about("read only the jobs of these partitions or clusters, parted by commas")
]
Estimates = Annotated[
    Literal["exact"], about("take true run times for estimates, as some papers do; every policy is an oracle")
]
Out = Annotated[str | None, about("the CSV file to write; by default under runs/")]
Seed = Annotated[int, about("the generator's seed", ge=0)]
Speeds = Annotated[str | None, about("the models' speeds, as DL2, Gavel or Pollux measured them")]


def require_log(trace: str | None, columns: str | None, partition: str | None) -> None:
    if trace is None and (columns or partition):
        raise SchedlabError(
            f"--{'columns' if columns else 'partition'} is about a log. Give it with --trace."
        )


class LogOptions(Settings):
    processors: Processors | None = None
    columns: Columns = None
    partition: Partition = None


class InspectOptions(LogOptions):
    pass


class ConvertOptions(LogOptions):
    out: Out = None


class GenerateOptions(Settings):
    jobs: Annotated[int, about("how many jobs", ge=2, le=10**7)] = 10_000
    processors: Annotated[int, about("the machine's size", ge=1, le=MAX_PROCESSORS)] = 128
    load: Annotated[float, about("work offered, over what the machine can do", ge=0.01, le=100)] = 0.8
    seed: Seed = 0
    out: Out = None


class DagInspectOptions(Settings):
    executors: Annotated[int, about("the cluster's size, for a dag trace's load", ge=1, le=10**6)] = 50


class PlainConvertOptions(Settings):
    """For the formats that need nothing else to be read."""

    out: Out = None


class DagGenerateOptions(Settings):
    jobs: Annotated[int, about("how many jobs", ge=1, le=10_000)] = GENERATED_DAGS
    seed: Seed = 0
    out: Out = None


class GpuInspectOptions(Settings):
    speeds: Speeds = None
    gpus: Annotated[int, about("the cluster's size, for a gpu trace's load", ge=1, le=10**6)] | None = None


class GpuConvertOptions(Settings):
    speeds: Speeds = None
    out: Out = None


class GpuGenerateOptions(Settings):
    scenario: Annotated[Literal["dl2", "philly", "mixed"], about("the gpu world's workload")] = "dl2"
    jobs: Annotated[int, about("how many jobs", ge=1, le=10**6)] = 10_000
    speeds: Speeds = None
    seed: Seed = 0
    out: Out = None


class EdgeInspectOptions(Settings):
    cores: Annotated[int, about("the cluster's size, for an edge trace's load", ge=1, le=10**6)] | None = None


class EdgeGenerateOptions(Settings):
    pattern: Annotated[
        Literal["cpu", "memory", "doubled", "raw"], about("how the edge world's requests arrive")
    ] = "cpu"
    jobs: Annotated[int, about("how many jobs", ge=1, le=10**6)] = 10_000
    cores: Annotated[float, about("how many cores the requests keep busy, on average", ge=1, le=10**5)] = 50
    seed: Seed = 0
    out: Out = None


class PodsInspectOptions(Settings):
    nodes: Annotated[str | None, about("a list of nodes, for the load of a list of pods")] = None


class PodsGenerateOptions(Settings):
    jobs: Annotated[int, about("how many jobs", ge=1, le=10**6)] = 10_000
    seed: Seed = 0
    out: Out = None
