"""Loading `FILE.py:NAME`, the way that users bring their own code."""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from schedlab.errors import SchedlabError, unknown_name

MODULE_PREFIX = "schedlab_plugin_"


def is_reference(text: str) -> bool:
    return text.endswith(".py") or ".py:" in text


def absolute(reference: str) -> str:
    """The same reference, valid from any working directory."""
    file, name = _split(reference)
    return f"{Path(file).resolve()}:{name}"


def short_name(reference: str) -> str:
    return reference.rpartition(":")[2]


def load(reference: str) -> Any:
    file, name = _split(reference)
    module = _run(Path(file))
    if not hasattr(module, name):
        defined = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise unknown_name(f"name in {file}:", name, defined)
    return getattr(module, name)


def failure(error: Exception, file: str) -> SchedlabError:
    """An exception in a user's file, as one line that says where."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else file
    return SchedlabError(f"{place}: {type(error).__name__}: {error}")


@contextmanager
def blaming(reference: str, hint: str = "") -> Iterator[None]:
    """Report whatever goes wrong inside as a fault of the user's file."""
    try:
        yield
    except SchedlabError:
        raise
    except Exception as error:
        raise SchedlabError(f"{failure(error, _split(absolute(reference))[0])}. {hint}".strip()) from error


@contextmanager
def blaming_any_file() -> Iterator[None]:
    """Report an exception that passed through any user's file as a fault of that file."""
    try:
        yield
    except SchedlabError:
        raise
    except Exception as error:
        for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
            if frame.f_globals.get("__name__", "").startswith(MODULE_PREFIX):
                raise failure(error, frame.f_code.co_filename) from error
        raise


def _split(reference: str) -> tuple[str, str]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise SchedlabError(f"'{reference}' must name a file and something in it, as FILE.py:NAME.")
    return file, name


def _run(path: Path) -> ModuleType:
    if not path.is_file():
        raise SchedlabError(f"can't read {path}: no such file.")
    path = path.resolve()
    source = path.read_bytes()
    # Named after its content, so that a file edited within one process runs anew.
    name = f"{MODULE_PREFIX}{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # As a script can, it may import the files beside it.
    try:
        # Not through the loader, whose bytecode cache misses an edit made within the same second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise failure(error, str(path)) from error
    return module
