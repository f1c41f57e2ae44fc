"""`--columns submit=Queued,runtime=Secs`: which of a table's columns hold what we read."""

from collections.abc import Mapping

from schedlab.errors import SchedlabError, unknown_name
from schedlab.traces import units
from schedlab.traces.io.table import MAX_TITLE_LINES, Header, find_header, plain_name

EXAMPLE = "--columns submit=Queued,runtime=Secs,processors=Cores"
NO_COLUMN = "none"
REQUIRED = ("submit", "runtime", "processors")
FIELDS = (
    *("job_id", "submit", "runtime", "processors", "estimate", "user"),
    *("cluster", "partition", "start", "end", "memory_gb", "gpus"),
)


def parse_columns(
    option: str | None, spellings: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, float]]:
    """By field, the plain name of its column, and the unit in `COLUMN:UNIT`. Fields go by any `spellings`."""
    named: dict[str, str] = {}
    given: dict[str, float] = {}
    for pair in filter(str.strip, (option or "").split(",")):
        field, _, column = map(plain_name, pair.partition("="))
        if not (field and column):
            raise SchedlabError(
                f"--columns has '{pair.strip()}', which is not FIELD=COLUMN. Write {EXAMPLE}."
            )
        field = spellings.get(field, field)
        if field not in FIELDS:
            error = unknown_name("field", field, FIELDS)
            raise SchedlabError(f"--columns has an {error} Your column's name goes after the '='.")
        name, _, unit = pair.partition("=")[2].rpartition(":")
        if plain_name(name) and (size := units.BY_FIELD.get(field, {}).get(unit.strip().lower())):
            column, given[field] = plain_name(name), size
        if named.setdefault(field, column) != column:
            raise SchedlabError(f"--columns gives '{field}' twice. Keep one.")
    return named, given


def unread(named: Mapping[str, str]) -> list[str]:
    """The fields that the user turned off, as in `cluster=none`."""
    return [field for field, column in named.items() if column == NO_COLUMN and field not in REQUIRED]


def header_with(named: Mapping[str, str], head: str, spellings: Mapping[str, str], source: str) -> Header:
    """The header, in which the `named` columns keep their own names."""
    named = {field: column for field, column in named.items() if field not in unread(named)}
    header = find_header(head, {**spellings, **{column: column for column in named.values()}})
    if header is None:
        raise SchedlabError(
            f"{source} has no header with the columns {', '.join(named.values())} in its first "
            f"{MAX_TITLE_LINES + 1} lines. Part its cells by commas, semicolons, tabs or bars. "
            "Batsim's JSON takes no --columns, and SWF only estimate=estimate:UNIT or estimate=none."
        )
    for column in named.values():
        if column not in header.names:
            error = unknown_name("column", column, header.names)
            if column.rpartition("_")[0] in header.names:
                hint = " After a colon, a time's unit is days, h, min, s, ms or us, and memory's is B to TB."
                raise SchedlabError(f"{source}, line {header.line}: {error}{hint}")
            raise SchedlabError(f"{source}, line {header.line}: {error}")
    return header
