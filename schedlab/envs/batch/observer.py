"""The batch world's observer: which waiting job is next? It shares the world's accounting, not its rules."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from schedlab import settings
from schedlab.envs.batch import accounting
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.batch.state import NO_PASTS, NOBODY, TABLE, Queueing, allocate
from schedlab.envs.batch.workload import config_of
from schedlab.envs.batch.world import BatchWorld
from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import STOP
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import Choose, Mirror, checked_choice, with_rows
from schedlab.envs.observing.records import (
    AtLeastOne,
    Clock,
    Count,
    Positive,
    checked,
    known,
    read,
    refuse_repeat,
)
from schedlab.envs.world import rules_of
from schedlab.errors import SchedlabError

WAIT, ARRIVE, START, END, CANCEL = range(5)
ENDLESS = 2**40


class Job(msgspec.Struct):
    id: Hashable
    processors: AtLeastOne
    estimate: Positive | None = None
    """Its time limit. Without one, it gets a guess."""
    user: Hashable = ""


class Reservation(NamedTuple):
    time: int
    spare: int
    """The processors that its job will leave free."""


class Ledger:
    """The jobs that a host has told of, as either rule set accounts for them. `work` is like `note`."""

    def __init__(self, mirror: Mirror, work: Callable[..., None]) -> None:
        self._mirror, self._work, self._clock = mirror, work, Clock(1)
        accounting.clear(mirror.state)
        self._ids: list[Hashable] = []
        self._waiting: dict[Hashable, int] = {}
        self._running: dict[Hashable, int] = {}
        self._latest_of_group: dict[Hashable, int] = {}

    def _arrive(self, job: Job, now: float) -> None:
        refuse_repeat(self._waiting, job.id, "waiting job")
        refuse_repeat(self._running, job.id, "running job")
        time, index = self._clock.advance(now), len(self._ids)
        limit = 0 if job.estimate is None else max(1, round(job.estimate))
        groups = (job.user,), (job.user, job.processors, limit)
        earlier = [self._latest_of_group.get(group, NOBODY) for group in groups]
        self._latest_of_group |= dict.fromkeys(groups, index)
        # Until its end is known, a job is taken to run to its limit.
        row = np.array([(time, limit or ENDLESS, limit, job.processors, earlier, 0, 0)], TABLE)
        self._mirror.replace(table=with_rows(self._mirror.state.table, index, row))
        self._mirror.make_room(index + 2, "jobs", "queue", "legal", "holds", "forecasts")
        self._mirror.make_room(2 * index + 2, "groups")
        self._ids.append(job.id)
        self._waiting[job.id] = index
        self._mirror.run(self._work, ARRIVE, time, index)

    def _start(self, job_id: Hashable, now: float) -> None:
        index = known(self._waiting, job_id, "waiting job")
        self._mirror.run(self._work, START, self._clock.advance(now), index)
        self._running[job_id] = self._waiting.pop(job_id)

    def ending(self, job_id: Hashable, now: float) -> None:
        """It ends in this second, but other events come first. So it hasn't outlived a prediction of now."""
        job = self._mirror.state.jobs[known(self._running, job_id, "running job")]
        job.runtime = min(
            max(self._clock.advance(now) - job.start, 1), ENDLESS if job.is_guessed else job.limit
        )

    def finished(self, job_id: Hashable, now: float) -> None:
        self.ending(job_id, now)
        self._mirror.run(self._work, END, self._clock.ticks(now), self._running.pop(job_id))

    def cancelled(self, job_id: Hashable, now: float) -> None:
        """A waiting job leaves the queue."""
        known(self._waiting, job_id, "waiting job")
        self._mirror.run(self._work, CANCEL, self._clock.advance(now), self._waiting.pop(job_id))

    def prediction(self, job_id: Hashable, now: float) -> int:
        """A job's run time by the predictor that the policy was trained with, or else its estimate."""
        index = known(self._running if job_id in self._running else self._waiting, job_id, "job")
        self._move_clock(now)
        return int(self._mirror.state.jobs["estimate"][index])

    def _legal(self, jobs: Iterable[Hashable] | None) -> list[int]:
        ids = self._waiting if jobs is None else dict.fromkeys(jobs)
        if not (legal := [known(self._waiting, each, "waiting job") for each in ids]):
            raise SchedlabError("a decision needs at least one waiting job.")
        return legal

    def _decision(self, legal: list[int], may_stop: bool) -> Decision:
        state, legal = self._mirror.state, [*legal, STOP] if may_stop else legal
        state.legal[: len(legal)], state.turn.choices = legal, len(legal)
        return self._mirror.decision(self._ids.__getitem__)

    def _move_clock(self, now: float) -> None:
        if (time := self._clock.advance(now)) != self._mirror.state.machine["now"]:
            self._mirror.run(self._work, WAIT, time, 0)


