"""Results that are slow to work out, kept on disk. A damaged or read-only cache only costs time."""

import hashlib
import io
import os
import platform
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from schedlab.errors import SchedlabError
from schedlab.files import write_atomically

Arrays = Mapping[str, np.ndarray]

KEPT_FOR_S = 30 * 86_400
LIBRARIES = ("numba", "numpy", "pandas", "scipy", "torch", "torch-geometric")


def _source_digest() -> str:
    digest, root = hashlib.sha256(), Path(__file__).parent
    for path in sorted([*root.rglob("*.py"), *root.rglob("*.toml")]):
        digest.update(path.relative_to(root).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


# Read at once, since an edit while this process runs doesn't change what it works out.
SOURCE_DIGEST = _source_digest()


def kept(key: str, work_out: Callable[[], Arrays]) -> Arrays:
    """`key` must tell apart all that could change the result, beside schedlab and its libraries."""
    folder = Path(os.environ.get("SCHEDLAB_CACHE") or user_cache_path("schedlab"), "results")
    path = folder / f"{hashlib.sha256(repr((SOURCE_DIGEST, _versions(), key)).encode()).hexdigest()}.npz"
    # A zip file has checksums, and damage raises errors of many kinds.
    with suppress(Exception), path.open("rb") as file:
        return dict(np.load(file))
    result, content = work_out(), io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **result)
    with suppress(SchedlabError, OSError):
        write_atomically(path, content.getvalue())
        _remove_old(folder)
    return result


@cache
def _versions() -> list[str]:
    return [platform.platform(), platform.python_version(), *map(version, LIBRARIES)]


@cache
def _remove_old(folder: Path) -> None:
    for path in folder.glob("?" * 64 + ".npz"):
        if path.stat().st_mtime < time.time() - KEPT_FOR_S:
            path.unlink()
