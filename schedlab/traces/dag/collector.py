"""The jobs of a trace as a reader finds them, with a count of what it drops and changes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import listed
from schedlab.traces.dag.graph import shown
from schedlab.traces.dag.model import MAX_STAGES, Dag, DagLog
from schedlab.traces.io.slips import STRAY, stray
from schedlab.traces.io.text import require_few

INSTANT = "a task under 1 ms lasts 1 ms"
TWICE = "a stage that is listed twice counts once"
MOST_NAMED = 10


class Collector:
    def __init__(self, source: str) -> None:
        self.is_read_anew = False
        self.source = source
        self._jobs: dict[str, tuple[Dag, Mapping[str, str]]] = {}
        self._stages = 0
        self._dropped: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._notes: dict[str, list[str]] = {}
        self.unread: list[SchedlabError] = []

    def add(self, job: Dag, changes: Mapping[str, str] | None = None) -> None:
        """`changes` gives an example for each way in which the job was adjusted."""
        self._stages += len(job.stages)
        require_few(self._stages, MAX_STAGES, "stages", self.source)
        if job.name in self._jobs:
            raise SchedlabError(f"{self.source} has the job {shown(job.name)} twice. Remove one.")
        self._jobs[job.name] = job, changes or {}

    def drop(self, reason: str, example: str, count: int = 1) -> None:
        self._dropped[reason] += count
        self._examples.setdefault(reason, example)

    def note(self, what: str, file: str) -> None:
        self._notes.setdefault(what, []).append(file)

    def pass_over(self, error: SchedlabError) -> None:
        """One of a folder's files can't be read. That is an error only if no job can."""
        self.unread.append(error)

    def log(self, format: str) -> DagLog:
        """Jobs that arrive together, and those of a pool, keep the file's order."""
        if not self._jobs:
            if self.unread:
                raise self.unread[0]
            why = listed(self._dropped, self._examples) or "it holds none"
            raise SchedlabError(f"{self.source} has no usable job: {why}.")
        self._drop_strays()
        adjusted: Counter[str] = Counter()
        for _, changes in self._jobs.values():
            for reason, example in changes.items():
                adjusted[reason] += 1
                self._examples.setdefault(reason, example)
        jobs = sorted((job for job, _ in self._jobs.values()), key=lambda job: job.submit or 0)
        counts = dict(self._dropped), dict(adjusted)
        return DagLog(jobs, format, *counts, self._examples, self._sentences(), self.is_read_anew)

    def _drop_strays(self) -> None:
        submit = np.array([job.submit for job, _ in self._jobs.values()], float) / 1000
        for name in np.array(list(self._jobs), object)[stray(submit)]:
            del self._jobs[name]
            self.drop(STRAY, f"job {shown(name)}")
            self.is_read_anew = True

    def _sentences(self) -> list[str]:
        unread = [f"a file was left out: {error}" for error in self.unread[:MOST_NAMED]]
        if more := len(self.unread) - len(unread):
            unread.append(f"{more:,} more files could not be read, and were left out.")
        return unread + [
            f"{what}: {files[0]}{f' and {len(files) - 1:,} more' if files[1:] else ''}."
            for what, files in self._notes.items()
        ]