class Observer(Ledger):
    """Call `round` after each arrival and each end.

    ```python
    observer = policy.observer(processors=128)
    observer.submitted({"id": 1, "processors": 16, "estimate": 3600, "user": "ann"}, now=0)
    for job_id in observer.round(0, policy.choose, free=128):
        print("Start", job_id)
    ```

    To reserve and backfill by rules of your own, use `decision` and `started` instead: a pick that doesn't
    fit asks for the reservation. The observer keeps every job, at under a kilobyte each.
    """

    def __init__(self, metadata: Trained, processors: int, guard_hours: float | None = None) -> None:
        """The guard is by default the run's."""
        self._processors = checked(processors, AtLeastOne, "processors")
        trained = {
            name: metadata.config[name] for name in ("predictor", "guard_hours") & metadata.config.keys()
        }
        given = {} if guard_hours is None else {"guard_hours": guard_hours}
        options = settings.build(BatchOptions, trained | given)
        batch = allocate(np.zeros(1, TABLE), NO_PASTS, config_of(options, self._processors), 1, 1)
        super().__init__(Mirror(rules_of(BatchWorld), batch), note)

    def submitted(self, job: object, now: float) -> None:
        job = read(Job, job)
        if job.processors > self._processors:
            raise SchedlabError(f"job {job.id!r} needs {job.processors} processors, of {self._processors}.")
        self._arrive(job, now)

    def started(self, job_id: Hashable, now: float) -> None:
        """For a job that no round has started."""
        self._start(job_id, now)

    def decision(
        self,
        now: float,
        free: int,
        *,
        jobs: Iterable[Hashable] | None = None,
        reserved_until: float | None = None,
        may_stop: bool = True,
    ) -> Decision:
        """Among the waiting `jobs`, by default all. `reserved_until` is when a reservation is due."""
        legal, free = self._legal(jobs), self._checked_free(free)
        shadow = None if reserved_until is None else self._clock.ticks(reserved_until)
        self._move_clock(now)
        return self._offer(legal, free, shadow, may_stop)

    def round(self, now: float, choose: Choose, free: int, *, expects_jobs: bool = False) -> list[Hashable]:
        """A whole pass, with the guard and backfilling. It gives the jobs that you must start now."""
        free, started, reservation = self._checked_free(free), list[Hashable](), None
        self._move_clock(now)
        while (index := self._pick(choose, free, reservation, expects_jobs)) is not None:
            job = self._mirror.state.jobs[index]
            if job.width > free:
                reservation = self._reservation(int(job.width))
                continue
            if reservation and job.estimate > reservation.time - self._mirror.state.machine.now:
                reservation = reservation._replace(spare=reservation.spare - int(job.width))
            free -= int(job.width)
            started.append(self._ids[index])
            self._start(started[-1], now)
        return started

    def _pick(
        self, choose: Choose, free: int, reservation: Reservation | None, expects_jobs: bool
    ) -> int | None:
        """As in the world, the policy is asked only if some job could start, and there is a choice."""
        state, legal = self._mirror.state, np.fromiter(self._waiting.values(), int)
        jobs, now = state.jobs[legal], state.machine.now
        if reservation:
            is_harmless = (jobs["estimate"] <= reservation.time - now) | (jobs["width"] <= reservation.spare)
            legal = legal[is_harmless & (jobs["width"] <= free)]
        if not len(legal) or jobs["width"].min() > free:
            return None
        is_overdue = not reservation and 0 < state.config.guard_s <= now - jobs["submit"][0]
        may_stop = expects_jobs or bool(self._running)
        if is_overdue or len(legal) + may_stop == 1:
            return int(legal[0])
        decision = self._offer(legal.tolist(), free, reservation.time if reservation else None, may_stop)
        chosen = checked_choice(choose(decision), len(decision.options))
        return int(legal[chosen]) if chosen < len(legal) else None

    def _reservation(self, width: int) -> Reservation:
        """A job that has outlived its limit is expected to end at once."""
        state = self._mirror.state
        holds = state.holds[: state.machine.holding]
        free_at = (
            (time, self._processors - int(holds["width"][holds["time"] > time].sum()))
            for time in (int(state.machine.now), *holds["time"][::-1].tolist())
        )
        return next(Reservation(time, free - width) for time, free in free_at if free >= width)

    def _offer(self, legal: list[int], free: int, shadow: int | None, may_stop: bool) -> Decision:
        machine = self._mirror.state.machine
        machine.free, machine.shadow, machine.reserved = free, shadow or 0, NOBODY if shadow is None else 0
        return self._decision(legal, may_stop)

    def _checked_free(self, free: int) -> int:
        if (free := checked(free, Count, "free")) > self._processors:
            raise SchedlabError(f"free can't be {free}: there are {self._processors} processors.")
        return int(free)


@rule
def note(state: Queueing, what: int, now: int, index: int) -> None:
    accounting.move_clock(state, now)
    if what == ARRIVE:
        accounting.arrive(state)
    elif what == START:
        accounting.start(state, index)
    elif what == END:
        accounting.end(state, index)
    elif what == CANCEL:
        accounting.leave_queue(state, index)
