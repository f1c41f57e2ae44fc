"""The dag world's options."""

from typing import Annotated, Literal

from schedlab.envs.extension.options import Extensible
from schedlab.envs.guard import about_guard
from schedlab.errors import SchedlabError
from schedlab.settings import Values, about
from schedlab.traces.options import Columns, Estimates, require_log

MAX_EXECUTORS = 10_000
USUAL_JOBS = {"batch": 20, "stream": 200}
USUAL_GAP_S = 25
# A stream's guard lasts as long as this many of its jobs take alone, rounded up to hours.
GUARD_JOBS = 100


class DagOptions(Extensible):
    trace: Annotated[
        str | None, about("TPC-H profiles, workflows, a Spark or Alibaba log, or CSV; else a generator")
    ] = None
    scenario: Annotated[
        Literal["standard", "paper"],
        about("'paper' is Decima's: no query is held out, and idle executors may stay parked"),
    ] = "standard"
    executors: Annotated[int, about("the cluster's size", ge=1, le=MAX_EXECUTORS)] = 50
    arrivals: Annotated[
        Literal["batch", "stream"] | None,
        about("all at once, or over time (default: batch, unless --load or the trace gives times)"),
    ] = None
    jobs: (
        Annotated[int, about("jobs in an episode (default: 20 in a batch, 200 in a stream)", ge=1, le=10**5)]
        | None
    ) = None
    load: (
        Annotated[
            float,
            about("a stream's work over the cluster's (default: the trace's, or 25 s gaps)", ge=0.01, le=100),
        ]
        | None
    ) = None
    move_seconds: Annotated[float, about("how long an executor takes to join a job", ge=0, le=3600)] = 2.0
    durations: Annotated[
        Literal["sampled", "fixed"], about("with 'fixed', every task takes its stage's mean duration")
    ] = "sampled"
    guard_hours: (
        Annotated[float, about_guard(f"in a stream, what {GUARD_JOBS} jobs take alone; in a batch, 0")] | None
    ) = None
    estimates: Estimates | None = None
    columns: Columns = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns)
        if self.load and self.arrivals == "batch":
            raise SchedlabError("a batch arrives at once, so it has no --load. Use --arrivals stream.")
        if self.load:
            self.arrivals = "stream"

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        return {"scenario": "paper"} | stored
