"""Which of Spark's files are the parts of one application's log."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from schedlab.errors import SchedlabError

_ROLLED = re.compile(r"events_(?P<index>\d+)_(?P<application>[^.]*).*?(?P<compact>\.compact)?")
_DATABRICKS = re.compile(r"eventlog(-\d{4}-[\d-]+\.gz)?")


def is_named_as_log(file: Path) -> bool:
    """For a file that is cut off too early to show its content."""
    return file.suffix == ".inprogress" or _ROLLED.fullmatch(file.name) is not None


def is_marker(file: Path) -> bool:
    """The empty file by which a rolled log tells whether its application still runs."""
    return file.name.startswith("appstatus_")


def is_compacted(file: Path) -> bool:
    return file.suffix == ".compact"


def applications(files: Iterable[Path]) -> list[list[Path]]:
    """Each application's files in order, given files that are sorted by the numbers in their names."""
    found: dict[object, list[Path]] = {}
    for file in files:
        if rolled := _ROLLED.fullmatch(file.name):
            parts = found.setdefault((file.parent, rolled["application"]), [])
            if rolled["compact"]:  # It replaces those before it.
                parts.clear()
            parts.append(file)
        elif _DATABRICKS.fullmatch(file.name):
            # All parts but the latest have a date.
            parts = found.setdefault(file.parent, [])
            parts.append(file)
            parts.sort(key=lambda part: part.name == "eventlog")
        else:
            found[file] = [file]
    return list(found.values())


def require_every_part(parts: Sequence[Path]) -> None:
    """Spark's history server refuses a gap too."""
    numbered = [(int(found["index"]), part) for part in parts if (found := _ROLLED.fullmatch(part.name))]
    for (index, part), (following, later) in pairwise(numbered):
        if following == index:
            raise SchedlabError(f"{part} and {later.name} are the same part of a log. Remove one.")
        if following > index + 1:
            raise SchedlabError(
                f"{part.parent} lacks part {index + 1} of its log, between {part.name} and {later.name}. "
                "Copy the whole folder again."
            )
