"""Reading the TOML file in which users describe a world's cluster: some keys, then a list of tables."""

import re
from typing import TypeVar

import msgspec

from schedlab.errors import SchedlabError
from schedlab.files import PathLike
from schedlab.settings import read_toml, with_plain_keys

S = TypeVar("S", bound=msgspec.Struct)


def read_cluster_file(path: PathLike, kind: type[S], *, version: int, listed: str, world: str) -> S:
    """`kind` has the field `format`, and the field that `listed` names, which holds the tables."""
    values = read_toml(path)
    if values.get("format") not in (None, version, str(version)):
        raise SchedlabError(f"{path} has cluster format {values['format']}, not {version}. Upgrade schedlab.")
    values = {key: with_plain_keys(each) if isinstance(each, dict) else each for key, each in values.items()}
    try:
        return msgspec.convert(values | _tables(values, path, kind, listed), kind, strict=False)
    except msgspec.ValidationError as error:
        reason = re.sub(
            rf"\$\.{listed}\[(\d+)\]", lambda at: f"[[{listed}]] table {int(at[1]) + 1}", str(error)
        )
        reason = reason.replace("`", "").replace("$.", "").replace(" - at", ", at")
        raise SchedlabError(f"{path} is not a cluster: {reason}. docs/{world}.md lists the keys.") from None


def _tables(values: dict[str, object], path: PathLike, kind: type[S], listed: str) -> dict[str, object]:
    """A lone `[table]` means the same as `[[table]]`, and keys may have any letter case."""
    tables = values.get(listed)
    tables = [tables] if isinstance(tables, dict) else tables
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        return {}
    tables = [with_plain_keys(table) for table in tables]
    for key in {key for table in tables for key in table} & set(kind.__struct_fields__):
        raise SchedlabError(f"{path}: {key} is for the whole cluster. Move it above the first [[{listed}]].")
    return {listed: tables}
