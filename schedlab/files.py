"""Writing results without losing anything that is already on disk."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from schedlab.errors import SchedlabError

PathLike = str | os.PathLike[str]


def default_out(stem: str, suffix: str = "") -> Path:
    """An unused path under `runs/`."""
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path("runs", f"{name}{f'-{n}' if n > 1 else ''}{suffix}") for n in count(1))
    return next(path for path in paths if not path.exists())


def require_unused(path: Path, *, folder: bool = False) -> None:
    """Refuse a path that holds anything, before time is spent on what would go there."""
    if path.exists() and not (folder and path.is_dir() and not any(path.iterdir())):
        raise SchedlabError(f"{path} already exists, and nothing is overwritten. Choose another --out.")
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    if not parent.is_dir():
        raise SchedlabError(f"{parent} is a file, so {path} can't be made. Choose another --out.")


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash at any moment, `path` holds its old content or the new, whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def as_spreadsheet_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
