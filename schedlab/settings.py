"""Settings are flat structs, whose fields serve as flags, TOML keys and keyword arguments alike."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Subclass it with annotated fields that have defaults. Each field becomes a flag."""


S = TypeVar("S", bound=Settings)


def about(description: str, **limits: float) -> msgspec.Meta:
    """A field's help text and limits (`ge`, `gt`, `le`, `lt`), for use in `Annotated`."""
    return msgspec.Meta(description=description, **limits)  # type: ignore[arg-type]


class Compute(Settings):
    """Where a command runs."""

    device: Annotated[Literal["auto", "cpu", "cuda"], about("worlds run on the CPU so far")] = "auto"
    threads: Annotated[int, about("how many cores to use; all by default", ge=1, le=1024)] | None = None

    def __post_init__(self) -> None:
        if self.device == "cuda":
            raise SchedlabError("worlds and learners run only on the CPU so far. Use --device cpu.")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def build(kind: type[S], values: Mapping[str, Any]) -> S:
    """Check and convert those of `values` that are fields of `kind`."""
    checked = {
        field.name: _convert(field.name, values[field.name], field.type)
        for field in msgspec.structs.fields(kind)
        if values.get(field.name) is not None
    }
    return kind(**checked)


def _convert(name: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, np.generic):
        value = value.item()
    try:
        converted = msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        declared = msgspec.inspect.type_info(annotation)
        if choices := getattr(getattr(declared, "type", declared), "values", None):
            raise unknown_name(flag(name), str(value), choices) from None
        reason = str(error).replace("`", "").replace(" | null", "").split(", got")[0]
        raise SchedlabError(f"{flag(name)} can't be {value!r}: {reason.lower()}.") from None
    if isinstance(converted, float) and not math.isfinite(converted):
        raise SchedlabError(f"{flag(name)} can't be {value!r}: expected a finite number.")
    return converted


def reject_unknown(names: Iterable[str], *kinds: type[Settings]) -> None:
    known = [field for kind in kinds for field in kind.__struct_fields__]
    for name in names:
        if name not in known:
            raise unknown_name("option", flag(name), map(flag, known))


def as_dict(settings: Settings) -> dict[str, Any]:
    """The fields that have a value."""
    return {name: value for name, value in msgspec.structs.asdict(settings).items() if value is not None}


def read_config(path: PathLike) -> dict[str, Any]:
    """A TOML file of options, whose keys may be spelled like flags."""
    try:
        values = msgspec.toml.decode(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SchedlabError(f"can't read {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SchedlabError(f"{path} is not a TOML file in UTF-8: {error}") from None
    return {key.lower().replace("-", "_"): value for key, value in values.items()}
