"""Writing results without losing anything that is already on disk."""

import hashlib
import io
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import filelock

from schedlab.errors import SchedlabError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 100_000
# How locks and half-written files begin. Those that a kill leaves behind are in nobody's way.
SCRATCH = ".schedlab-"


def default_out(stem: str, suffix: str = "") -> Path:
    """A new path under `runs/`. Its random part keeps apart commands that start in the same second."""
    return Path("runs", f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}{suffix}")


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep other commands out of it. One that stays empty is removed again."""
    if os.path.lexists(folder) and not os.path.isdir(folder):  # noqa: PTH112  (It never raises.)
        raise _taken(folder, "--out")
    with _locked(folder / f"{SCRATCH}lock", folder, "--out"):
        yield


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Around all the work whose results go into `folder`, which must be new or empty."""
    with sole_writer(folder):
        require_empty(folder)
        yield


@contextmanager
def new_file(path: Path, flag: str = "--out") -> Iterator[None]:
    """Around all the work whose result goes to `path`, which must be new. Write it with `write_new`."""
    if os.path.lexists(path):
        raise _taken(path, flag)
    name = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    with _locked(path.parent / f"{SCRATCH}{name}.lock", path, flag):
        with writing(path), suppress(FileNotFoundError):
            path.lstat()  # It refuses a name that is too long.
            raise _taken(path, flag)
        yield


def require_unused(path: Path, *, flag: str = "--out") -> None:
    """Refuse a file that exists or can't be written, before time is spent on what would go there."""
    with new_file(path, flag):
        pass


def require_empty(folder: Path) -> None:
    if any(not each.name.startswith(SCRATCH) for each in folder.iterdir()):
        raise _taken(folder, "--out")


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Name the file in a failure, which a full disk's error doesn't."""
    try:
        yield
    except OSError as error:
        raise SchedlabError(f"can't write {path}: {error.strerror or error}.") from error


def write_new(path: Path, content: bytes) -> None:
    """Like `write_atomically`, but a file that has appeared there since the work began stays."""
    with _staged(path, content) as partial:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            spare = _spare_name(path, "new")
            partial.replace(spare)
            raise SchedlabError(
                f"{path} appeared meanwhile, and nothing is overwritten. The result is in {spare}."
            ) from None
        partial.replace(path)


def write_atomically(path: Path, content: bytes) -> None:
    """For schedlab's own files. After a crash, `path` holds its old content or the new, whole."""
    with _staged(path, content) as partial:
        partial.replace(path)


def set_aside(path: Path, why: str) -> Path:
    """Rename a file that is in the way, as from `best.safetensors` to `best.damaged.safetensors`."""
    with writing(path):
        return path.rename(_spare_name(path, why))


def _spare_name(path: Path, word: str) -> Path:
    names = (path.with_stem(f"{path.stem}.{word}{f'-{n}' if n > 1 else ''}") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def _staged(path: Path, content: bytes) -> Iterator[Path]:
    partial = path.with_name(f"{SCRATCH}{secrets.token_hex(8)}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            yield partial
        finally:
            with suppress(OSError):
                partial.unlink()


@contextmanager
def _locked(lock: Path, out: Path, flag: str) -> Iterator[None]:
    """The lock lies with the results, where every container and machine sees it. It ends with the process."""
    missing = list(itertools.takewhile(lambda folder: not os.path.lexists(folder), lock.parents))
    with ExitStack() as stack:
        for folder in reversed(missing):
            stack.callback(_quietly, folder.rmdir)
        try:
            if (above := lock.parents[len(missing)]).is_file():
                raise SchedlabError(f"{above} is a file, so {out} can't be made. Choose another {flag}.")
            lock.parent.mkdir(parents=True, exist_ok=True)
            # An empty file, such as the lock, still fits on a full disk.
            with TemporaryFile(prefix=SCRATCH, dir=lock.parent) as probe:
                probe.write(b"\0")
            stack.enter_context(filelock.FileLock(lock, timeout=0))
        except filelock.Timeout:
            raise SchedlabError(
                f"another command is writing to {out}. Wait, or choose another {flag}."
            ) from None
        except OSError as error:
            raise SchedlabError(f"can't write {out}: {error.strerror}. Choose another {flag}.") from None
        # While it is held: filelock turns away whoever has opened it and finds it unlinked.
        stack.callback(_quietly, lock.unlink)
        yield


def _quietly(remove: Callable[[], None]) -> None:
    with suppress(OSError):
        remove()


def _taken(path: Path, flag: str) -> SchedlabError:
    return SchedlabError(f"{path} already exists, and nothing is overwritten. Choose another {flag}.")


def as_csv(table: "pd.DataFrame") -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    content = io.BytesIO()
    content.write(_by_pandas(table[:0], header=True))
    for first in range(0, len(table), ROWS_AT_ONCE):
        rows = table[first : first + ROWS_AT_ONCE]
        text = {name: _defused(column) for name, column in rows.select_dtypes(exclude="number").items()}
        rows = rows.assign(**text)
        content.write(_by_arrow(rows) or _by_pandas(rows, header=False))
    return content.getvalue()


def _defused(column: "pd.Series") -> "pd.Series":
    if column.dtype == "str" and not column.str.startswith(FORMULA_STARTS).any():
        return column
    return column.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
    )


def _by_pandas(rows: "pd.DataFrame", *, header: bool) -> bytes:
    return str(rows.to_csv(index=False, header=header, lineterminator="\n")).encode()


def _by_arrow(rows: "pd.DataFrame") -> bytes | None:
    """Many times as fast, and the same bytes, for whole numbers and for text that needs no quotes."""
    import pyarrow.csv  # `--help` needs this module, and Arrow is slow to import.

    if not all(kind.kind in "iu" or kind.name in ("str", "category") for kind in rows.dtypes):
        return None
    content, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    try:
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(rows, preserve_index=False), content, options)
    except pyarrow.ArrowInvalid:
        return None
    return content.getvalue()
