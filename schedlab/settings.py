"""Settings are flat structs, whose fields serve as flags, TOML keys and keyword arguments alike."""

import math
import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
import numpy as np
import tomli

from schedlab import plugins
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike

CONFIG = "config.toml"
SUITE, SUITE_VERSION = "suite", 1
# Only a config file that holds a suite has the later format.
CONFIG_VERSION, SUITE_CONFIG_VERSION = 1, 2
ONE_TRACE = "this takes one trace, and only train, compare and Gymnasium take several. Give one --trace."
UNSTORED = ("out", "resume", "allow_pickle")
# Options that name a file, where they are text: a world's `nodes` may also be a number.
PATHS = ("trace", "speeds", "cluster", "nodes")
MAX_TOML_BYTES, MAX_TOML_DEPTH = 2**22, 100

# An option as a flag, a TOML file or a keyword argument gives it. It may be anything until `build` checks it.
Value = Any
Values = dict[str, Value]


class Settings(msgspec.Struct, kw_only=True):
    """Subclass it with annotated fields that have defaults. Each field becomes a flag."""

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        """What a stored config means, where it lacks an option because it is older than that."""
        return stored

    def settled(self) -> Self:
        """With what only the files that it names can tell."""
        return self


S = TypeVar("S", bound=Settings)
Device = Literal["auto", "cpu", "cuda"]


def about(description: str, **limits: Value) -> msgspec.Meta:
    """A field's help text and limits (`ge`, `gt`, `le`, `lt`), for use in `Annotated`."""
    return msgspec.Meta(description=description, **limits)


class Compute(Settings):
    """Where a command runs."""

    device: Annotated[Device, about("where worlds run; auto takes the faster")] = "auto"
    threads: Annotated[int, about("how many cores to use; all by default", ge=1, le=1024)] | None = None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def build(kind: type[S], values: Mapping[str, Value]) -> S:
    """Check and convert those of `values` that are fields of `kind`."""
    return kind(**_converted(kind, values))


def as_stored(kind: type[Settings], values: Mapping[str, Value]) -> Values:
    """Like `resolved`, for just those `values`, which needn't fit together."""
    return {name: _absolute(name, value) for name, value in _converted(kind, values).items()}


def _converted(kind: type[Settings], values: Mapping[str, Value]) -> Values:
    return {
        field.name: _convert(field.name, values[field.name], field.type)
        for field in msgspec.structs.fields(kind)
        if values.get(field.name) is not None
    }


def _convert(name: str, value: object, annotation: object) -> object:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, np.generic):
        value = value.item()
    try:
        converted = msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        if name == "trace" and isinstance(value, list | tuple) and value:
            if len(value) > 1:
                raise SchedlabError(ONE_TRACE) from None
            return _convert(name, value[0], annotation)
        if is_path(name, value) and Path(str(value)).is_file():
            raise SchedlabError(
                f"{flag(name)} is a count here, and {value} is a file. See --cluster."
            ) from None
        if choices := _choices(msgspec.inspect.type_info(annotation)):
            raise unknown_name(flag(name), str(value), choices) from None
        reason = str(error).replace("`", "").replace(" | null", "").split(", got")[0]
        raise SchedlabError(f"{flag(name)} can't be {value!r}: {reason.lower()}.") from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise SchedlabError(f"{flag(name)} can't be {value!r}: expected a finite number.")
    return converted


def _choices(declared: msgspec.inspect.Type) -> list[str]:
    match declared:
        case (
            msgspec.inspect.Metadata(type=inner)
            | msgspec.inspect.UnionType(types=(inner, msgspec.inspect.NoneType()))
        ):
            return _choices(inner)
        case msgspec.inspect.LiteralType(values=values):
            return list(map(str, values))
    return []


def is_several_traces(options: type[Settings], trace: object) -> bool:
    """Whether it is a list, and the world's own `trace` option takes none."""
    declared = {field.name: field.type for field in msgspec.structs.fields(options)}
    try:
        msgspec.convert(["a"], declared.get("trace", list))
    except msgspec.ValidationError:
        return isinstance(trace, list | tuple)
    return False


def reject_unknown(names: Iterable[str], *kinds: type[Settings]) -> None:
    known = [field for kind in kinds for field in kind.__struct_fields__]
    for name in names:
        if name == SUITE and name not in known:
            raise SchedlabError(ONE_TRACE)
        if name not in known:
            raise unknown_name("option", flag(name), map(flag, known))


def as_dict(settings: Settings) -> Values:
    """The fields that have a value."""
    return {name: value for name, value in msgspec.structs.asdict(settings).items() if value is not None}


def resolved(*chosen: Settings) -> Values:
    """The options as they are stored: valid from any working directory, and without the `UNSTORED`."""
    values = {name: value for each in chosen for name, value in as_dict(each).items() if name not in UNSTORED}
    return {name: _absolute(name, value) for name, value in values.items()}


def is_path(name: str, value: object) -> bool:
    return name in PATHS and isinstance(value, str | None) and not (name == "nodes" and is_count(value))


def is_count(value: object) -> bool:
    """A number, also as text, unless a file has that name."""
    is_text = isinstance(value, str) and value.strip().lstrip("+-").isdecimal()
    return isinstance(value, int) or (is_text and not Path(str(value)).exists())


def _absolute(name: str, value: Value) -> object:
    if isinstance(value, list):
        return [_absolute(name, each) for each in value]
    if is_path(name, value):
        return str(Path(value).resolve())
    return plugins.absolute(value) if isinstance(value, str) and plugins.is_reference(value) else value


