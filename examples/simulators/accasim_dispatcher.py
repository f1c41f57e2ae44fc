"""A batch checkpoint as AccaSim's dispatcher. It prints each job's start.

python accasim_dispatcher.py LOG.swf PROCESSORS [POLICY, or one of AccaSim's OWN]
"""

# ruff: noqa: E402
import collections
import collections.abc
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

# This name is all that ties AccaSim 1.1.3 to Python 3.9.
collections.Mapping = collections.abc.Mapping

from accasim.base import scheduler_class as schedulers
from accasim.base.allocator_class import FirstFit
from accasim.base.simulator_class import Simulator

import schedlab

OWN = {
    "fifo": lambda: schedulers.FirstInFirstOut(FirstFit()),
    "sjf": lambda: schedulers.ShortestJobFirst(FirstFit()),
    "ljf": lambda: schedulers.LongestJobFirst(FirstFit()),
    "sjf-skipping": lambda: schedulers.ShortestJobFirst(FirstFit(), skip_jobs_on_allocation=True),
    "easy": lambda: schedulers.EASYBackfilling(FirstFit()),
}
STARTS = {"format": "{id},{start}", "attributes": {"id": ("id", "str"), "start": ("start_time", "int")}}


class Dispatcher(schedulers.SchedulerBase):
    """For a system whose only resource is cores."""

    name = "schedlab"

    def __init__(self, policy, placer):
        # Given an allocator, AccaSim would also start the jobs that the policy holds back.
        super().__init__(0, allocator=None)
        self.policy, self.placer = policy, placer
        self.waiting, self.running = {}, {}

    def get_id(self):
        return f"{self.name}-{self.placer.get_id()}"

    def set_resource_manager(self, resources):
        if resources.resource_types != ["core"]:
            raise ValueError(
                f"this dispatcher plans only cores, and the system has {resources.resource_types}"
            )
        super().set_resource_manager(resources)
        self.placer.set_resource_manager(resources)
        self.observer = self.policy.observer(processors=resources.total_resources()["core"])

    def scheduling_method(self, now, queue, unfinished):
        self.catch_up(now, queue)
        free = sum(node["core"] for node in self.resource_manager.current_availability.values())
        expects_jobs = len(unfinished) > len(self.waiting) + len(self.running)
        chosen = self.observer.round(now, self.policy.choose, free, expects_jobs=expects_jobs)
        starting = {job_id: self.waiting.pop(job_id) for job_id in chosen}
        self.running |= starting
        plan = self.placer.allocate(list(starting.values()), now)
        return plan + [(None, job_id, []) for job_id in self.waiting], []

    def catch_up(self, now, queue):
        """AccaSim calls only while jobs wait, so some jobs may have ended long ago."""
        ended = [job for job in self.running.values() if job.end_time is not None]
        for job in sorted(ended, key=lambda job: job.end_order):
            self.observer.finished(self.running.pop(job.id).id, job.end_time)
        for job in queue:
            if job.id not in self.waiting:
                estimate = job.expected_duration if job.expected_duration > 0 else None
                record = {"id": job.id, "processors": job.core, "estimate": estimate, "user": job.user_id}
                self.observer.submitted(record, now)
                self.waiting[job.id] = job


def simulate(log, processors, policy="pretrained:batch"):
    """Each job's start, by its id."""
    if policy in OWN:
        dispatcher = OWN[policy]()
    else:
        dispatcher = Dispatcher(schedlab.load_policy(policy, world="batch"), FirstFit())
    with TemporaryDirectory() as folder:
        system = Path(folder, "system.json")
        system.write_text(json.dumps({"groups": {"all": {"core": int(processors)}}, "resources": {"all": 1}}))
        simulator = Simulator(
            str(log), str(system), dispatcher, RESULTS_FOLDER_PATH=folder, SCHEDULE_OUTPUT=STARTS
        )
        lines = Path(simulator.start_simulation()["sched-"]).read_text().split()
    return {job_id: int(start) for job_id, start in (line.split(",") for line in lines)}


if __name__ == "__main__":
    print("job_id,start", *(f"{job},{start}" for job, start in simulate(*sys.argv[1:]).items()), sep="\n")
