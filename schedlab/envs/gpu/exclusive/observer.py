"""The gpu world's observer: what does each job hold after a round?"""

from collections.abc import Hashable, Iterable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta

from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.cluster import Cluster, observed_cluster, observed_guard
from schedlab.envs.gpu.exclusive.grants import change_of, list_grants
from schedlab.envs.gpu.exclusive.guard import guard
from schedlab.envs.gpu.exclusive.jobs import arrive, catch_up, finish, time_run, work_left
from schedlab.envs.gpu.exclusive.rules import UNKNOWN_RUN_S, close_round, contest, open_round
from schedlab.envs.gpu.exclusive.state import YIELD_TURN, State, Tables, allocate
from schedlab.envs.gpu.exclusive.tables import make_tables
from schedlab.envs.gpu.exclusive.world import ExclusiveWorld
from schedlab.envs.gpu.options import MAX_GPUS
from schedlab.envs.gpu.state import NEVER, NOBODY
from schedlab.envs.gpu.workload import fit_to, make_entries
from schedlab.envs.guard import guard_ticks
from schedlab.envs.kinds import STOP
from schedlab.envs.observing.decision import Trained
from schedlab.envs.observing.mirror import Choose, Mirror, with_rows
from schedlab.envs.observing.records import (
    Amount,
    Clock,
    Positive,
    checked,
    known,
    read,
    read_by_id,
    refuse_repeat,
)
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces.gpu import model as logged
from schedlab.traces.gpu.model import NO_MODEL
from schedlab.traces.gpu.speeds import BUILT_IN

Sizes = Annotated[list[Amount], Meta(min_length=1, max_length=logged.MOST_TASKS)]
# By the type of GPU: a speed for each number of workers from 1, or such a list for each number of servers.
Speeds = dict[str, Annotated[list[Amount | Sizes], Meta(min_length=1, max_length=logged.MOST_TASKS)]]
Need = Annotated[int, Meta(ge=0, le=1024)]


class Model(msgspec.Struct):
    id: str
    speeds: Annotated[Speeds, Meta(min_length=1)]
    """By type of GPU, the work a second with 1, 2, ... workers. With servers, a list for each number."""
    spread_speeds: Speeds = {}
    """The same, on several nodes."""
    worker_gpus: Need = 1
    worker_cpus: Need = 0
    server_cpus: Need = 0


class Models:
    """The host's speeds of models, and the built-in ones, as the profiles that the rules read."""

    def __init__(self, records: Iterable[object], cluster: Cluster) -> None:
        given = read_by_id(Model, records, may_be_empty=True)
        self._own, self._cluster = {name: _as_logged(each) for name, each in given.items()}, cluster

    def tables(self, job_id: Hashable, name: str, workers: int, elastic: bool) -> tuple[Tables, np.ndarray]:
        """The world's tables and configuration for this one job."""
        models = self._own
        if name != logged.NO_MODEL and name not in models:
            if name not in BUILT_IN:
                raise unknown_name("model", name, [*models, *BUILT_IN])
            models = {name: BUILT_IN[name](name)}
        job = pd.DataFrame([("", 0, "", name, workers, elastic, 1, 1)], columns=logged.COLUMNS)
        try:
            log, profiles = fit_to(logged.GpuLog(job, models, ""), self._cluster, "")
        except SchedlabError:
            raise SchedlabError(
                f"job {job_id!r} is too large for the cluster, or has no speed on it."
            ) from None
        return make_tables(make_entries(log.jobs, profiles), profiles, self._cluster, guard_hours=0)


def _as_logged(model: Model) -> logged.Model:
    if stray := model.spread_speeds.keys() - model.speeds.keys():
        raise SchedlabError(f"model {model.id!r} has spread_speeds for {min(stray)!r}, but no speeds.")
    grids = {}
    for name, packed in model.speeds.items():
        try:
            grid = np.array([packed, model.spread_speeds[name]] if name in model.spread_speeds else [packed])
        except ValueError:
            raise SchedlabError(f"model {model.id!r}: the lists of {name!r} differ in length.") from None
        has_servers = grid.ndim == 3
        grid = grid if has_servers else grid[:, None]
        grids[name.lower()] = np.pad(grid.astype(float), [(0, 0), (int(has_servers), 0), (1, 0)])
    return logged.Model(grids, model.worker_gpus, model.worker_cpus, model.server_cpus)


