"""`schedlab serve --slurm`: a policy ranks the real queue through the site factor."""

import logging
import re
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_state_path

from schedlab.agents.lookup import PolicyLike
from schedlab.deploy.options import ServeOptions
from schedlab.deploy.slurm.controller import Controller, Priority, Unanswered
from schedlab.deploy.slurm.journal import Journal, sole_journal
from schedlab.deploy.slurm.priorities import site_factors
from schedlab.deploy.slurm.queue import Job, jobs_of
from schedlab.deploy.slurm.ranking import Ranker
from schedlab.deploy.slurm.watching import Watcher
from schedlab.errors import SchedlabError
from schedlab.stopping import Stop, deferred_stop

CLUSTER_READ_EVERY_S, NAP_S = 600, 0.1
JOBS_SHOWN = 5
# Its terminal may close. Windows has no such signal.
HANG_UP = [each for each in signal.Signals if each.name == "SIGHUP"]

log = logging.getLogger(__name__)


def serve(policy: PolicyLike, chosen: ServeOptions) -> None:
    controller = Controller(chosen.timeout_seconds)
    ranker = Ranker(policy, chosen)
    if ranker.has_learned_stop:
        log.warning(
            "%s was trained without --backfill slurm. Compare it with that flag, as a priority can't stop.",
            ranker.name,
        )
    with deferred_stop(*HANG_UP) as stop, ExitStack() as stack:
        server = Server(controller, ranker, chosen, stack)
        for done in count(1):
            began = time.monotonic()
            try:
                server.rank()
            except Unanswered as error:
                log.warning("Slurm schedules on by itself, and is asked again: %s.", error)
            if done == chosen.rounds or _is_stopped_by(began + chosen.interval_seconds, stop):
                return


def _is_stopped_by(deadline: float, stop: Stop) -> bool:
    while not stop.signal and time.monotonic() < deadline:
        time.sleep(NAP_S)
    return bool(stop.signal)


class Server:
    def __init__(
        self, controller: Controller, ranker: Ranker, chosen: ServeOptions, stack: ExitStack
    ) -> None:
        self._controller, self._ranker, self._chosen, self._stack = controller, ranker, chosen, stack
        self._journal: Journal | None = None
        self._watcher: Watcher | None = None
        self._cluster_read_at, self._has_begun = 0.0, False

    def rank(self) -> None:
        if not self._has_begun:
            self._begin()
        controller, watcher, journal = self._controller, self._watching(), self._journal
        jobs, priorities = jobs_of(controller), controller.priorities()
        watcher.follow(jobs, controller.nodes_down(), int(time.time()))
        competing = [job for job in jobs if job.is_competing and job.record in priorities]
        present = {job.unit: priorities[job.record] for job in reversed(competing)}
        original = journal.original if journal else {}
        # What each would have without this server.
        own = {unit: each.total - each.site + original.get(unit, each.site) for unit, each in present.items()}
        decisions = watcher.decisions(controller.shares(), {job.record: own[job.unit] for job in competing})
        queues = [[each.options[at].unit for at in self._ranker.order(each)] for each in decisions]
        heads, overdue = self._heads(queues, competing, present)
        factors = site_factors(heads, overdue, present, own)
        if journal:
            journal.set(factors, {unit: each.site for unit, each in present.items()})
            journal.reset(journal.original.keys() - {*overdue, *(unit for head in heads for unit in head)})
        self._report(len(competing), heads, own, len(factors))

    def _heads(
        self, queues: Sequence[Sequence[str]], competing: Sequence[Job], present: Mapping[str, Priority]
    ) -> tuple[list[list[str]], set[str]]:
        """Each queue's first jobs. And those in no queue that are past the guard, or they would starve."""
        left, heads = {unit for unit, each in present.items() if not each.is_fixed}, []
        for queue in queues:
            heads.append([unit for unit in dict.fromkeys(queue) if unit in left][: self._chosen.jobs])
            left.difference_update(queue)
        if left:
            log.warning(
                "%d jobs ask for what the policy can't be told, and go first once overdue.", len(left)
            )
        due = time.time() - self._ranker.guard_s
        return heads, {job.unit for job in competing if job.unit in left and (job.eligible or 0) <= due}

    def _begin(self) -> None:
        settings = self._controller.settings()
        if settings.get("prioritytype") != "priority/multifactor":
            raise SchedlabError("Slurm has a site factor only under PriorityType=priority/multifactor.")
        if settings.get("prioritysitefactorplugin", "") not in ("", "site_factor/none"):
            raise SchedlabError(
                "Slurm's PrioritySiteFactorPlugin already sets the site factor. Turn it off first."
            )
        if self._chosen.apply and not self._journal:
            name = re.sub(r"\W", "_", settings.get("clustername", ""))
            path = Path(self._chosen.journal or user_state_path("schedlab") / f"slurm-{name}.json")
            self._journal = self._stack.enter_context(_undone_at_exit(path, self._controller))
        if self._journal and (left := len(self._journal.original)):
            self._journal.reset(self._journal.original)
            log.info("Reset %d site factors that an earlier server left.", left - len(self._journal.original))
        how = "ranks the queue" if self._journal else "only reports, until it is given --apply"
        log.info("%s %s.", self._ranker.name, how)
        self._has_begun = True

    def _watching(self) -> Watcher:
        if not self._watcher or time.monotonic() > self._cluster_read_at + CLUSTER_READ_EVERY_S:
            cluster, self._cluster_read_at = self._controller.cluster(), time.monotonic()
            if not self._watcher or self._watcher.is_full or cluster != self._watcher.cluster:
                self._watcher = Watcher(cluster, self._ranker.shown)
        return self._watcher

    def _report(
        self, waiting: int, heads: Sequence[Sequence[str]], own: Mapping[str, int], changes: int
    ) -> None:
        verb = "Set" if self._journal else "Would set"
        log.info("%s jobs compete. %s %s site factors.", f"{waiting:,}", verb, f"{changes:,}")
        for head in filter(None, heads) if changes else ():
            slurms = sorted(head, key=lambda unit: (-own[unit], int(unit)))
            shown = (", ".join(each[:JOBS_SHOWN]) for each in (head, slurms))
            log.info("  First: %s. By Slurm's own priority, of these: %s.", *shown)


@contextmanager
def _undone_at_exit(path: Path, controller: Controller) -> Iterator[Journal]:
    with sole_journal(path, controller) as journal:
        try:
            yield journal
        finally:
            changed = len(journal.original)
            try:
                journal.reset(journal.original)
            except (Unanswered, SchedlabError) as error:
                log.warning("%s", error)
            log.info("Reset %d site factors.", changed - len(journal.original))
            if journal.original:
                log.warning(
                    "%d site factors stay set until the next start with --apply.", len(journal.original)
                )
