"""A log of rigid jobs, and the counting of dropped rows that every world's readers share."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.batch import estimates

COLUMNS = ("job_id", "submit", "runtime", "processors", "estimate", "user")


@dataclass(frozen=True)
class JobLog:
    """Valid jobs in order of arrival. Times are whole seconds. An unknown estimate is 0, and user ''."""

    jobs: pd.DataFrame
    processors: int
    format: str
    dropped: dict[str, int] = field(default_factory=dict)
    adjusted: dict[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    partitions: Mapping[str, int] = field(default_factory=dict)
    """How many of the jobs each has."""
    clusters: Mapping[str, int] = field(default_factory=dict)
    is_read_anew: bool = False
    """As `World.is_read_anew`."""

    @property
    def digest(self) -> str:
        """The same for the same jobs and machine, whatever the file's name or format. Checkpoints hold it."""
        columns = ["submit", "runtime", "processors", "estimate"]
        return estimates.digest(self.jobs, columns, f"{self.processors}:")

    @property
    def details(self) -> str:
        """A digest of what else policies read: which jobs share a user, and which have no estimate."""
        digest = hashlib.sha256(self.jobs.user.factorize()[0].astype("<i4"))
        digest.update((self.jobs.estimate == 0).to_numpy().tobytes())
        return digest.hexdigest()[:16]

    @property
    def caveats(self) -> list[str]:
        """What reading did. The world adds what it makes of the estimates."""
        caveats = [f"some rows of the log were dropped: {listed(self.dropped)}."] if self.dropped else []
        if changed := {why: count for why, count in self.adjusted.items() if why != estimates.MISSING}:
            caveats.append(f"some jobs of the log were adjusted: {listed(changed)}.")
        return [*caveats, *self.notes]

    @property
    def span_s(self) -> int:
        return int(self.jobs.submit.iloc[-1] - self.jobs.submit.iloc[0])

    @property
    def load(self) -> float | None:
        """Work offered over work that the machine can do between the first and the last arrival."""
        work = float((self.jobs.runtime.astype(float) * self.jobs.processors).sum())
        return work / (self.processors * self.span_s) if self.span_s else None


def drop_faulty(
    rows: pd.DataFrame,
    faults: Mapping[str, pd.Series],
    source: str,
    earlier: Mapping[str, int] | None = None,
    what: str = "job",
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The sound rows, and the others counted under their first fault, after those dropped `earlier`."""
    kept, dropped = count_faults(faults, source, earlier, what)
    return rows[kept], dropped


def count_faults(
    faults: Mapping[str, pd.Series], source: str, earlier: Mapping[str, int] | None = None, what: str = "job"
) -> tuple[np.ndarray, dict[str, int]]:
    """Which rows are sound, and the same counts."""
    kept, dropped = np.asarray(True), dict(earlier or {})
    for reason, found in faults.items():
        faulty = np.asarray(found, bool)
        dropped[reason] = dropped.get(reason, 0) + int((kept & faulty).sum())
        kept = kept & ~faulty
    dropped = nonzero(dropped)
    if not kept.any():
        raise SchedlabError(f"{source} has no usable {what}: {listed(dropped)}.")
    return kept, dropped


def listed(counts: Mapping[str, int], examples: Mapping[str, str] | None = None) -> str:
    """Counts by reason, each with its example where there is one."""
    cases = {reason: f", as in {example}" for reason, example in (examples or {}).items()}
    return ", ".join(f"{count:,} ({reason}{cases.get(reason, '')})" for reason, count in counts.items())


def nonzero(counts: dict[str, int]) -> dict[str, int]:
    return {reason: count for reason, count in counts.items() if count}
