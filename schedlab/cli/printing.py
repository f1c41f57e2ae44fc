"""Results on standard output."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_facts(facts: Mapping[str, object], indent: str = "") -> None:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        head = f"{indent}{name:<{width}}  "
        print(head + str(value).replace("\n", "\n" + " " * len(head)))


def print_table(columns: Sequence[str], rows: Iterable[tuple[Sequence[str], str]], text_columns: int) -> None:
    """Each row comes with its style. A wide table runs on, because a cut-off number is worse."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(column, justify="left" if index < text_columns else "right")
    for cells, style in rows:
        table.add_row(*cells, style=style)
    Console(width=1000, markup=False, highlight=False, emoji=False).print(table)
