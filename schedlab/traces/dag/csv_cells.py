"""The cells that only a table of stages has: lists of parents and of durations, and counts."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.traces.dag.model import MAX_DURATION
from schedlab.traces.io.cells import Column

_NO_PARENT = ("", "-", "none", "na", "n/a", "nan", "null")


def names(text: pd.Series) -> list[str]:
    """An accent has two spellings in Unicode, which must not make two jobs of one."""
    return list(text.str.normalize("NFC").tolist())


def parents(cell: str, stages: Container[str]) -> list[str]:
    """Names parted by spaces, commas, semicolons or bars. The job's `stages` settle those that hold one."""
    if cell in stages:
        return [cell]
    names = []
    for piece in map(str.strip, re.split(r"[,;|\n]", cell)):
        for name in [piece] if piece in stages else piece.split():
            if name in stages:
                names.append(name)
            # Data frames write ['a', 'b'] for a list, and 1.0 in a column with gaps.
            elif (bare := name.strip("[]'\"").removesuffix(".0")) in stages or bare.lower() not in _NO_PARENT:
                names.append(bare)
    return names


def counts(column: Column, most: int) -> list[int]:
    """0 where a cell is empty."""
    values = column.numbers()
    column.refuse(
        values.notna() & ~(values.between(1, most) & (values % 1 == 0)),
        f"is not a whole number from 1 to {most:,}",
    )
    return list(values.fillna(0).astype(int).tolist())


def durations(column: Column, tasks: list[int]) -> list[np.ndarray]:
    """Each cell's milliseconds: one value, or a list parted by spaces."""
    cells = column.cells
    commas = cells.str.count(",")
    if (
        column.separator == ","
        and commas.any()
        and (commas + 1 == pd.Series(tasks, cells.index))[commas > 0].all()
    ):
        column.refuse(cells.str.contains(r",\d"), "may be one number or a list. Part a list by spaces")
    is_list = cells.str.contains(" ") & ~cells.str.contains(":")
    singles = iter(replace(column, cells=cells[~is_list]).durations().tolist() if not is_list.all() else ())
    found, unit = [], column.unit or 1
    for line, cell, listed in zip(cells.index.tolist(), cells.tolist(), is_list.tolist(), strict=True):
        try:
            values = [float(piece) * unit for piece in _pieces(cell)] if listed else [next(singles)]
        except ValueError:
            raise column.fault(line, "is not a number of seconds, or a list like 1.5 2 0.25") from None
        if not all(0 <= value <= MAX_DURATION / 1000 for value in values):
            raise column.fault(line, f"is not a duration from 0 to {MAX_DURATION // 1000:,} seconds")
        found.append(np.array([round(1000 * value) for value in values]))
    if not column.unit:
        _require_seconds(column, found)
    return found


def estimates(column: Column) -> list[int]:
    """Milliseconds, and 0 where a cell is empty."""
    seconds = column.durations()
    column.refuse(
        seconds.notna() & ~seconds.between(0, MAX_DURATION / 1000),
        f"is not a duration from 0 to {MAX_DURATION // 1000:,} seconds",
    )
    return list(np.ceil((1000 * seconds).round(3)).fillna(0).astype(int).tolist())


def _require_seconds(column: Column, milliseconds: list[np.ndarray]) -> None:
    """Tasks of some milliseconds are common, but no cluster runs most of them in less than one."""
    is_nothing = pd.Series([not own.any() for own in milliseconds], column.cells.index)
    is_tiny = is_nothing & column.cells.str.contains("[1-9]")
    if is_tiny.sum() > (~is_nothing).sum():
        mend = f"Give the unit, as in {column.flag}:days"
        column.refuse(is_tiny, f"can't be seconds, as most tasks would take under 1 ms. {mend}")


def _pieces(cell: str) -> list[str]:
    return re.sub(r"[,;] ", " ", cell).replace(",", ".").split() or [cell]
