"""The files of a folder that holds a trace."""

import os
import re
from pathlib import Path

from schedlab.errors import SchedlabError

MAX_FILES = 100_000


def files_under(folder: Path) -> list[Path]:
    """All but the hidden ones, with numbers in their order: 2g before 10g."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise SchedlabError(f"{folder} holds over {MAX_FILES:,} files. Give a folder within it.")
    return sorted(filter(Path.is_file, files), key=_natural)


def printable(path: Path | str) -> str:
    """A file's name may hold bytes that aren't UTF-8, and a job's may not."""
    return os.fsencode(Path(path).as_posix()).decode(errors="backslashreplace")


def _refuse(error: OSError) -> None:
    raise SchedlabError(f"can't read {error.filename}: {error.strerror}.")


def _natural(path: Path) -> tuple[list[str | int], Path]:
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path
