"""A trace as the user gives it: its files, and their text, unpacked if need be.

A trace is UTF-8 text, plain or packed with gzip, bzip2, xz or zstd. Its content tells the format.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from xopen import xopen

from schedlab.errors import SchedlabError

# What a format's `sniff` may answer, beside False and True. The highest answer wins.
PARTLY = 0.25
"""Something is missing, and reading will say what."""
POSSIBLY = 0.5
"""It can be read, but is more likely another format."""
CERTAINLY = 2.0

MAX_BYTES = 2**30
MAX_LOG_BYTES, MAX_LOG_LINES = 2**32, 30_000_000
HEAD_CHARACTERS, PIECE_CHARACTERS = 2**16, 2**21
MAX_LINE_CHARACTERS = 2**24
MAX_FILES = 100_000


@dataclass(frozen=True)
class Source:
    """What a format's `parse` takes."""

    path: Path
    columns: str | None = None
    """As `--columns` gives them."""
    content: str | None = None
    """Text that stands in for the file's own."""

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def head(self) -> str:
        return read_head(self.path) if self.content is None else self.content[:HEAD_CHARACTERS]

    def pieces(self, most_lines: int | None = None) -> Iterator[str]:
        return _read_pieces(self.path, most_lines) if self.content is None else _pieces_of(self.content)


class CutOff(SchedlabError):
    """A log that is still being written may end like this."""


def read_text(path: Path, limit: int | None = None) -> str:
    """The text with `\\n` line ends. Bytes that aren't UTF-8 stay distinct, as `\\xe9`."""
    _require_within(path, limit or MAX_BYTES)
    with _opened(path) as file:
        text: str = file.read()
    require_text(text, path)
    return text


def require_text(text: str, path: Path) -> None:
    _refuse_binary(text, path)
    if not text or text.isspace():
        raise SchedlabError(f"{path} is empty.")


def _read_pieces(path: Path, most_lines: int | None = None) -> Iterator[str]:
    """The same text in pieces of whole lines. Without `most_lines`, it may be as large as any log."""
    _require_within(path, MAX_BYTES if most_lines else MAX_LOG_BYTES, most_lines or MAX_LOG_LINES)
    with _opened(path) as file:
        while piece := file.read(PIECE_CHARACTERS):
            _refuse_binary(piece, path)
            if len(rest := file.readline(MAX_LINE_CHARACTERS)) == MAX_LINE_CHARACTERS:
                raise SchedlabError(
                    f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters. Remove it."
                )
            yield piece + rest


def _pieces_of(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def read_lines(path: Path) -> Iterator[str]:
    """The same text by line, as far as it goes where the archive is cut off."""
    size = 0
    with _opened(path) as file:
        while line := file.readline(MAX_BYTES + 1 - size):
            size += len(line)
            require_few(size, MAX_BYTES, "bytes", path)
            yield line


def read_head(path: Path) -> str:
    """Enough of the text to tell its format, even where the archive is cut off later."""
    head = ""
    try:
        with _opened(path) as file:
            while piece := file.readline(min(1024, HEAD_CHARACTERS - len(head))):
                head += piece
    except CutOff:
        if not head:
            raise
    return head


@contextmanager
def _opened(path: Path, *, as_text: bool = True) -> Iterator[IO[Any]]:
    if not path.is_file():
        raise SchedlabError(f"can't read {path}: {'it is a folder' if path.is_dir() else 'no such file'}.")
    try:
        with (
            path.open("rb") as named,
            # Given no name, xopen goes by the content. Browsers unpack a download and leave it its `.gz`.
            open(named.fileno(), "rb", closefd=False) as nameless,
            xopen(nameless, "rt", threads=0, encoding="utf-8-sig", errors="backslashreplace")
            if as_text
            else xopen(nameless, "rb", threads=0) as file,
        ):
            yield file
    except SchedlabError:
        raise
    except EOFError:
        raise CutOff(f"{path} is cut off: the archive ends early. Copy or download it again.") from None
    except Exception as error:  # Each codec has an error type of its own.
        raise SchedlabError(f"can't read {path}: {error}.") from None


def _refuse_binary(text: str, path: Path) -> None:
    if "\0" in text:
        raise SchedlabError(
            f"{path} is not UTF-8 text. Save it in UTF-8 (gzip, bz2 or xz is fine). "
            "Unpack a zip or tar archive first."
        )


def _require_within(path: Path, most_bytes: int, most_lines: int | None = None) -> None:
    """A first pass that keeps nothing, so that a refusal takes little time and no memory."""
    size = lines = 0
    with _opened(path, as_text=False) as file:
        require_few(path.stat().st_size, most_bytes, "bytes", path)
        while block := file.read(PIECE_CHARACTERS):
            size += len(block)
            require_few(size, most_bytes, "bytes", path)
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # `count` is slower.
            require_few(lines, most_lines or lines, "lines", path)


def require_few(count: int, most: int, what: str, source: Path | str) -> None:
    if count > most:
        raise SchedlabError(f"{source} holds more than the limit of {most:,} {what}. Use a part of it.")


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
