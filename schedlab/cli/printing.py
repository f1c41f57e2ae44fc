"""Results on standard output. They fit 80 columns, and tables use more only where the terminal has them."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table

WIDTH = 80
# What lies between two columns, and the room that a long text is wrapped to.
GAP, WIDEST_TEXT = 2, 36


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def wrapped(text: str, head: str = "") -> str:
    """Later lines begin below the end of `head`. No path or name is broken."""
    indent = " " * len(head)
    lines = textwrap.TextWrapper(
        max(WIDTH - len(head), WIDEST_TEXT), break_long_words=False, break_on_hyphens=False
    )
    return head + "\n".join(map(lines.fill, text.splitlines())).replace("\n", "\n" + indent)


def print_facts(facts: Mapping[str, object], indent: str = "") -> None:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        print(wrapped(str(value), f"{indent}{name:<{width}}  "))


def print_table(
    columns: Sequence[str], rows: Iterable[tuple[Sequence[str], str]], text_columns: int, keys: int = 1
) -> None:
    """Each row comes with its style. A wide table goes on below, where its first `keys` columns repeat."""
    rows = list(rows)
    widths = [
        min(WIDEST_TEXT, max(cell_len(line) for cell in cells for line in cell.split("\n")))
        for cells in zip(columns, *(cells for cells, _ in rows), strict=True)
    ]
    console = Console(width=1000, markup=False, highlight=False, emoji=False)
    for number, shown in enumerate(_blocks(widths, keys, max(WIDTH, shutil.get_terminal_size().columns))):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index in shown:
            side: JustifyMethod = "left" if index < text_columns else "right"
            table.add_column(columns[index], justify=side, max_width=widths[index], overflow="fold")
        for cells, style in rows:
            table.add_row(*(cells[index] for index in shown), style=style)
        console.print(*[""] * bool(number), table)


def _blocks(widths: Sequence[int], keys: int, room: int) -> Iterator[list[int]]:
    shown = list(range(keys))
    for index in range(keys, len(widths)):
        if shown[keys:] and sum(widths[each] + GAP for each in shown) + widths[index] > room:
            yield shown
            shown = list(range(keys))
        shown.append(index)
    yield shown
