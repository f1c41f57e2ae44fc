"""A suite's entries as the user gave them: in a file, as a table, or as a list of traces."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path, PurePath
from typing import NamedTuple

from schedlab import plugins, settings
from schedlab.envs.registry import world_options
from schedlab.errors import SchedlabError, unknown_name
from schedlab.settings import SUITE_VERSION, Value, Values

HELD_OUT = "held_out"
# What results call all traces together.
ALL = "all"
MAX_TRACES, MAX_NAME_LENGTH = 500, 200
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
LAYOUT = 'Give each trace a table [traces.NAME], with trace = "FILE" and its other options.'


class Entry(NamedTuple):
    values: Values
    """Its world's options."""
    is_held_out: bool = False


def entries_of_suite(key: str, source: Value) -> tuple[Values, dict[str, Entry]]:
    """The options for all its traces, and its entries. `source` is a file, or its table `traces`."""
    if isinstance(source, Mapping):
        return {}, _entries(key, source, "the suite", Path())
    if not isinstance(source, str | os.PathLike):
        raise SchedlabError(f"--suite can't be {source!r}: expected a TOML file, or the traces by name.")
    path = Path(source)
    table = settings.read_toml(path)
    if "traces" not in table:
        raise SchedlabError(f"{path} lists no traces. {LAYOUT}")
    if str(version := table.pop("format", SUITE_VERSION)) != str(SUITE_VERSION):
        raise SchedlabError(f"{path} has format {version}, not {SUITE_VERSION}. Upgrade schedlab.")
    if plugins.world_name(str(named := table.pop("world", key))) != plugins.world_name(key):
        raise SchedlabError(f"{path} is for the world '{named}', not for {key}.")
    entries = _entries(key, table.pop("traces"), str(path), path.parent)
    return _options(key, table, str(path), path.parent), entries


def entries_of_list(traces: Iterable[Value]) -> dict[str, Entry]:
    """A file that is listed twice counts once. Each gets the shortest name that tells it from the others."""
    listed = list(traces)
    _require_some(listed, "--trace")
    paths: dict[Path, str] = {}
    for trace in listed:
        if not isinstance(trace, str | os.PathLike) or "\0" in os.fspath(trace):
            raise SchedlabError(f"--trace can't list {trace!r}: expected a path. For options, use a suite.")
        paths.setdefault(Path(trace).resolve(), os.fspath(trace))
    names = {trace: list(dict.fromkeys(_names(trace))) for trace in paths.values()}
    uses = Counter(name for each in names.values() for name in each)
    return {
        next((name for name in each if uses[name] == 1 and name.lower() != ALL), trace): Entry(
            {"trace": trace}
        )
        for trace, each in names.items()
    }


def _names(trace: str) -> Iterator[str]:
    """Without its endings and with them, and then after more and more of its folders."""
    path = PurePath(os.path.abspath(trace))  # noqa: PTH100  (A link keeps its own name.)
    bare = PurePath(path.stem if path.suffix.lower() in COMPRESSED else path.name)
    stem = bare.stem if bare.suffix[1:].isalpha() else bare.name
    for folders in range(len(path.parts)):
        for name in (stem, path.name):
            yield PurePath(*path.parts[-1 - folders : -1], name).as_posix()


def _entries(key: str, tables: Value, source: str, folder: Path) -> dict[str, Entry]:
    if not (isinstance(tables, Mapping) and all(isinstance(each, Mapping) for each in tables.values())):
        raise SchedlabError(f"{source} must hold a table of options for each trace's name. {LAYOUT}")
    _require_some(tables, source)
    entries = {}
    for name, table in tables.items():
        _check_name(name, source)
        place = f"trace '{name}' of {source}"
        values = settings.with_plain_keys(table, place)
        if settings.is_several_traces(world_options(key), values.get("trace")):
            raise SchedlabError(f"{place} lists several files. {LAYOUT}")
        is_held_out = str(values.pop(HELD_OUT, False)).lower()
        if is_held_out not in ("true", "false"):
            raise SchedlabError(f"{place}: {HELD_OUT} must be true or false.")
        entries[name] = Entry(_options(key, values, place, folder, "trace", HELD_OUT), is_held_out == "true")
    return entries


def _options(key: str, values: Values, place: str, folder: Path, *of_entries: str) -> Values:
    """`of_entries` are the keys that only a trace's own table may have."""
    known = [name for name in world_options(key).__struct_fields__ if name != "trace" or of_entries]
    for name, value in values.items():
        if name not in known and isinstance(value, Mapping) and of_entries:
            raise SchedlabError(f'{place} holds a table. Quote a name with a dot, as in [traces."a.b"].')
        if name not in known and name in ("trace", HELD_OUT) and not of_entries:
            raise SchedlabError(f"{place} has {name} outside any trace's table. {LAYOUT}")
        if name not in known:
            raise SchedlabError(f"{place}: {unknown_name('option', name, [*known, *of_entries[1:]])}")
    for name in settings.code_in(values):
        raise SchedlabError(
            f"{place} names Python code, which a suite can't run. Give {settings.flag(name)} to the command."
        )
    return {
        name: _from(folder, value, place) if settings.is_path(name, value) else value
        for name, value in values.items()
        if value is not None
    }


def _from(folder: Path, path: str, place: str) -> str:
    if not path or "\0" in path:
        raise SchedlabError(f"{place}: {path!r} is no file's name.")
    return str(folder / path)


def _check_name(name: object, source: str) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise SchedlabError(
            f"{source} can't call a trace {name!r:.50}. Use 1 to {MAX_NAME_LENGTH} printable characters."
        )
    if name.strip().lower() == ALL:
        raise SchedlabError(f"{source} calls a trace '{name}', as results call all together. Rename it.")


def _require_some(traces: Sized, source: str) -> None:
    if not traces:
        raise SchedlabError(f"{source} lists no traces. Give at least one.")
    if len(traces) > MAX_TRACES:
        raise SchedlabError(f"{source} lists {len(traces):,} traces, and the limit is {MAX_TRACES:,}.")
