"""Decima's own folder of profiles: `<size>/adj_mat_<query>.npy` and `<size>/task_duration_<query>.npy`.

Give decima-sim's `tpch` folder, or one size's folder in it. A job is a query at a size, like `q9-100g`. The
files are pickles, and are read without running code: one that names anything but NumPy's array is refused.
"""

import io
import pickle
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from schedlab.errors import SchedlabError
from schedlab.traces.dag import tpch
from schedlab.traces.dag.graph import Collector, shown
from schedlab.traces.dag.model import MAX_JOB_STAGES, DagLog
from schedlab.traces.io.decoding import misfit
from schedlab.traces.io.source import Source, printable, require_few

ABOUT = "Decima's profiles"
NAME = re.compile(r"(?:adj_mat|task_duration)_([0-9]+)\.npy")
MAX_PICKLE_BYTES = 2**26
ARRAY_PARTS = {
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.ndarray",
    "numpy.dtype",
}


def sniff(head: str) -> bool:
    return head.startswith(r"\x93NUMPY")


def parse(source: Source) -> DagLog:
    raise SchedlabError(f"{source.name} is only a part of one of Decima's jobs. Give its folder.")


def read_files(files: Sequence[Path], source: str) -> DagLog:
    jobs = Collector(source)
    for folder, query in dict.fromkeys((file.parent, file.stem.rpartition("_")[2]) for file in files):
        graph, durations = folder / f"adj_mat_{query}.npy", folder / f"task_duration_{query}.npy"
        for file in (graph, durations):
            if not file.is_file():
                raise SchedlabError(f"{file} is missing. A query needs its adj_mat and its task_duration.")
        matrix, profiles = _matrix(graph), _profiles(durations)
        if sorted(profiles) != list(range(len(matrix))):
            raise SchedlabError(
                f"{durations} should hold the stages 0 to {len(matrix) - 1} of {graph.name}, and no others."
            )
        size = printable(folder.resolve().name)
        stages = [profiles[stage] for stage in sorted(profiles)]
        jobs.add(tpch.make_job(int(query), size, stages, np.argwhere(matrix).tolist(), str(graph)))
    return jobs.log("decima")


def _matrix(path: Path) -> np.ndarray:
    try:
        matrix: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except Exception:  # A damaged header fails in many ways.
        raise SchedlabError(
            f"{path} is not a NumPy array of numbers, or is cut off. Copy it again."
        ) from None
    is_square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] <= MAX_JOB_STAGES
    if not (is_square and matrix.dtype.kind in "biuf" and ((matrix == 0) | (matrix == 1)).all()):
        raise SchedlabError(f"{path} should be a square matrix of 0 and 1, of up to {MAX_JOB_STAGES:,} rows.")
    return matrix


class _Unpickler(pickle._Unpickler):
    """Builds plain data only. The C unpickler would allocate whatever a damaged memo index asks for."""

    def find_class(self, module: str, name: str) -> type:
        if f"{module}.{name}" not in ARRAY_PARTS:
            raise SchedlabError(shown(f"{module}.{name}"))

        class Inert:
            """Stands in for NumPy's classes, so that not even their code meets the file's values."""

            def __init__(self, *arguments: object) -> None: ...

            def __setstate__(self, state: object) -> None:
                self.state = state

        return Inert


def _profiles(path: Path) -> dict[int, tpch.Profile]:
    require_few(path.stat().st_size, MAX_PICKLE_BYTES, "bytes", path)
    try:
        return msgspec.convert(_only_item(io.BytesIO(path.read_bytes())), dict[int, tpch.Profile])
    except SchedlabError as name:
        raise SchedlabError(
            f"{path} would run the pickled code {name}, so it is refused. "
            "Decima's files hold only dicts, lists and Python's integers."
        ) from None
    except msgspec.ValidationError as error:
        raise misfit(error, str(path), tpch.WHAT) from None
    except Exception:  # A damaged pickle fails in many ways.
        raise SchedlabError(f"{path} is not a dict saved by NumPy, or is cut off. Copy it again.") from None


def _only_item(file: io.BytesIO) -> object:
    np.lib.format.read_magic(file)
    np.lib.format.read_array_header_1_0(file)
    (item,) = _Unpickler(file, encoding="latin1").load().state[-1]
    return item
