"""A cluster in SimGrid whose executors a dag checkpoint hands out. It prints each job's end.

python simgrid_cluster.py STAGES.csv EXECUTORS [POLICY, or min-min]

STAGES.csv is as `schedlab trace convert` writes it. Each task takes its stage's mean duration.
"""

import csv
import sys
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import fmean

from simgrid import Actor, Comm, Engine, Host, LinkInRoute, NetZone, Semaphore, this_actor

import schedlab

FLOPS = 1e9
# An executor that joins a job fetches its image from a store. That takes 2 s, unless over 25 fetch at once.
IMAGE_BYTES, HOST_BYTES_PER_S, STORE_BYTES_PER_S = 250_000_000, 125e6, 25 * 125e6


@dataclass(eq=False)
class Stage:
    job: str
    id: str
    parents: list
    tasks: int
    task_time: float
    started: int = 0
    finished: int = 0


@dataclass(eq=False)
class Executor:
    """Its fields are also those that the observer reads."""

    id: str
    job: str | None = None
    next_job: str | None = None
    next_stage: str | None = None
    orders: deque = field(default_factory=deque)
    has_orders: Semaphore = field(default_factory=lambda: Semaphore(0))


def read_jobs(path):
    """Each job's stages by their ids, and its arrival."""
    jobs, arrivals, durations = defaultdict(dict), {}, defaultdict(list)
    for row in csv.DictReader(line for line in Path(path).read_text().splitlines() if line[:1] != "#"):
        job, name = row["job_id"], row["stage"]
        if name not in jobs[job]:  # A profile's further rows hold only durations.
            jobs[job][name] = Stage(job, name, row["parents"].split(), int(row["tasks"]), 0)
        durations[jobs[job][name]] += map(float, row["duration"].split())
        arrivals.setdefault(job, float(row.get("submit") or 0))
    for stage, seconds in durations.items():
        stage.task_time = fmean(seconds)
    return dict(jobs), arrivals


@cache
def engine(size):
    """SimGrid has one platform in a process."""
    made = Engine(["simgrid", "--log=root.thresh:warning", "--cfg=network/model:CM02"])
    zone = NetZone.create_star_zone("cluster")
    for name, rate in {
        "store": STORE_BYTES_PER_S,
        **dict.fromkeys(map(str, range(size)), HOST_BYTES_PER_S),
    }.items():
        host, link = zone.create_host(name, FLOPS).seal(), zone.create_split_duplex_link(name, rate).seal()
        zone.add_route(host.netpoint, None, None, None, [LinkInRoute(link, LinkInRoute.Direction.UP)], True)
    zone.seal()
    return made


class Cluster:
    """An actor on each host carries out the orders that a subclass gives in `schedule`."""

    def __init__(self, path, size):
        self.engine, (self.jobs, self.arrivals) = engine(size), read_jobs(path)
        self.executors = [Executor(str(number)) for number in range(size)]
        self.arrived, self.ends, self.has_news, self.origin = [], {}, Semaphore(0), Engine.clock

    @property
    def now(self):
        return Engine.clock - self.origin

    def run(self):
        """Each job's end, by its id."""
        for executor in self.executors:
            Actor.create("executor", Host.by_name(executor.id), self.serve, executor).daemonize()
        Actor.create("users", Host.by_name("store"), self.submit)
        Actor.create("scheduler", Host.by_name("store"), self.direct)
        self.engine.run()
        return self.ends

    def submit(self):
        for job in sorted(self.jobs, key=self.arrivals.get):
            if self.arrivals[job] > self.now:
                this_actor.sleep_for(self.arrivals[job] - self.now)
            self.arrived.append(job)
            self.submitted(job)
            self.has_news.release()

    def direct(self):
        while len(self.ends) < len(self.jobs):
            self.has_news.acquire()
            this_actor.sleep_for(1e-6)  # All that happens at one moment is handled together.
            while not self.has_news.would_block:
                self.has_news.acquire()
            self.schedule()

    def order(self, executor, stage, tasks):
        """It is to join the stage's job, and run up to so many of its tasks."""
        executor.orders.append((stage, tasks))
        executor.has_orders.release()

    def serve(self, executor):
        while True:
            executor.has_orders.acquire()
            stage, tasks = executor.orders[0]
            if executor.job != stage.job:
                executor.job, executor.next_job, executor.next_stage = None, stage.job, stage.id
                Comm.sendto(Host.by_name("store"), Host.current(), IMAGE_BYTES)
                executor.job, executor.next_job, executor.next_stage = stage.job, None, None
            while tasks > 0 and self.is_ready(stage):
                tasks, stage.started = tasks - 1, stage.started + 1
                self.task_started(stage)
                this_actor.execute(stage.task_time * FLOPS)
                stage.finished += 1
                self.task_finished(stage)
            if all(each.finished == each.tasks for each in self.jobs[stage.job].values()):
                self.ends.setdefault(stage.job, self.now)
            executor.orders.popleft()
            if not executor.orders or stage.finished == stage.tasks:
                self.has_news.release()

    def is_ready(self, stage):
        parents = map(self.jobs[stage.job].get, stage.parents)
        return stage.started < stage.tasks and all(each.finished == each.tasks for each in parents)

    def submitted(self, job): ...
    def task_started(self, stage): ...
    def task_finished(self, stage): ...


