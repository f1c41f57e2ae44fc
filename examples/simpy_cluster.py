"""A SimPy cluster whose scheduler is a schedlab checkpoint. It prints each job's start.

python simpy_cluster.py LOG.swf PROCESSORS [POLICY]
"""

import sys
from pathlib import Path
from typing import NamedTuple

import simpy

import schedlab


class Job(NamedTuple):
    id: str
    submit: int
    runtime: int
    processors: int
    estimate: int
    user: str


def read_swf(path):
    """The log must be clean: every job has asked for processors and a time, and kept to it."""
    rows = (line.split() for line in Path(path).read_text().splitlines() if not line.startswith(";"))
    return [Job(row[0], *(int(row[column]) for column in (1, 3, 7, 8)), row[11]) for row in rows if row]


class Cluster:
    def __init__(self, jobs, processors, policy):
        self.env, self.processors, self.policy = simpy.Environment(), processors, policy
        self.observer = policy.observer(processors=processors)
        self.waiting, self.running, self.starts, self.to_come = {}, {}, {}, len(jobs)
        for job in jobs:
            self.env.process(self.submit(job))

    def submit(self, job):
        yield self.env.timeout(job.submit)
        self.to_come -= 1
        self.waiting[job.id] = job
        self.announce_ends()
        self.observer.submitted(job, self.env.now)
        self.schedule()

    def finish(self, job):
        yield self.env.timeout(job.runtime)
        del self.running[job.id]
        self.announce_ends()
        self.observer.finished(job.id, self.env.now)
        self.schedule()

    def announce_ends(self):
        for job in self.running.values():
            if self.starts[job.id] + job.runtime == self.env.now:
                self.observer.ending(job.id, self.env.now)

    def expected_end(self, job):
        return self.starts[job.id] + self.observer.prediction(job.id, self.env.now)

    def schedule(self):
        """Jobs that end just when they were expected to are freed together."""
        now = self.env.now
        free = self.processors - sum(
            job.processors for job in self.running.values() if self.expected_end(job) > now
        )
        for job_id in self.observer.round(now, self.policy.choose, free, expects_jobs=self.to_come > 0):
            self.running[job_id], self.starts[job_id] = self.waiting.pop(job_id), now
            self.env.process(self.finish(self.running[job_id]))


def main(log, processors, policy="pretrained:batch"):
    jobs = read_swf(log)
    cluster = Cluster(jobs, int(processors), schedlab.load_policy(policy, world="batch"))
    cluster.env.run()
    print("job_id,start", *(f"{job.id},{cluster.starts[job.id]}" for job in jobs), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
