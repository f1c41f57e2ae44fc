"""The batch world's options."""

from typing import Annotated, Literal

from schedlab.settings import Settings, about
from schedlab.traces.batch.options import Partition, Processors
from schedlab.traces.options import Columns, Estimates, require_log

GENERATED_LOAD = 0.8

Predictor = Literal["estimate", "last2", "okcm"]


class BatchOptions(Settings):
    trace: Annotated[str | None, about("a log of rigid jobs; without one, a generated workload")] = None
    processors: Processors | None = None
    load: (
        Annotated[
            float,
            about(f"stretch arrivals to this load (default: {GENERATED_LOAD}, or a log's)", ge=0.01, le=100),
        ]
        | None
    ) = None
    objective: Annotated[Literal["slowdown", "wait", "utilisation"], about("what to optimise")] = "slowdown"
    guard_hours: Annotated[
        float,
        about("a job that has waited this long heads the queue, whatever the policy; 0 is off", ge=0, le=1e6),
    ] = 72.0
    predictor: (
        Annotated[Predictor, about("what run times policies expect; by default, the users' estimates")] | None
    ) = None
    window: Annotated[int, about("jobs in an episode", ge=2)] = 1024
    columns: Columns = None
    partition: Partition = None
    estimates: Estimates | None = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns, partition=self.partition)
