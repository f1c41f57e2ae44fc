"""Any batch trace as jobs with several resources. A table may give memory and GPUs in more columns."""

from dataclasses import replace

import numpy as np

from schedlab.files import PathLike
from schedlab.traces.batch.entries import FURTHER
from schedlab.traces.batch.job_logs import read_jobs
from schedlab.traces.cleaning import nonzero
from schedlab.traces.federation.model import MB_PER_GB, DemandLog

UNKNOWN = {"memory_gb": "unknown memory, so none is held", "gpus": "unknown GPUs, so none are held"}


def read_demands(
    path: PathLike, processors: int | None = None, columns: str | None = None, partition: str | None = None
) -> DemandLog:
    """A job asks for none of a resource that the log doesn't give. Gaps in one that it gives are counted."""
    log = read_jobs(path, processors, columns, partition, further=True, any_clusters=True)
    unknown = {name: int((~(log.jobs[name] >= 0)).sum()) for name in FURTHER if name in log.jobs}
    log = replace(log, adjusted=log.adjusted | nonzero({UNKNOWN[name]: unknown[name] for name in unknown}))
    further = log.jobs.reindex(columns=FURTHER).fillna(0).clip(lower=0)
    jobs = log.jobs.drop(columns=list(FURTHER), errors="ignore").rename(columns={"processors": "cpus"})
    jobs["memory_mb"] = np.ceil(further.memory_gb * MB_PER_GB).astype(np.int64)
    jobs["gpus"] = np.ceil(further.gpus).astype(np.int64)
    return DemandLog(jobs, log.processors, log.caveats, log.is_read_anew)
