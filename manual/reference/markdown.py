"""Blocks of Markdown that read alike on GitHub and in the site."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from schedlab.settings import flag

Blocks = Iterator[str]


def joined(blocks: Iterable[str]) -> str:
    """Where a docstring names a page of the manual, that becomes a link."""
    text = "\n\n".join(filter(None, blocks))
    return re.sub(r"(?<![\w/(`])docs/([\w/-]+\.md)", r"[\1](../\1)", text) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Without the columns that hold nothing."""
    cells = [[" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    if not cells:
        return ""
    used = [place for place in range(len(header)) if any(row[place] for row in cells)]
    head, *body = (f"| {' | '.join(row[place] for place in used)} |" for row in (header, *cells))
    return "\n".join([head, "|---" * len(used) + "|", *body])


def definitions(entries: Iterable[tuple[str, str]]) -> str:
    """For terms that are too long for a table's column."""
    return "\n".join(f"- {code(term)} {' '.join(text.split())}".rstrip() for term, text in entries)


def code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def literal(value: object) -> str:
    """As a TOML file has it."""
    return code(re.sub(r"\.0\b", "", json.dumps(value)))


def flags(values: Mapping[str, object]) -> str:
    return code(*(flag(name) + ("" if value is True else f" {value}") for name, value in values.items()))


def sentence(text: str) -> str:
    return f"{capital(text).rstrip('.')}."


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def link_to(file: str, text: str = "") -> str:
    """A file of the repository, by its path there."""
    return f"[{text or file}](../../{file})"
