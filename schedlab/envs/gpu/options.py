"""The gpu world's options."""

from typing import Annotated, Literal

from schedlab.envs.guard import about_guard
from schedlab.settings import Settings, about
from schedlab.traces.gpu.options import Speeds
from schedlab.traces.options import Columns, require_log

MAX_GPUS = 100_000
GUARD_HOURS = 336.0
USUAL_JOBS = {"dl2": 200, "philly": 8192, "mixed": 300, "shared": 300}


class GpuOptions(Settings):
    trace: Annotated[
        str | None, about("Philly, Helios, Acme, PAI, Tiresias, Gavel, Pollux or CSV; else a generator")
    ] = None
    speeds: Speeds = None
    scenario: Annotated[
        Literal["dl2", "philly", "mixed", "shared"] | None,
        about("a preset cluster and generator (default: dl2, or the one that suits the trace)"),
    ] = None
    cluster: Annotated[str | None, about("a TOML file that describes a cluster of your own")] = None
    gpus: Annotated[int, about("resize the cluster to this many GPUs", ge=1, le=MAX_GPUS)] | None = None
    train_gpus: (
        Annotated[
            int, about("train on a scale model of this size (rigid jobs: 24 of each type)", ge=1, le=MAX_GPUS)
        ]
        | None
    ) = None
    jobs: (
        Annotated[int, about("jobs in an episode (default: 200, 8,192 or 300, by scenario)", ge=1, le=10**6)]
        | None
    ) = None
    guard_hours: Annotated[float, about_guard()] = GUARD_HOURS
    columns: Columns = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns)
