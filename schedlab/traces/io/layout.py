"""A kind of table: its fields, the names that their columns go by, and how we write it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import as_csv
from schedlab.traces.io.header import MAX_TITLE_LINES, Header, find_header, first_lines, plain_name
from schedlab.traces.io.units import SECONDS

NO_COLUMN = "none"
# The ranks of a field's names. Its usual names follow.
OWN, OWN_WITH_UNIT = 0, 1

# What people's tables call the columns that several kinds have. Lists have the likeliest first.
USUAL_SUBMIT = (
    "submit_time submission_time submission submitted submitted_at submitted_time submit_date subtime "
    "arrival arrival_time queued_timestamp"
)
USUAL_RUNTIME = "runtime run_time execution_time duration elapsed elapsed_time actual_runtime"
USUAL_START = ["start_time", "starting_time", "started", "start_date", "start_timestamp"]
USUAL_END = ["end_time", "finish_time", "finished", "ended", "end_date", "end_timestamp"]


class Field:
    """`own` and each of `usual` hold names, parted by spaces. An earlier group goes before a later one.

    A name may also be run together, as in `SubmitTime`, or end in one of the `units`, as in `Run time (h)`.
    """

    def __init__(
        self, own: str, *usual: str, units: Mapping[str, float] | None = None, holds: str = ""
    ) -> None:
        self.units, self.holds = units or {}, holds
        self.names = list(dict.fromkeys(" ".join((own, *usual)).split()))
        self.ranks = dict.fromkeys(own.split(), OWN)
        for rank, group in enumerate((own, *usual), OWN_WITH_UNIT):
            for stem in (*group.split(), *group.replace("_", "").split()):
                for name in (stem, *(f"{stem}_{unit}" for unit in self.units)):
                    self.ranks.setdefault(name, rank)

    def unit_in(self, name: str) -> float | None:
        return self.units.get(name.rpartition("_")[2])


def time_field(own: str, *usual: str, holds: str = "") -> Field:
    return Field(own, *usual, units=SECONDS, holds=holds)


def plain_fields(*names: str, **described: str) -> dict[str, Field]:
    """Those with a single name. The `described` ones come with what they hold."""
    return {name: Field(name, holds=described.get(name, "")) for name in (*names, *described)}


@dataclass
class Layout:
    fields: Mapping[str, Field]
    required: Sequence[str]
    instead: Sequence[Sequence[str]] = ()
    """Other sets of fields that will do."""
    title: str = ""
    """Where the table is one of ours: `dag trace`, for a first line like `# schedlab dag trace v1`."""
    version: int = 1
    most_lines: int | None = 2_000_000
    """None for a log that may be as large as any."""
    unsummed: str | None = None
    """A field that a row of totals leaves empty, in a table whose last row may well be called Sum."""

    @cached_property
    def spellings(self) -> dict[str, str]:
        """By each name that a column may have, its field."""
        return {name: field for field, each in reversed([*self.fields.items()]) for name in each.ranks}

    def field_called(self, name: str) -> str | None:
        return name if name in self.fields else self.spellings.get(name)

    def header(self, head: str, named: Mapping[str, str] | None = None) -> Header | None:
        return find_header(head, self.spellings | {name: field for field, name in (named or {}).items()})

    def candidates(self, header: Header | None, named: Mapping[str, str]) -> dict[str, list[str]]:
        """By field, the columns of the best rank. A column that the user has `named` is spoken for."""
        taken = {name for field, name in named.items() if name not in self.fields[field].ranks}
        known = [name for name in dict.fromkeys(header.names if header else ()) if name in self.spellings]
        found = {}
        for field, each in self.fields.items():
            ranks = {name: each.ranks[name] for name in known if name in each.ranks}
            ranks = {name: rank for name, rank in ranks.items() if rank == OWN or name not in taken}
            found[field] = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        found |= {field: [name] if name != NO_COLUMN else [] for field, name in named.items()}
        return {field: names for field, names in found.items() if names}

    def found(self, head: str, *, worst: int | None = None) -> set[str]:
        """The fields that a file has columns for, by names of rank `worst` or better."""
        candidates = self.candidates(self.header(head), {})
        return {
            field
            for field, names in candidates.items()
            if worst is None or self.fields[field].ranks[names[0]] <= worst
        }

    def needs(self, found: Collection[str]) -> Sequence[str]:
        """The set of required fields of which the fewest are missing."""
        return min((self.required, *self.instead), key=lambda fields: len(set(fields) - set(found)))

    def missing(self, found: Collection[str]) -> list[str]:
        return [field for field in self.needs(found) if field not in found]

    def version_in(self, head: str, header: Header | None) -> int | None:
        """None unless the file's title says that it is this table."""
        title = "\n".join(first_lines(head)[: header.line if header else MAX_TITLE_LINES])
        found = self.title and re.search(rf"schedlab {self.title} v(\d{{1,9}})", title, re.I)
        return int(found[1]) if found else None

    def is_titled(self, head: str) -> bool:
        return self.version_in(head, self.header(head)) is not None

    def named(self, option: str | None) -> tuple[dict[str, str], dict[str, float]]:
        """From `--columns`: by field, the plain name of its column, and its unit where one is given."""
        named: dict[str, str] = {}
        units: dict[str, float] = {}
        for spelled, written in pairs_in(option):
            if (field := self.field_called(spelled)) is None:
                error = unknown_name("field", spelled, self.fields)
                raise SchedlabError(f"--columns has an {error} Your column's name goes after the '='.")
            known, column = self.fields[field], plain_name(written)
            name, _, unit = written.rpartition(":")
            if plain_name(name) and (size := known.units.get(unit.strip().lower())):
                column, units[field] = plain_name(name), size
            elif size := known.unit_in(column) or known.unit_in(spelled):
                units[field] = size
            if named.setdefault(field, column) != column:
                raise SchedlabError(f"--columns gives '{field}' twice. Keep one.")
        return named, units

    def fit(self, head: str, option: str | None) -> tuple[int, int, int]:
        """How well a file and `--columns` suit this kind of table. More is better."""
        pairs = [(self.field_called(spelled), spelled, written) for spelled, written in pairs_in(option)]
        named = {field: plain_name(written.partition(":")[0]) for field, _, written in pairs if field}
        found = self.candidates(self.header(head, named), named)
        return len(named), not self.missing(found), sum(field == spelled for field, spelled, _ in pairs)

    def render(
        self, table: pd.DataFrame, *, optional: Collection[str] = (), version: int = 0, remark: str = ""
    ) -> bytes:
        """Our CSV of the `table`'s fields. Those that are `optional` are left out if they hold nothing."""
        table = table[[field for field in self.fields if field in table]]
        unused = [field for field in optional if (table[field].isna() | (table[field] == "")).all()]
        floats = {
            name: numbers.map("{:.15g}".format, na_action="ignore")
            for name, numbers in table.select_dtypes("float").items()
        }
        title = f"# schedlab {self.title} v{version or self.version} {remark}".strip()
        return f"{title}\n".encode() + as_csv(table.assign(**floats).drop(columns=unused))


def pairs_in(option: str | None) -> list[tuple[str, str]]:
    """Those of `--columns FIELD=COLUMN,...`, with the column as it is written."""
    pairs = []
    for pair in filter(str.strip, (option or "").split(",")):
        field, _, column = pair.partition("=")
        if not (plain_name(field) and plain_name(column)):
            raise SchedlabError(
                f"--columns has '{pair.strip()}', which is not FIELD=COLUMN. "
                "Write it like --columns submit=Queued,runtime=Took:min."
            )
        pairs.append((plain_name(field), column))
    return pairs


def every_digit(numbers: pd.Series) -> pd.Series:
    """As text without an exponent, which reads back exactly."""
    known = numbers.dropna().unique()
    return numbers.map({number: np.format_float_positional(number, trim="-") for number in known})
