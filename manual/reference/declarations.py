"""Tables of what the code declares: options, the keys of a file or a record, and features."""

from collections.abc import Collection, Iterable
from typing import Any

from msgspec import NODEFAULT, Struct, inspect
from msgspec.structs import FieldInfo, fields

from manual.reference.markdown import Blocks, code, literal, table
from manual.reference.source import attribute_docs, doc
from schedlab.cli.parsing import Flag
from schedlab.envs.kinds import declared_features
from schedlab.settings import flag

# A limit this far out only keeps arithmetic sound, and would crowd a table.
FAR = 10**6


def flag_table(listed: Iterable[Flag]) -> str:
    return table(("flag", "meaning"), ((code(flag(each.name)), help_of(each)) for each in listed))


def help_of(option: Flag) -> str:
    return option.help + (f". One of {code(*option.choices)}" if option.choices else "")


def key_table(kind: type[Struct], noun: str = "key", without: Collection[str] = ()) -> str:
    meanings = attribute_docs(kind)
    rows = (
        (code(field.name), _default(field), _range(field), meanings.get(field.name, ""))
        for field in fields(kind)
        if field.name not in without
    )
    return table((noun, "default", "range", "meaning"), rows)


def toml_file(kind: type[Struct]) -> Blocks:
    """The keys at its top, and then those of each table."""
    tables = {
        field.name: inner for field in fields(kind) if (inner := _table_in(inspect.type_info(field.type)))
    }
    yield doc(kind)
    yield key_table(kind, "key at the top", tables)
    for name, (keys, is_list) in tables.items():
        heading = code(f"[[{name}]]" if is_list else f"[{name}]")
        yield doc(keys) and f"{heading}: {doc(keys)}"
        yield key_table(keys, f"key of {heading}")


def feature_table(record: type, noun: str) -> str:
    rows = (
        (code(name), each.unit, "" if each.scale is None else f"{each.scale:g}", each.meaning)
        for name, each in declared_features(record).items()
    )
    return table((noun, "unit", "scale", "meaning"), rows)


def _table_in(declared: inspect.Type, is_list: bool = False) -> tuple[Any, bool] | None:
    match declared:
        case inspect.StructType(cls=keys):
            return keys, is_list
        case inspect.ListType(item_type=inner):
            return _table_in(inner, True)
        case inspect.UnionType(types=(inner, inspect.NoneType())):
            return _table_in(inner)
    return None


def _default(field: FieldInfo) -> str:
    if field.required:
        return "required"
    return "" if field.default in (None, NODEFAULT, "") else literal(field.default)


def _range(field: FieldInfo) -> str:
    declared = inspect.type_info(field.type)
    declared = getattr(declared, "types", [declared])[0]
    least, most = getattr(declared, "ge", None), getattr(declared, "le", None)
    if least is None or most is None or most >= FAR:
        return code(*getattr(declared, "values", ()))
    return f"{least:,g} to {most:,g}"
