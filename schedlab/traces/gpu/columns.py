"""Other people's tables of jobs, requests or pods: their usual column names, their units and their slips."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces import units
from schedlab.traces.io.cells import Column
from schedlab.traces.io.table import Header, read_columns
from schedlab.traces.slips import repeated

_IN_NAME = ", unless the column's name ends in a unit, as in submit_ms"
Usual = Mapping[str, Sequence[Sequence[str]]]
"""By field, what a table without it may call it, in groups. An earlier group is the surer."""


def with_units(*names: str) -> list[str]:
    return [f"{name}_{unit}" for name in names for unit in units.SECONDS]


def as_written(usual: Usual) -> dict[str, str]:
    """As spellings, so that a header is found by these names and keeps them."""
    return {name: name for groups in usual.values() for group in groups for name in group}


def candidates(header: Header, field: str, usual: Usual) -> list[str]:
    groups = ([name for name in header.names if name in group] for group in ([field], *usual.get(field, ())))
    return next(filter(None, groups), [])


def sources_in(header: Header, fields: Iterable[str], usual: Usual, source: str) -> dict[str, str]:
    """By field, the column that gives it."""
    found = {field: names for field in fields if (names := candidates(header, field, usual))}
    for field, names in found.items():
        if len(set(names)) > 1:
            raise SchedlabError(
                f"{source}, line {header.line}: both '{names[0]}' and '{names[1]}' may be the column "
                f"'{field}'. Give one of them that name."
            )
    return {field: names[0] for field, names in found.items()}


def read_fields(text: str, header: Header, sources: Mapping[str, str], source: str) -> dict[str, Column]:
    """A column like `Duration (h)` has the unit that it names."""
    columns = read_columns(text, header, tuple(sources.values()), source)
    return {
        field: replace(columns[name], unit=units.SECONDS.get(name.rpartition("_")[2]), unit_advice=_IN_NAME)
        for field, name in sources.items()
    }


def require_seconds(
    times: Mapping[str, pd.Series], column: Column, mend: str, *, are_jobs: bool = True
) -> None:
    """`times` has `submit`, the `runtime` that `column` gives, and maybe `start` and `end`."""
    try:
        units.require_seconds(times, {"runtime": column.name}, column.source, are_jobs=are_jobs)
    except SchedlabError as error:
        raise SchedlabError(f"{str(error).splitlines()[0]}\n{mend}") from None


def copies_in(
    columns: Mapping[str, Column], id_column: str, submit_column: str, *, is_as_written: bool = False
) -> np.ndarray:
    """The rows that repeat an earlier one.

    A table `is_as_written` by us may lack the columns that told its rows apart, and has no copies.
    """
    cells = pd.DataFrame({name: column.cells for name, column in columns.items()})
    if is_as_written:
        return np.zeros(len(cells), bool)
    source = next(iter(columns.values())).source
    return repeated(cells.rename(columns={submit_column: "submit"}), id_column, source)
