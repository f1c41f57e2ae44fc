"""A log of rigid jobs with several resources, whatever its source."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from schedlab.traces.batch import estimates

RESOURCES = ("cpus", "memory_mb", "gpus")
MB_PER_GB = 1024


@dataclass(frozen=True)
class DemandLog:
    jobs: pd.DataFrame
    """`job_id, submit, runtime, estimate` and `RESOURCES`, in order of arrival. All numbers are whole."""
    processors: int
    """The size of the machine that the log was taken on."""
    caveats: Sequence[str] = ()
    is_read_anew: bool = False
    """As `World.is_read_anew`."""

    @property
    def digest(self) -> str:
        """The same for the same jobs, whatever the file's name or format. Checkpoints hold it."""
        return estimates.digest(self.jobs, ["submit", "runtime", "estimate", *RESOURCES])

    @property
    def details(self) -> str:
        """A digest of which jobs have no estimate."""
        return hashlib.sha256((self.jobs.estimate == 0).to_numpy().tobytes()).hexdigest()[:16]
