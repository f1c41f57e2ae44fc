"""The batch world's options."""

from typing import Annotated, Literal, Self

from msgspec.structs import replace

from schedlab.envs.extension.options import Extensible
from schedlab.envs.guard import MOST_HOURS
from schedlab.settings import SUITE, Values, about, is_suite
from schedlab.traces.batch.options import (
    LOADS_IN_WORDS,
    ClusterFile,
    Gpus,
    Infer,
    Machine,
    Partition,
    Processors,
    Scenario,
    machine_for,
)
from schedlab.traces.options import Columns, Estimates, require_log

_LOAD = f"stretch arrivals to this load (default: a log's own, {LOADS_IN_WORDS})"
_PREDICTOR = (
    "what run times policies expect: the users' estimates (the default), the mean of a user's last two, or "
    "an online model's; a run keeps the one that it was trained with"
)
_BACKFILL = "on nodes, how jobs backfill; under slurm a policy is a priority, and can't stop (default: easy)"

OF_NODES = "cluster", "gpus", "backfill", "infer"

Predictor = Literal["estimate", "last2", "okcm"]


class BatchOptions(Extensible):
    trace: Annotated[str | None, about("a log of rigid jobs; without one, a generated workload")] = None
    scenario: Annotated[Scenario, about("the generator, without a log (default: bursty)")] | None = None
    processors: Processors | None = None
    machine: Machine | None = None
    cluster: ClusterFile = None
    gpus: Gpus | None = None
    backfill: Annotated[Literal["easy", "conservative", "slurm"], about(_BACKFILL)] | None = None
    infer: Infer | None = None
    load: Annotated[float, about(_LOAD, ge=0.01, le=100)] | None = None
    objective: Annotated[Literal["slowdown", "wait", "utilisation"], about("what to optimise")] = "slowdown"
    guard_hours: Annotated[
        float,
        about(
            "a job that has waited this long heads the queue, whatever the policy; 0 is off",
            ge=0,
            le=MOST_HOURS,
        ),
    ] = 72.0
    predictor: Annotated[Predictor, about(_PREDICTOR)] | None = None
    window: Annotated[int, about("jobs in an episode, up to a third of its split", ge=2)] = 1024
    columns: Columns = None
    partition: Partition = None
    estimates: Estimates | None = None

    def __post_init__(self) -> None:
        require_log(self.trace, columns=self.columns, partition=self.partition)
        self.scenario = None if self.trace else self.scenario or "bursty"
        of_nodes = {name: getattr(self, name) for name in OF_NODES}
        self.machine = machine_for(self.machine, **of_nodes)

    def settled(self) -> Self:
        from schedlab.traces.batch.entries import has_nodes  # It imports pandas, which help can't wait for.

        is_on_nodes = not self.machine and self.trace and has_nodes(self.trace, self.columns)
        return replace(self, machine=self.machine or ("nodes" if is_on_nodes else "pool"))

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        tables = [stored, *(stored[SUITE].values() if is_suite(SUITE, stored.get(SUITE)) else ())]
        if not any(each.keys() & {"machine", *OF_NODES} for each in tables if isinstance(each, dict)):
            stored = {"machine": "pool"} | stored
        return stored if stored.keys() & {"trace", SUITE} else {"scenario": "lublin"} | stored