def render_config(world: str, values: Mapping[str, Value]) -> bytes:
    version = SUITE_CONFIG_VERSION if is_suite(SUITE, values.get(SUITE)) else CONFIG_VERSION
    return msgspec.toml.encode({"format": version, "world": world, **values})


def is_suite(name: str, value: object) -> bool:
    """Whether the option holds traces by name, as a suite is stored."""
    return name == SUITE and isinstance(value, Mapping)


def overridden(stored: Mapping[str, Value], given: Mapping[str, Value], *kinds: type[Settings]) -> Values:
    """Given traces replace the stored ones, as a suite or not, unless `suite` is an option of `kinds`."""
    is_own = any(SUITE in kind.__struct_fields__ for kind in kinds)
    replaced = ("trace", SUITE) if given.keys() & {"trace", SUITE} and not is_own else ()
    return {name: value for name, value in stored.items() if name not in replaced} | dict(given)


def merged(
    config: PathLike | None, options: Mapping[str, Value], world: str | None = None, *needed: type[Settings]
) -> Values:
    """A TOML file's options, overridden by those given directly.

    A file that another command wrote holds more than is `needed`, and the rest of it is passed over.
    It can't make code run: what it names must be given again.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if config is None:
        return given
    values = from_file(config, world, *needed)
    if is_stored(config):
        unnamed = {name: value for name, value in code_in(values).items() if name not in given}
        if needed:
            refuse_code(config, unnamed)
        values = {name: value for name, value in values.items() if name not in (*unnamed, "allow_pickle")}
    return overridden(values, given, *needed)


def from_file(config: PathLike, world: str | None, *needed: type[Settings]) -> Values:
    """With any code that it names, which is for the caller to refuse where the file `is_stored`."""
    values = read_toml(config)
    named = values.pop("world", world)
    if world is not None and plugins.world_name(str(named)) != plugins.world_name(world):
        raise SchedlabError(f"{config} is for the {named} world, not for {world}.")
    version = values.pop("format", None)
    if str(version) not in map(str, (None, CONFIG_VERSION, SUITE_CONFIG_VERSION)):
        raise SchedlabError(f"{config} has format {version}, not 1 or 2. Upgrade schedlab.")
    if version and needed:
        for kind in needed:
            values = kind.with_old_defaults(values)
        names = [name for kind in needed for name in kind.__struct_fields__] + ([SUITE] if world else [])
        return {name: values[name] for name in names if name in values}
    return values


def is_stored(config: PathLike) -> bool:
    """Whether it belongs to a run or a report, which may be anybody's, and isn't a file of the user's own."""
    path = Path(config)
    return "format" in read_toml(path) or has_checkpoints(path.parent)


def has_checkpoints(folder: Path) -> bool:
    names = ("best", "last", "seed-*/best", "seed-*/last")
    return any(any(folder.glob(f"{name}.safetensors")) for name in names)


def code_in(values: Mapping[str, Value]) -> Values:
    """The options that name a Python file. Some are put in lower case before they are looked up.

    A suite isn't among them, as its reader refuses any code.
    """

    def is_code(value: object) -> bool:
        if isinstance(value, list | tuple | dict):
            return any(map(is_code, value.values() if isinstance(value, dict) else value))
        return isinstance(value, str) and plugins.is_reference(value.lower())

    return {
        name: value
        for name, value in values.items()
        if is_code(value) and not (is_path(name, value) or is_suite(name, value))
    }


def refuse_code(source: PathLike, unnamed: Mapping[str, Value]) -> None:
    if unnamed:
        words = [
            str(word)
            for name, value in unnamed.items()
            for each in (value if isinstance(value, list) else [value])
            for word in (flag(name), each)
        ]
        flags = "".join(letter if letter.isprintable() else "?" for letter in shlex.join(words))
        raise SchedlabError(
            f"{source} names Python code, and schedlab runs only files that you name. To run it, add {flags}"
        )


def world_in(config: PathLike | None) -> str | None:
    """The world that a TOML file says it is for."""
    if config is None or (named := read_toml(config).get("world")) is None:
        return None
    if is_stored(config) and code_in({"world": named}):
        raise SchedlabError(f"{config} names a Python file as its world. To run it, give it as WORLD.")
    return str(named)


def only(kind: type[S], config: PathLike | None, options: Mapping[str, Value]) -> S:
    """For a call whose options are all of one kind."""
    values = merged(config, options, None, kind)
    reject_unknown(values, kind)
    return build(kind, values)


def read_toml(path: PathLike) -> Values:
    """Not by `tomllib`, which a long dotted key keeps busy for hours."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TOML_BYTES + 1)
        values = tomli.loads(text) if len(text) <= MAX_TOML_BYTES else None
        if _depth(values) > MAX_TOML_DEPTH:
            raise RecursionError
    except OSError as error:
        raise SchedlabError(f"can't read {path}: {error.strerror}.") from None
    except RecursionError:
        raise SchedlabError(f"{path} is nested too deeply: the limit is {MAX_TOML_DEPTH} levels.") from None
    except ValueError as error:
        raise SchedlabError(f"{path} is not a TOML file in UTF-8: {error}") from None
    if values is None:
        raise SchedlabError(f"{path} holds more than the limit of {MAX_TOML_BYTES:,} bytes for TOML.")
    return with_plain_keys(values, path)


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def with_plain_keys(table: Mapping[str, Value], source: PathLike = "a table") -> Values:
    """Keys may be spelled like flags, and in any letter case."""
    spellings: dict[str, str] = {}
    for key in table:
        if (other := spellings.setdefault(key.lower().replace("-", "_"), key)) != key:
            raise SchedlabError(f"{source} has both {other!r} and {key!r}, which are one key. Remove one.")
    return {plain: table[key] for plain, key in spellings.items()}
