"""The gpu world's options."""

from typing import Annotated, Literal

from schedlab.envs.extension.options import Extensible
from schedlab.envs.guard import about_guard
from schedlab.settings import SUITE, Values, about
from schedlab.traces.gpu.options import Speeds
from schedlab.traces.options import Columns, require_log

MAX_GPUS = 100_000
GUARD_HOURS = 336.0
USUAL_JOBS = {"elastic": 200, "finetune": 200, "dl2": 200, "philly": 8192, "mixed": 300, "shared": 300}


class GpuOptions(Extensible):
    trace: Annotated[
        str | None, about("Philly, Helios, Acme, PAI, Tiresias, Gavel, Pollux or CSV; else a generator")
    ] = None
    speeds: Speeds = None
    scenario: Annotated[
        Literal["elastic", "dl2", "philly", "mixed", "finetune", "shared"] | None,
        about("a preset cluster and generator (default: elastic, or the one that suits the trace)"),
    ] = None
    cluster: Annotated[str | None, about("a TOML file that describes a cluster of your own")] = None
    gpus: (
        Annotated[int, about("resize the cluster; its types keep their shares", ge=1, le=MAX_GPUS)] | None
    ) = None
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
    eval_stop: Annotated[
        int, about("stop a fine-tuning job after so many falls of its score in a row; 0 is off", ge=0, le=19)
    ] = 0
    columns: Columns = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns)
        if not (self.scenario or self.trace):  # DL2's speeds are for models that only its own scenario has.
            self.scenario = "dl2" if self.speeds else "elastic"

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        return stored if any(map(stored.get, ("scenario", "trace", SUITE))) else stored | {"scenario": "dl2"}
