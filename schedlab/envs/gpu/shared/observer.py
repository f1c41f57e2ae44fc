"""The observer of shared GPUs: which GPUs does each job have after a round?"""

from collections.abc import Hashable, Iterable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.cluster import observed_cluster, observed_guard
from schedlab.envs.gpu.shared.guard import note_time
from schedlab.envs.gpu.shared.rules import admit, close_round, list_steps, take, vacate
from schedlab.envs.gpu.shared.sharing import FULL_MEMORY, done_by, speed_of
from schedlab.envs.gpu.shared.state import JOB, MAX_WORKERS, STEP_BITS, State, Tables, allocate
from schedlab.envs.gpu.shared.tables import GUESS_S, USUAL_JOBS_PER_GPU, make_config, make_devices
from schedlab.envs.gpu.shared.world import SharedWorld
from schedlab.envs.gpu.state import NOBODY
from schedlab.envs.kinds import STOP
from schedlab.envs.observing.decision import Trained
from schedlab.envs.observing.mirror import Choose, Mirror
from schedlab.envs.observing.records import Amount, Clock, Positive, checked, known, read, refuse_repeat
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError

Share = Annotated[float, Meta(gt=0, le=1)]
STEPS = ("grow", "shrink", "lift")


class Job(msgspec.Struct):
    id: Hashable
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)]
    intensity: Share
    """A worker's share of a GPU, as is `memory`."""
    memory: Share
    work: Positive | None = None
    """Its seconds alone, at the size asked for, on the fastest type."""
    estimate: Positive | None = None
    """The same, as expected. Each stands in for the other, and without both it is 1,200 s."""
    deadline: Amount = 0
    """Seconds from its arrival."""
    half_life: Share = 0.175
    """That of its learning curve."""


class Step(NamedTuple):
    job: Hashable
    step: str


class Allocation(NamedTuple):
    job: Hashable
    gpus: list[int]


class Observer:
    """You must carry out each round's allocations. GPUs are numbered from 0, in the order of `nodes`.

    ```python
    observer = policy.observer(nodes=[{"gpus": 4, "count": 2}])
    observer.submitted({"id": 1, "workers": 2, "intensity": 0.6, "memory": 0.3, "estimate": 3600}, now=0)
    observer.submitted({"id": 2, "workers": 1, "intensity": 0.9, "memory": 0.5, "deadline": 7200}, now=0)
    for allocation in observer.round(0, policy.choose):
        print(allocation)
    ```

    An option is a `Step`, whose `step` is `grow`, `shrink` or `lift`, or in a `device` decision a GPU's
    number.
    """

    def __init__(
        self,
        metadata: Trained,
        nodes: Iterable[object],
        restart_seconds: float = 30,
        spread_speed: float = 1,
        jobs_per_gpu: int = USUAL_JOBS_PER_GPU,
        migration: bool = True,
        guard_hours: float | None = None,
    ) -> None:
        """`nodes` are as in a cluster file. The guard is by default the run's."""
        keys = {"restart_seconds": restart_seconds, "spread_speed": spread_speed}
        cluster, _ = observed_cluster(nodes, jobs_per_gpu=jobs_per_gpu, migration=migration, **keys)
        # The host numbers its GPUs in the order of its nodes, and the world by type.
        types = [each.type for each in cluster.nodes for _ in range(each.count * each.gpus)]
        self._gpus: list[int] = np.argsort(list(map(cluster.types.index, types)), stable=True).tolist()
        tables = Tables(np.zeros(1, JOB), make_devices(cluster))
        config = make_config(cluster, observed_guard(metadata, guard_hours))
        self._mirror = Mirror(rules_of(SharedWorld), allocate(tables, config, 1, 1, 1))
        self._mirror.state.devices[:], self._clock = tables.devices, Clock(1000)
        self._ids: dict[int, Hashable] = {}
        self._numbers: dict[Hashable, int] = {}

    def submitted(self, job: object, now: float) -> None:
        job = read(Job, job)
        refuse_repeat(self._numbers, job.id, "job")
        if job.workers > len(self._gpus):
            raise SchedlabError(f"job {job.id!r} asks for more workers than the cluster has GPUs.")
        self._advance(now)
        mirror, number = self._mirror, int(self._mirror.state.cluster.arrived)
        mirror.make_room(number + 1, "jobs", "active")
        mirror.make_room(len(STEPS) * (len(self._ids) + 1) + 1, "legal")
        new, work = mirror.state.jobs[number], job.work or job.estimate
        new.submit, new.start, new.asked = mirror.state.cluster.now, NOBODY, job.workers
        new.intensity, new.memory = job.intensity, round(FULL_MEMORY * job.memory)
        new.deadline, new.half_life = new.submit + round(1000 * job.deadline), job.half_life
        if work:
            new.work, new.error = 1000 * work, (job.estimate or work) / work
        else:
            new.work, new.guess = np.inf, 1000 * GUESS_S
        mirror.state.turn.length = number + 1
        admit(mirror.state)
        self._ids[number], self._numbers[job.id] = job.id, number

    def progressed(self, job_id: Hashable, work_done: float, now: float) -> None:
        """Corrects the observer, which otherwise expects jobs to slow each other as they do in the world."""
        job = self._mirror.state.jobs[known(self._numbers, job_id, "job")]
        done = 1000 * checked(work_done, Amount, "work_done")
        self._advance(now)
        job.done = min(done, job.work)

    def finished(self, job_id: Hashable, now: float) -> None:
        """Only a job that runs can finish."""
        state, number = self._mirror.state, known(self._numbers, job_id, "job")
        if not state.jobs[number].workers:
            raise SchedlabError(f"job {job_id!r} can't have finished: the last round gave it nothing.")
        self._advance(now)
        vacate(state, number)
        del self._ids[number], self._numbers[job_id]
        state.active[: len(self._ids)], state.cluster.active = list(self._ids), len(self._ids)

    def round(self, now: float, choose: Choose, *, expects_jobs: bool = False) -> list[Allocation]:
        """All that jobs hold from now on. A job that isn't listed waits."""
        self._advance(now)
        mirror, state = self._mirror, self._mirror.state
        state.turn.length = state.cluster.arrived + bool(expects_jobs)
        state.cluster.rounds += 1
        try:
            while mirror.run(list_steps) and (step := mirror.ask(choose, self._step)) != STOP:
                if take(state, step):
                    take(state, mirror.ask(choose, self._gpus.__getitem__))
        finally:
            mirror.run(close_round)
        jobs = ((job_id, state.jobs[number]) for number, job_id in self._ids.items())
        return [
            Allocation(job_id, [self._gpus[index] for index in job.devices[: job.workers]])
            for job_id, job in jobs
            if job.workers
        ]

    def _step(self, candidate: int) -> Step:
        number, step = divmod(candidate, 1 << STEP_BITS)
        return Step(self._ids[number], STEPS[step])

    def _advance(self, now: float) -> None:
        self._mirror.run(_work_until, self._clock.advance(now))


@rule
def _work_until(state: State, later: int) -> None:
    """Only the host ends a job. One that runs for longer than expected has no work left."""
    for number in state.active[: state.cluster.active]:
        job = state.jobs[number]
        job.speed = speed_of(state, job)
        job.done = min(done_by(job, state.cluster.now, later), job.work)
        note_time(state, job, state.cluster.now, later)
    state.cluster.now = later
