"""Reading the TOML file in which users describe a world's cluster: some keys, then a list of tables."""

import re
from collections.abc import Sequence
from typing import TypeVar, get_args, get_type_hints

import msgspec

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.settings import read_toml, with_plain_keys

S = TypeVar("S", bound=msgspec.Struct)


def read_cluster_file(
    path: PathLike, kind: type[S], *, version: int, listed: Sequence[str], page: str = "formats"
) -> S:
    """`kind` has the field `format`, and those that are `listed`, which hold lists of tables."""
    values = read_toml(path)
    if values.get("format") not in (None, version, str(version)):
        raise SchedlabError(f"{path} has cluster format {values['format']}, not {version}. Upgrade schedlab.")
    values = {key: with_plain_keys(each) if isinstance(each, dict) else each for key, each in values.items()}
    for name in listed:
        values |= _tables(values, path, _only_for_all(kind, name), name)
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = re.sub(
            rf"\$\.({'|'.join(listed)})\[(\d+)\]",
            lambda at: f"[[{at[1]}]] table {int(at[2]) + 1}",
            str(error),
        )
        reason = reason.replace("`", "").replace("$.", "").replace(" - at", ", at")
        raise SchedlabError(
            f"{path} is not a cluster: {reason}. docs/reference/{page}.md lists the keys."
        ) from None


def _only_for_all(kind: type[S], listed: str) -> set[str]:
    """The keys of the whole cluster that the tables of that list don't have too."""
    (table,) = get_args(get_type_hints(kind)[listed])
    return set(kind.__struct_fields__).difference(getattr(table, "__struct_fields__", ()))


def _tables(values: dict[str, object], path: PathLike, shared: set[str], listed: str) -> dict[str, object]:
    """A lone `[table]` means the same as `[[table]]`, and keys may have any letter case."""
    tables = values.get(listed)
    tables = [tables] if isinstance(tables, dict) else tables
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        return {}
    tables = [with_plain_keys(table) for table in tables]
    for key in {key for table in tables for key in table} & shared:
        raise SchedlabError(f"{path}: {key} is for the whole cluster. Move it to the top, above all tables.")
    return {listed: tables}
