"""Names that have moved."""

from schedlab.traces.batch.model import JobLog as JobLog
from schedlab.traces.cleaning import drop_faulty as drop_faulty
from schedlab.traces.cleaning import listed as listed
