"""The table of trace formats, and telling which one a file has.

A format is a module with two functions. `sniff(head)` gets the start of a file, and says whether the file has
the format. `read(path)` returns a DataFrame with the columns of its world's CSV, which is then checked and
cleaned like any table. An optional `ABOUT` is what messages call the format.

```python
# lab_formats/pbs.py
import pandas as pd


def sniff(head):
    return head.startswith('{"pbs_job"')


def read(path):
    names = {"pbs_job": "job_id", "qtime": "submit", "used": "runtime", "ncpus": "processors"}
    return pd.read_json(path, lines=True, convert_dates=False).rename(columns=names)
```

A package names it `WORLD.NAME` in its `pyproject.toml`, and its formats are tried before the built-in ones.
Those of `batch` serve `federation` too, and may state the machine's size in `attrs["processors"]`.

```toml
[project.entry-points."schedlab.formats"]
"batch.pbs" = "lab_formats.pbs"
```
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pandas as pd

from schedlab import plugins
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, as_csv
from schedlab.progress import doing
from schedlab.traces.families import DEFAULT, FAMILIES
from schedlab.traces.io.source import POSSIBLY, Source, files_under, read_head, require_text

# FAMILY.NAME, and the module in that family's folder. Where two sniff alike, the earlier one wins.
FORMATS = {
    "pods.kubectl": "kubectl",
    "pods.csv": "plain_csv",
    "dag.spark": "spark",
    "dag.decima": "decima",
    "dag.tpch": "tpch",
    "dag.wfformat": "wfformat",
    "dag.alibaba": "alibaba",
    "dag.csv": "csv_reader",
    "dag.folder": "folders",
    "gpu.philly-json": "philly_log",
    "gpu.helios": "helios",
    "gpu.pollux": "pollux",
    "gpu.csv": "plain_csv",
    "gpu.gavel": "gavel",
    "gpu.alibaba-pai": "pai",
    "gpu.speeds": "speeds",
    "edge.csv": "plain_csv",
    "edge.alibaba-genai": "genai",
    "edge.sites": "sites",
    "batch.batsim": "batsim",
    "batch.sacct": "sacct",
    "batch.csv": "plain_csv",
    "batch.swf": "swf",
    "edge.kais": "kais",
}
"""A format that counts faults of its own has `parse(source)` in place of `read`, and gives what its family
cleans. It may also have `parse_folder(source)`, and `takes_columns(source)` if `--columns` may be for it and
not for its family's CSV. `io.source` has finer answers for `sniff`.
"""


class Format(NamedTuple):
    family: str
    name: str
    module: ModuleType

    @property
    def about(self) -> str:
        return getattr(self.module, "ABOUT", self.name)

    def sniff(self, head: str) -> float:
        with self._blaming():
            return float(answer if isinstance(answer := self.module.sniff(head), float) else bool(answer))

    def takes_columns(self, source: Source) -> bool:
        if hasattr(self.module, "takes_columns"):
            return bool(self.module.takes_columns(source))
        return hasattr(self.module, "read")

    def read(self, source: Source, *arguments: object) -> Any:
        """What the family cleans, which is of another type for each."""
        if source.path.is_dir():
            return self.module.parse_folder(source)
        if not hasattr(self.module, "read"):
            return self.module.parse(source, *arguments)
        with self._blaming():
            table = self.module.read(source.path)
            if not isinstance(table, pd.DataFrame):
                raise TypeError(f"read must return a DataFrame, not {type(table).__name__}")
        title = "".join(f"# {key}={value}\n" for key, value in table.attrs.items())
        as_table = replace(source, content=title + as_csv(table).decode())
        try:
            return replace(_built_in(f"{self.family}.csv").read(as_table, *arguments), format=self.name)
        except SchedlabError as error:
            raise SchedlabError(f"in the table that the format {self.name} makes of {error}") from None

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except SchedlabError:
            raise
        except Exception as error:
            failure = plugins.failure(error, getattr(self.module, "__file__", self.name))
            raise SchedlabError(f"the format {self.name} failed: {failure}") from error


def read(path: PathLike, family: str, columns: str | None, *arguments: object) -> Any:
    """What the file's format makes of it. The `arguments` are those that the family's formats take."""
    source = Source(Path(path), columns)
    with doing(f"Reading {source.path.name}"):
        found = detect(source, family)
        try:
            return found.read(source, *arguments)
        except SchedlabError as error:
            raise SchedlabError(f"{error}{_hint_at_shadowed(source, found)}") from None


def detect(source: Source, family: str | None = None) -> Format:
    """By content, not by name. A `family` takes whatever it can read, though another may suit it better."""
    known, broken = formats()
    if source.path.is_dir():
        if source.columns:
            raise SchedlabError(f"{source.name} is a folder, and --columns is for a table. Leave it out.")
        for each in known:
            if family in (None, each.family) and hasattr(each.module, "parse_folder"):
                return each
    scores = {each: score for each in known if (score := each.sniff(source.head))}
    ranked = sorted(scores, key=lambda each: -scores[each])
    own = next((each for each in ranked if family in (None, each.family)), None)
    if source.columns:
        return own if own and own.takes_columns(source) else _table_for(source, family)
    if own and scores[own] >= min(POSSIBLY, scores[ranked[0]]):
        return own
    if family and max(scores.values(), default=0) < POSSIBLY:
        # Usual names may be too common to tell a format by, and still do for the family that is asked.
        table = _table_for(source, family)
        if any(not layout.missing(layout.found(source.head)) for layout in table.module.LAYOUTS):
            return table
    require_text(source.head, source.path)
    if family and ranked:
        best = [each for each in ranked if scores[each] == scores[ranked[0]]]
        whose = ", or ".join(f"{each.about}, for the {each.family} world" for each in best)
        raise SchedlabError(f"{source.name} is not {FAMILIES[family]}. It looks like {whose}.")
    expected = {name: ", or ".join(each.about for each in known if each.family == name) for name in FAMILIES}
    others = [f"The {name} world takes {expected[name]}." for name in FAMILIES if name != DEFAULT]
    raise SchedlabError(
        f"{source.name} is not {FAMILIES[family or DEFAULT]}: expected {expected[family or DEFAULT]}. "
        f"For a table with other names, add --columns FIELD=COLUMN,...\n"
        f"{' '.join(broken if family else broken + others)}".strip()
    )


def families_of(source: Source) -> list[str]:
    """The detected format's, and then the others that can read the file."""
    first = detect(source).family
    if source.columns or source.path.is_dir():
        return [first]
    return [first, *(each.family for each in formats()[0] if each.sniff(source.head) >= POSSIBLY)]


