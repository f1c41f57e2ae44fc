"""Reading a log of rigid jobs in any format."""

import pyarrow as pa

from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.batch.entries import Reading, clean
from schedlab.traces.batch.model import JobLog


def read_jobs(
    path: PathLike,
    processors: int | None = None,
    columns: str | None = None,
    partition: str | None = None,
    **needs: bool,
) -> JobLog:
    """`needs` are the flags of `Reading`."""
    reading = Reading(processors, partition, **needs)
    log = clean(registry.read(path, "batch", columns, reading), reading, str(path))
    pa.default_memory_pool().release_unused()  # Or Arrow keeps the memory of the text for itself.
    return log