class Job(msgspec.Struct):
    id: Hashable
    workers: Annotated[int, Meta(ge=0, le=MAX_GPUS)] = 0
    """An elastic job may leave out what it asks for."""
    elastic: bool = False
    model: str = NO_MODEL
    """Yours or a built-in one. Without one, a worker is a GPU and work is seconds."""
    work: Positive | None = None
    """Leave it out if the scheduler doesn't know it."""
    tenant: Hashable = None

    def __post_init__(self) -> None:
        if not (self.model if self.elastic else self.workers):
            needed = "an elastic job needs a 'model'" if self.elastic else "a rigid job needs 'workers'"
            raise SchedlabError(f"job {self.id!r}: {needed}.")


class Allocation(NamedTuple):
    job: Hashable
    type: str
    workers: int
    servers: int


class Observer:
    """You must carry out each round's allocations.

    ```python
    observer = policy.observer(
        nodes=[{"type": "a100", "gpus": 8, "count": 2}, {"type": "t4", "gpus": 4}],
        models=[{"id": "net", "speeds": {"a100": [10, 19, 27, 34], "t4": [3, 5.8, 8.4, 11]}}],
    )
    observer.submitted({"id": 1, "workers": 8, "tenant": "vision"})
    observer.submitted({"id": 2, "model": "net", "elastic": True, "work": 50_000})
    for allocation in observer.round(0, policy.choose):
        print(allocation)
    ```

    The observer doesn't see your placement, and assumes the world's. An option is the `Allocation` that a job
    would be left with. In a `yield` decision, that job is the one that loses. The feature `loss` is always 0.
    """

    def __init__(
        self,
        metadata: Trained,
        nodes: Iterable[object],
        models: Iterable[object] = (),
        restart_seconds: float = 30,
        spread_speed: float = 1,
        guard_hours: float | None = None,
    ) -> None:
        """`nodes` are as in a cluster file. The guard is by default the run's."""
        keys = {"restart_seconds": restart_seconds, "spread_speed": spread_speed}
        cluster, self._types = observed_cluster(nodes, **keys)
        self._models = Models(models, cluster)
        tables, config = self._models.tables(None, NO_MODEL, 1, False)
        config["placement_matters"] = True  # It may for a model that is yet to come.
        config["guard"] = guard_ticks(observed_guard(metadata, guard_hours), 1000)
        self._mirror = Mirror(rules_of(ExclusiveWorld), allocate(tables, config, 1, 1, 1))
        self._clock = Clock(1000)
        self._profiles, self._shapes = {(NO_MODEL, 1, False): (0, 1)}, len(tables.shapes)
        self._tenants: dict[Hashable, int] = {}
        self._indices: dict[Hashable, int] = {}
        self._jobs: dict[int, Job] = {}
        self._seen = 0
        state = self._mirror.state
        state.stocks["free"][: len(self._types) + 1] = [*tables.types["gpus"], cluster.cpus]
        state.node_free[: len(tables.node_sizes)], state.gpu_owners[:] = tables.node_sizes, NOBODY
        state.cluster.free_gpus, state.cluster.next_end = cluster.gpus, NEVER

    def submitted(self, job: object) -> None:
        """It waits from the next round on."""
        job = read(Job, job)
        refuse_repeat(self._indices, job.id, "job")
        (profile, asked), tenant = self._profile(job), self._tenant(job.tenant)
        mirror, index = self._mirror, int(self._mirror.state.cluster.arrived)
        mirror.make_room(index + 1, "jobs", "eligible", "holding", "touched")
        mirror.make_room((len(self._jobs) + 1) * max(len(self._types), 4) + 1, "legal")
        entered = mirror.state.jobs[index]
        entered.profile, entered.tenant, entered.start, entered.end = profile, tenant, NOBODY, NEVER
        entered.entry, entered.asked, entered.known = NOBODY, asked, job.work is not None
        entered.left = entered.work = 1000 * (job.work or 0)
        arrive(mirror.state)
        self._indices[job.id], self._jobs[index] = index, job

    def progressed(self, job_id: Hashable, work_left: float, now: float) -> None:
        """Corrects the observer, which otherwise expects each job to have its model's speed."""
        job = self._mirror.state.jobs[known(self._indices, job_id, "job")]
        left, time = checked(work_left, Amount, "work_left"), self._clock.advance(now)
        left = 1000 * left + job.speed * max(time - job.resumed, 0)
        job.work = max(job.work, left) if job.known else job.work - job.left + left
        job.known, job.left = True, left
        catch_up(self._mirror.state, job)

    def finished(self, job_id: Hashable, now: float) -> None:
        """Only a job that runs can finish."""
        state, index = self._mirror.state, known(self._indices, job_id, "job")
        if not state.jobs[index].held_workers:
            raise SchedlabError(f"job {job_id!r} can't have finished: the last round gave it nothing.")
        state.cluster.now = self._clock.advance(now)
        # A run of no length would make its tenant's geometric mean 0 for good.
        state.jobs[index].ran += time_run(state, state.jobs[index]) == 0
        finish(state, index)
        del self._indices[job_id], self._jobs[index]

    def round(self, now: float, choose: Choose, *, expects_jobs: bool = False) -> list[Allocation]:
        """All that jobs hold from now on. A job that isn't listed waits."""
        mirror, state = self._mirror, self._mirror.state
        state.cluster.now = self._clock.advance(now)
        # A job waits from the first round that knows of it.
        new = state.jobs[self._seen : state.cluster.arrived]
        new["submit"] = new["changed"] = state.cluster.now
        self._seen = int(state.cluster.arrived)
        mirror.run(_open)
        try:
            while mirror.run(list_grants, bool(expects_jobs or state.cluster.holding > 0)):
                if (candidate := mirror.ask(choose, self._option)) == STOP:
                    break
                while mirror.run(contest, candidate):
                    candidate = mirror.ask(choose, self._option)
        finally:
            mirror.run(close_round)
        holding = state.holding[: state.cluster.holding].tolist()
        sizes = state.jobs[["type", "workers", "servers"]][holding].tolist()
        return [self._allocation(index, *size) for index, size in zip(holding, sizes, strict=True)]

    def _option(self, candidate: int) -> Allocation:
        """What the job would be left with."""
        change = change_of(self._mirror.state, candidate)
        loses = self._mirror.state.turn.kind == YIELD_TURN
        size = (change.old_workers, change.old_servers) if loses else (change.workers, change.servers)
        return self._allocation(change.job, change.old_type if loses else change.type, *size)

    def _allocation(self, index: int, gpu_type: int, workers: int, servers: int) -> Allocation:
        job = self._jobs[index]
        gang = 1 if job.elastic else job.workers  # To the world, a gang is one worker.
        return Allocation(job.id, self._types[gpu_type], workers * gang, servers)

    def _profile(self, job: Job) -> tuple[int, int]:
        """Its index, and the workers that such a job asks for."""
        key = job.model, job.workers, job.elastic
        if key not in self._profiles:
            own, _ = self._models.tables(job.id, *key)
            tables, index = self._mirror.state.tables, len(self._profiles)
            own.profiles["first"] = self._shapes
            profiles = with_rows(tables.profiles, index, own.profiles)
            shapes = with_rows(tables.shapes, self._shapes, own.shapes)
            self._mirror.replace(tables=tables._replace(profiles=profiles, shapes=shapes))
            self._profiles[key] = index, int(own.entries["asked"][0])
            self._shapes += len(own.shapes)
        return self._profiles[key]

    def _tenant(self, name: Hashable) -> int:
        if name not in self._tenants:
            index = self._tenants[name] = len(self._tenants)
            self._mirror.make_room(index + 1, "tenants")
            tenant = self._mirror.state.tenants[index]
            tenant.typical = tenant.last = UNKNOWN_RUN_S
        return self._tenants[name]


@rule
def _open(state: State) -> None:
    """Only the host ends a job. One that runs for longer than expected has no work left."""
    for index in state.holding[: state.cluster.holding]:
        job = state.jobs[index]
        overrun = max(-work_left(state, job), 0.0)
        job.left, job.work = job.left + overrun, job.work + overrun
        job.end = NEVER
    open_round(state)
    guard(state)