def world_of(path: PathLike, columns: str | None = None) -> str:
    return detect(Source(Path(path), columns)).family


def formats() -> tuple[list[Format], list[str]]:
    """Those of installed packages come first. With what is wrong with any that can't be used."""
    installed, broken = [], []
    for key, entry in plugins.installed("formats").items():
        family, _, name = key.partition(".")
        try:
            module = plugins.load_installed(entry)
        except SchedlabError as error:
            broken.append(f"Also, schedlab {error}")
            continue
        if family in FAMILIES and name and hasattr(module, "sniff") and hasattr(module, "read"):
            installed.append(Format(family, name, module))
        else:
            broken.append(
                f"{plugins.origin(entry)} is no format: name it FAMILY.NAME, after one of "
                f"{', '.join(FAMILIES)}, and give it the functions sniff and read."
            )
    return [*installed, *map(_built_in, FORMATS)], broken


def _built_in(key: str) -> Format:
    family, _, name = key.partition(".")
    return Format(family, name, import_module(f"{__package__}.{family}.{FORMATS[key]}"))


def _table_for(source: Source, family: str | None) -> Format:
    """The family's CSV, or else the one that has the fields which `--columns` names."""
    tables = [_built_in(f"{name}.csv") for name in FAMILIES if family in (None, name)]
    return max(
        tables,
        key=lambda each: max(layout.fit(source.head, source.columns) for layout in each.module.LAYOUTS),
    )


def _hint_at_shadowed(source: Source, failed: Format) -> str:
    """Another family's format may look just the same, and is then never detected."""
    known, is_folder = formats()[0], source.path.is_dir()
    for each in known[known.index(failed) + 1 :]:
        if each.family != failed.family and hasattr(each.module, "parse_folder"):
            with suppress(SchedlabError):
                heads = map(read_head, files_under(source.path)) if is_folder else [source.head]
                if any(map(each.sniff, heads)):
                    return (
                        f"\nIf it is {each.about}, it is for the {each.family} world, and `schedlab trace` "
                        f"needs --world {each.family}."
                    )
    return ""
