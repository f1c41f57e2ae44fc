"""Names that have moved."""

from schedlab.traces.batch.entries import in_use as in_use
