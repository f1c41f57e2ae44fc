"""Keeping an observer in step with Slurm's queue."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import cast

from schedlab.deploy.slurm.queue import Job
from schedlab.envs.batch.nodes.observer import Observer
from schedlab.envs.extension.features import Shown
from schedlab.envs.observing.decision import Decision, Trained
from schedlab.envs.observing.mirror import with_features
from schedlab.errors import SchedlabError
from schedlab.traces.batch.cluster.hostlist import expanded
from schedlab.traces.batch.cluster.model import Cluster

ENDED, ARRIVED, STARTED = range(3)
# An observer keeps every job. After so many, a new one takes over, and learns the users' habits anew.
MOST_JOBS = 1_000_000
Shares = Mapping[tuple[str, str], tuple[float, float]]


class Watcher:
    def __init__(self, cluster: Cluster, shown: Shown) -> None:
        self.cluster, self._names = cluster, {node.name for node in cluster.nodes}
        trained = cast(Trained, SimpleNamespace(config={"backfill": "slurm"}))
        self._observer = with_features(Observer(trained, cluster), shown)
        self._waiting: dict[str, Job] = {}
        self._running: dict[str, Job] = {}
        self._ended: set[tuple[str, int | None]] = set()
        self._now = self._seen = 0

    @property
    def is_full(self) -> bool:
        return self._seen > MOST_JOBS

    def follow(self, jobs: Sequence[Job], nodes_down: Sequence[str], now: int) -> None:
        """Tell what has happened since, in order. A job that the observer refuses is left to Slurm."""
        listed = {job.id: job for job in jobs}
        self._forget(listed)
        for time, what, job in sorted(self._events(jobs), key=lambda event: event[:2]):
            self._now = max(self._now, min(time, now))
            with suppress(SchedlabError):
                self._tell(what, job)
        self._ended = {(job.id, job.start) for job in jobs if job.end is not None}
        self._now = max(self._now, now)
        self._observer.down(self._names.intersection(nodes_down))

    def decisions(self, shares: Shares, priorities: Mapping[str, int]) -> Iterator[Decision]:
        """One for each set of partitions that share nodes, whose options are jobs. Slurm knows usage best."""
        accounts: Counter[str] = Counter()
        for (account, _), (used, _) in shares.items():
            accounts[account] += round(used)
        total = accounts.total() or 1
        for queue in self._observer.queues():
            # An array's tasks are alike and share a site factor, so one stands for all.
            firsts = {self._waiting[str(each)].unit: each for each in reversed(queue)}
            decision = self._observer.decision(self._now, jobs=reversed(firsts.values()), may_stop=False)
            jobs = [self._waiting[each] for each in decision.options]
            for job, features in zip(jobs, cast(list[dict[str, float]], decision.candidates), strict=True):
                # One that was at a limit for a while has arrived twice.
                features["wait"] = max(self._now - (job.eligible or self._now), 0)
                features["age"] = min(features["wait"] / self.cluster.priority.max_age_s, 1)
                features["priority"] = priorities.get(job.record, features["priority"])
                if (member := (str(job.request["account"]), str(job.request["user"]))) in shares:
                    used, features["fair_share"] = shares[member]
                    features["user_usage"], features["account_usage"] = (
                        used / total,
                        accounts[member[0]] / total,
                    )
            oldest = {"oldest_wait": max(each["wait"] for each in decision.candidates)}
            yield decision._replace(context={**decision.context, **oldest}, options=jobs)

    def _forget(self, listed: Mapping[str, Job]) -> None:
        """Those that were cancelled, held or changed, and those whose end was missed."""
        for name, known in list(self._waiting.items()):
            job = listed.get(name)
            if job and job.is_competing and job.request == known.request:
                self._waiting[name] = job
            elif not job or job.start is None:
                self._observer.cancelled(self._waiting.pop(name).id, self._now)
        for name, known in list(self._running.items()):
            if name not in listed or listed[name].start != known.start:
                self._observer.finished(self._running.pop(name).id, self._now)

    def _events(self, jobs: Sequence[Job]) -> Iterator[tuple[int, int, Job]]:
        for job in jobs:
            if (job.id, job.start) in self._ended or not (job.is_competing or job.start is not None):
                continue
            if job.id not in self._waiting and job.id not in self._running:
                yield min(each for each in (job.eligible, job.start) if each is not None), ARRIVED, job
            if job.start is not None and job.id not in self._running:
                yield job.start, STARTED, job
            if job.start is not None and job.end is not None:
                yield max(job.end, job.start + 1), ENDED, job

    def _tell(self, what: int, job: Job) -> None:
        if what == ARRIVED:
            self._observer.submitted(job.request | {"id": job.id}, self._now)
            self._waiting[job.id], self._seen = job, self._seen + 1
        elif what == STARTED and job.id in self._waiting:
            del self._waiting[job.id]
            try:
                self._observer.started(job.id, expanded(job.node_list, "squeue"), self._now)
                self._running[job.id] = job
            except SchedlabError:
                self._observer.cancelled(job.id, self._now)
        elif what == ENDED and job.id in self._running:
            self._observer.finished(self._running.pop(job.id).id, self._now)
