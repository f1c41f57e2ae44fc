"""The federation world's observer: to which cluster does a job go?"""

from collections.abc import Hashable, Iterable
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule
from schedlab.envs.federation import cluster as described
from schedlab.envs.federation.flat_state import clusters_with, flat_inputs, paper_state
from schedlab.envs.federation.forecast import forecast_waits
from schedlab.envs.federation.rules import reset
from schedlab.envs.federation.scheduler import at_speed, enqueue, fits, schedule
from schedlab.envs.federation.state import TABLE, State, allocate
from schedlab.envs.federation.workload import cluster_table
from schedlab.envs.federation.world import FederationWorld
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Mirror
from schedlab.envs.observing.records import AtLeastOne, Clock, Count, known, read, read_by_id, refuse_repeat
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError
from schedlab.traces.federation import MB_PER_GB

# In place of the time for which a job has run.
WAITS = -1


class Cluster(described.Cluster, kw_only=True):
    id: Hashable
    scheduler: Literal["easy", "fcfs"] = "easy"


class Job(msgspec.Struct):
    id: Hashable
    cpus: AtLeastOne
    estimate: Annotated[float, Meta(gt=0, le=1e10)]
    """At a speed of 1."""
    memory_gb: Annotated[float, Meta(ge=0, le=described.MAX_MEMORY_GB)] = 0
    gpus: Count = 0


class _Sent(msgspec.Struct):
    cluster: int
    estimate: int
    need: Table
    start: int | None = None


class Observer:
    """Ask for a `decision` on each job as it arrives.

    ```python
    observer = policy.observer(clusters=[{"id": "old", "cpus": 512}, {"id": "new", "cpus": 128}])
    job = {"id": 1, "cpus": 16, "estimate": 3600}
    decision = observer.decision(job, now=0)
    print("sent to", cluster := decision.options[policy.choose(decision)])
    observer.sent(job, cluster)
    observer.started(1, now=0)
    ```

    Forecasts play each cluster's `scheduler`, whatever yours does. A job past its estimate is taken to end in
    a second. Checkpoints of `rlsk` work too, on their own number of clusters.
    """

    def __init__(self, metadata: Trained, clusters: Iterable[object]) -> None:
        """Leave out a resource that no job asks for, as the world does."""
        by_id = read_by_id(Cluster, clusters)
        self._ids, self._indices = list(by_id), {key: index for index, key in enumerate(by_id)}
        unstated = [key for key, each in by_id.items() if each.memory_gb is None]
        if 0 < len(unstated) < len(by_id):
            raise SchedlabError(f"cluster {unstated[0]!r} has no memory_gb. Give it for all, or for none.")
        federation = described.Federation(list(by_id.values()))
        self._specs = cluster_table(federation, federation.capacities, guard_hours=0)
        self._mirror = Mirror(rules_of(FederationWorld), allocate(np.zeros(1, TABLE), self._specs, 1, 1))
        self._has_memory = not unstated
        self._free = federation.capacities
        self._jobs: dict[Hashable, _Sent] = {}
        self._clock, self._latest = Clock(1), -1
        self._rlsk_inputs = list(metadata.features["state"]["context"]) if metadata.architecture else []
        if self._rlsk_inputs and self._rlsk_inputs != list(flat_inputs(len(by_id))):
            size = clusters_with(len(self._rlsk_inputs))
            raise SchedlabError(f"this rlsk agent was trained on {size}, and fits no other number.")

    def decision(self, job: object, now: float) -> Decision | None:
        """The options are the ids of the clusters that are large enough. `None` if there is none."""
        job, time = read(Job, job), self._clock.advance(now)
        # The job comes first, then those that run, then those that wait.
        jobs = [self._sized(job, 0), *sorted(self._jobs.values(), key=lambda each: each.start is None)]
        table = np.array([(0, 0, each.estimate, each.need) for each in jobs], TABLE)
        places = np.array(
            [(each.cluster, WAITS if each.start is None else time - each.start) for each in jobs]
        )
        batch = allocate(table, self._specs, 1, len(table))
        mirror = self._mirror
        mirror.replace(**batch._asdict())
        mirror.run(_fill, places)
        mirror.state.broker.latest = self._latest
        if mirror.state.turn.choices == 0:
            return None
        decision = mirror.decision(self._ids.__getitem__)
        if self._rlsk_inputs:
            state = dict(zip(self._rlsk_inputs, paper_state(batch)[0].tolist(), strict=True))
            return decision._replace(context=state)
        return decision

    def sent(self, job: object, cluster: Hashable) -> None:
        """It has joined the end of that cluster's queue."""
        job = read(Job, job)
        refuse_repeat(self._jobs, job.id, "job")
        sent = self._sized(job, known(self._indices, cluster, "cluster"))
        if not fits(sent.need, self._specs["capacity"][sent.cluster]):
            raise SchedlabError(f"job {job.id!r} is too large for cluster {cluster!r}.")
        self._jobs[job.id], self._latest = sent, sent.cluster

    def started(self, job_id: Hashable, now: float) -> None:
        job = known(self._jobs, job_id, "job")
        if job.start is not None:
            raise SchedlabError(f"job {job_id!r} has already started.")
        if not fits(job.need, self._free[job.cluster]):
            raise SchedlabError(
                f"cluster {self._ids[job.cluster]!r} has no room to start job {job_id!r}. "
                "Has a job ended without `finished`?"
            )
        job.start = self._clock.advance(now)
        self._free[job.cluster] -= job.need

    def finished(self, job_id: Hashable) -> None:
        """It has ended, or has left its queue."""
        job = known(self._jobs, job_id, "job")
        del self._jobs[job_id]
        if job.start is not None:
            self._free[job.cluster] += job.need

    def _sized(self, job: Job, cluster: int) -> _Sent:
        memory_mb = round(job.memory_gb * MB_PER_GB) if self._has_memory else 0
        return _Sent(cluster, max(1, round(job.estimate)), np.array([job.cpus, memory_mb, job.gpus]))


@rule
def _fill(state: State, places: Table) -> None:
    """The time is 0. A job that has outlived its estimate is taken to end in a second."""
    state.turn.length = 1
    reset(state)
    for job in range(1, len(places)):
        cluster, ran = places[job, 0], places[job, 1]
        limit = at_speed(state.table[job].estimate, state.specs[cluster])
        enqueue(state, cluster, job, state.table[job].need, max(limit - max(ran, 0), 1))
        if ran != WAITS:
            schedule(state, cluster, 0)
    # Forecasts assume that each cluster's scheduler has started all that it can.
    for cluster in range(len(state.specs)):
        schedule(state, cluster, state.specs[cluster].backfills)
    forecast_waits(state)