class PolicyCluster(Cluster):
    """This is the adapter. It has no guard against starvation."""

    def __init__(self, path, size, observer, choose):
        super().__init__(path, size)
        self.observer, self.choose = observer, choose

    def submitted(self, job):
        self.observer.submitted({"id": job, "stages": list(self.jobs[job].values())}, self.now)

    def task_started(self, stage):
        self.observer.task_started(stage.job, stage.id, self.now)

    def task_finished(self, stage):
        self.observer.task_finished(stage.job, stage.id, self.now)

    def schedule(self):
        """Offer each job's idle executors, and then those of no job."""
        groups = defaultdict(list)
        for executor in (each for each in self.executors if not each.orders):
            if executor.job and all(each.started == each.tasks for each in self.jobs[executor.job].values()):
                executor.job = None
            groups[executor.job].append(executor)
        for job in sorted(groups, key=lambda job: job is None):
            for grant in self.observer.round(self.now, self.choose, self.executors, job=job):
                stage = self.jobs[grant.job][grant.stage]
                for executor in (groups[job].pop() for _ in range(grant.executors)):
                    if job != stage.job or self.is_ready(stage):  # Otherwise it waits where it is.
                        self.order(executor, stage, stage.tasks)
            this_actor.yield_()  # They set out before the next group is offered.


class MinMinCluster(Cluster):
    """The rule of SimGrid's example dag-scheduling: queue the ready task that can end first, where it can."""

    def __init__(self, path, size):
        super().__init__(path, size)
        self.unplaced = {stage: stage.tasks for stages in self.jobs.values() for stage in stages.values()}
        self.free_at, self.last_job = dict.fromkeys(self.executors, 0), dict.fromkeys(self.executors)

    def end_on(self, stage, executor):
        fetch = 0 if self.last_job[executor] == stage.job else IMAGE_BYTES / HOST_BYTES_PER_S
        return self.free_at[executor] + fetch + stage.task_time

    def schedule(self):
        ready = [stage for stage in self.unplaced if stage.job in self.arrived and self.is_ready(stage)]
        now = self.now
        self.free_at = {executor: max(time, now) for executor, time in self.free_at.items()}
        ready.sort(key=lambda stage: stage.task_time)
        while ready:
            # An executor's best task is the shortest of its own job, or the shortest of all.
            shortest = {stage.job: stage for stage in reversed(ready)}
            pairs = [
                (stage, each)
                for each, job in self.last_job.items()
                for stage in (ready[0], shortest.get(job))
                if stage
            ]
            stage, executor = min(pairs, key=lambda pair: self.end_on(*pair))
            self.free_at[executor], self.last_job[executor] = self.end_on(stage, executor), stage.job
            self.order(executor, stage, 1)
            self.unplaced[stage] -= 1
            if not self.unplaced[stage]:
                ready.remove(stage)
                del self.unplaced[stage]


def simulate(path, executors, policy="pretrained:dag", choose=None):
    """Each job's end, by its id. `choose` may take the policy's place."""
    if policy == "min-min":
        return MinMinCluster(path, int(executors)).run()
    loaded = schedlab.load_policy(policy, world="dag")
    observer = loaded.observer(executors=int(executors))
    return PolicyCluster(path, int(executors), observer, choose or loaded.choose).run()


if __name__ == "__main__":
    print("job_id,end", *(f"{job},{end:.3f}" for job, end in simulate(*sys.argv[1:]).items()), sep="\n")
