"""A trace as the user gives it, which is what a format's `parse` takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from schedlab.traces.io.text import HEAD_CHARACTERS, pieces_of, read_head, read_pieces

# What a format's `sniff` may answer, beside False and True. The highest answer wins.
PARTLY = 0.25
"""Something is missing, and reading will say what."""
POSSIBLY = 0.5
"""It can be read, but is more likely another format."""
CERTAINLY = 2.0


@dataclass(frozen=True)
class Source:
    path: Path
    columns: str | None = None
    """As `--columns` gives them."""
    content: str | None = None
    """Text that stands in for the file's own."""

    @property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def head(self) -> str:
        return read_head(self.path) if self.content is None else self.content[:HEAD_CHARACTERS]

    def pieces(self, most_lines: int | None = None) -> Iterator[str]:
        return read_pieces(self.path, most_lines) if self.content is None else pieces_of(self.content)
