"""Reading a log of requests in any format, from a file or a folder."""

from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.edge.model import RequestLog
from schedlab.traces.edge.rows import clean


def read_requests(path: PathLike, columns: str | None = None) -> RequestLog:
    return clean(registry.read(path, "edge", columns), str(path))
