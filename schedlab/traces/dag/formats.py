"""Reading a dag trace in any format, from a file or a folder."""

from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.dag.model import DagLog


def read_dags(path: PathLike, columns: str | None = None) -> DagLog:
    log: DagLog = registry.read(path, "dag", columns)
    return log
