"""Reading a log of deep-learning jobs in any format."""

from pathlib import Path

from schedlab.files import PathLike
from schedlab.traces import registry
from schedlab.traces.gpu.model import GpuLog
from schedlab.traces.gpu.speeds import Speeds, find_near, link, read_speeds


def read_gpu_jobs(
    path: PathLike, speeds: PathLike | None = None, columns: str | None = None, *, need_speeds: bool = True
) -> GpuLog:
    """Without `need_speeds`, some models may be missing."""
    rows = registry.read(path, "gpu", columns)
    found = Path(speeds) if speeds else find_near(Path(path), rows.format)
    return link(rows, read_speeds(found) if found else Speeds(), str(path), need_speeds=need_speeds)
