"""The two ways that users bring their own code: `FILE.py:NAME`, and an installed package's entry points."""

import hashlib
import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from schedlab.code_digest import EVERYTHING, code_digest
from schedlab.errors import SchedlabError, unknown_name

MODULE_PREFIX = "schedlab_plugin_"
Group = Literal["worlds", "policies", "learners", "formats", "baselines"]

_digests_as_loaded: dict[str, str] = {}
_folders: set[Path] = set()


def is_reference(text: str) -> bool:
    return text.endswith(".py") or ".py:" in text


def is_file_reference(text: str) -> bool:
    """Whether it is a whole `FILE.py:NAME`, and the file is there."""
    file, _, name = text.rpartition(":")
    return file.endswith(".py") and name.isidentifier() and Path(file).is_file()


def absolute(reference: str) -> str:
    """The same reference, valid from any working directory."""
    file, name = _split(reference)
    return f"{Path(file).resolve()}:{name}"


def short_name(reference: str) -> str:
    return reference.rpartition(":")[2]


def world_name(key: str) -> str:
    """What runs and checkpoints call a world. It has no path, so the file may move, and they can't run it."""
    return short_name(key).lower()


def load(reference: str) -> Any:
    file, name = _split(reference)
    module = _run(Path(file))
    if not hasattr(module, name):
        defined = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise unknown_name(f"name in {file}:", name, defined)
    _digests_as_loaded[absolute(reference)] = digest(reference)
    return getattr(module, name)


def digest(reference: str) -> str:
    """Of the code that it depends on, in its file and in those beside it. Nothing is run."""
    file, name = _split(reference)
    path = _existing(Path(file))
    return _digest(path, name, path.parent)


def digest_as_loaded(reference: str) -> str:
    return _digests_as_loaded.get(absolute(reference)) or digest(reference)


def installed_digest(entry: EntryPoint) -> str:
    """Of the code that it depends on in its package, or of the package's version if it has no source."""
    package = entry.module.partition(".")[0]
    spec = importlib.util.find_spec(entry.module)
    path = Path(getattr(spec, "origin", None) or "")
    if path.suffix != ".py" or not path.is_file():
        return entry.dist.version if entry.dist else ""
    root = path.parents[entry.module.count(".") + (path.name == "__init__.py")]
    return _digest(path, entry.attr or EVERYTHING, root, package)


def _digest(path: Path, name: str, root: Path, package: str | None = None) -> str:
    try:
        return code_digest(path, name, root, package)
    except (SyntaxError, OSError, RecursionError) as error:
        raise failure(error, str(getattr(error, "filename", None) or path)) from error


def installed(group: Group) -> dict[str, EntryPoint]:
    """By name, in lower case. Nothing is imported, but looking takes a moment: try built-in names first."""
    return {entry.name.lower(): entry for entry in entry_points(group=f"schedlab.{group}")}


def origin(entry: EntryPoint) -> str:
    return f"'{entry.name} = {entry.value}' of the package {entry.dist.name if entry.dist else 'unknown'}"


def load_installed(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise SchedlabError(
            f"can't load {origin(entry)}: {type(error).__name__}: {error}. Mend or uninstall that package."
        ) from error


def failure(error: Exception, file: str, elsewhere: str | None = None) -> SchedlabError:
    """An exception as one line that says where in a user's file it was, or else names `elsewhere`."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f"{file}, line {lines[-1]}" if lines else elsewhere or file
    kind = "" if elsewhere and isinstance(error, SchedlabError) else f"{type(error).__name__}: "
    return SchedlabError(f"{place}: {kind}{error}")


def last_words(error: Exception) -> str:
    """An exception as a sentence."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}".rstrip(".: ") + "."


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
def blaming_class(own: type, name: str) -> Iterator[None]:
    """Report whatever goes wrong inside by its line in the class's file, or else by the class's `name`."""
    try:
        yield
    except Exception as error:
        raise failure(error, inspect.getfile(own), name) from error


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


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise SchedlabError(f"can't read {path}: no such file.")
    return path.resolve()


def _run(path: Path) -> ModuleType:
    path = _existing(path)
    source = path.read_bytes()
    # Named after its content, so that a file edited within one process runs anew.
    name = f"{MODULE_PREFIX}{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    _import_from(path.parent)
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader, whose bytecode cache misses an edit made within the same second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise failure(error, str(path)) from error
    return module


def _import_from(folder: Path) -> None:
    """As a script does, a file imports those beside it, and not their namesakes beside an earlier file."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    _folders.add(folder)
    for other in _folders - {folder}:
        if not (namesakes := _modules_in(folder) & _modules_in(other)):
            continue
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in namesakes and other in _file_of(module).parents:
                del sys.modules[name]
        if str(other) in sys.path[: sys.path.index(str(folder))]:
            sys.path.remove(str(folder))
            sys.path.insert(sys.path.index(str(other)), str(folder))


def _file_of(module: ModuleType) -> Path:
    return Path(vars(module).get("__file__") or "")


def _modules_in(folder: Path) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([str(folder)])} - {"schedlab"}
