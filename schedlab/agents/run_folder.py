"""Where a run keeps the checkpoints that play."""

import os
from pathlib import Path

from schedlab.agents import pretrained
from schedlab.errors import SchedlabError
from schedlab.files import PathLike

BEST = "best.safetensors"


def checkpoints(run: PathLike) -> list[Path]:
    """The files that a checkpoint's path, a run folder or `pretrained:NAME` means: one a seed."""
    if pretrained.is_named(os.fspath(run)):
        return [pretrained.file(os.fspath(run))]
    path = Path(run)
    if not path.exists():
        raise SchedlabError(f"can't read {path}: no such run folder or checkpoint.")
    files = [path] if path.is_file() else sorted([*path.glob(BEST), *path.glob(f"seed-*/{BEST}")])
    if not files:
        raise SchedlabError(f"{path} holds no checkpoint. Name the --out folder of `schedlab train`.")
    return files
