"""What the page's templates share."""

import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import jinja2

from benchmarks import verdicts
from benchmarks.plan import Options
from schedlab import settings

WIDTH = 120


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"verdicts": verdicts}
    environment.filters |= {
        "number": verdicts.number,
        "percent": verdicts.percent,
        "median": median,
        "flags": _flags,
        "table": markdown_table,
        "code": lambda name: f"`{name}`",
        "number_range": partial(_with_range, verdicts.number),
        "percent_range": partial(_with_range, verdicts.percent),
    }
    return environment.get_template(name)


def _with_range(write: Callable[[float | None], str], values: Sequence[float | None]) -> str:
    return verdicts.MISSING if values[0] is None else "{} ({} to {})".format(*map(write, values))


def _flags(options: Options) -> str:
    return " ".join(f"{settings.flag(name)} {value}" for name, value in options.items())


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def tidied(page: str) -> str:
    """Prose is wrapped here, as the length of what the template fills in isn't known there."""
    blocks = [block.strip() for block in re.split(r"\n{2,}", page) if block.strip()]
    wrap = partial(textwrap.fill, width=WIDTH, break_long_words=False, break_on_hyphens=False)
    return (
        "\n\n".join(
            block if block.startswith(("#", "|", "```", "![")) else wrap(" ".join(block.split()))
            for block in blocks
        )
        + "\n"
    )
