"""The federation world's options."""

from typing import Annotated

from schedlab.envs.extension.options import Extensible
from schedlab.envs.guard import MOST_HOURS
from schedlab.errors import SchedlabError
from schedlab.settings import about
from schedlab.traces.batch.options import Partition, Processors
from schedlab.traces.options import Columns, Estimates, require_log

GENERATED_LOAD = 0.8


class FederationOptions(Extensible):
    trace: Annotated[str | None, about("a log of rigid jobs; without one, a generated workload")] = None
    cluster: Annotated[str | None, about("a TOML file that describes your clusters")] = None
    processors: Processors | None = None
    load: (
        Annotated[
            float,
            about(f"stretch arrivals to this load (default: {GENERATED_LOAD}, or a log's)", ge=0.01, le=100),
        ]
        | None
    ) = None
    guard_hours: Annotated[
        float,
        about(
            "a cluster where a job has waited this long gets no more for now; 0 is off", ge=0, le=MOST_HOURS
        ),
    ] = 72.0
    window: Annotated[int, about("jobs in an episode, up to a third of its split", ge=2)] = 2048
    columns: Columns = None
    partition: Partition = None
    estimates: Estimates | None = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns, partition=self.partition)
        if self.cluster and self.processors:
            raise SchedlabError("--processors resizes the preset clusters. Leave it out with --cluster.")
