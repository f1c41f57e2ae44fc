"""A report's figures: inside the page, and as PDF files if those are wanted."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from schedlab.files import write_new, writing


class Figures(NamedTuple):
    folder: Path | None = None
    """Where the PDF files go."""

    def within(self, name: str) -> "Figures":
        return Figures(self.folder and self.folder / name)

    def shown(self, name: str, figure: Figure | None) -> str | None:
        """As a data URL."""
        if figure is None:
            return None
        if self.folder:
            with writing(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
            write_new(self.folder / f"{name}.pdf", _saved(figure, "pdf"))
        return "data:image/png;base64," + base64.b64encode(_saved(figure, "png")).decode()


@contextmanager
def drawing() -> Iterator[None]:
    """A name may hold dollar signs, which would otherwise be typeset, and letters that the font lacks.

    Publishers refuse the Type 3 fonts that matplotlib puts in a PDF by default.
    """
    style = matplotlib.rc_context({"text.parse_math": False, "font.size": 10, "pdf.fonttype": 42})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _saved(figure: Figure, form: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=160)
    return content.getvalue()
