"""What a reader finds in a file, and the cleaning that every format shares."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.gpu.model import COLUMNS, MOST_GPUS, MOST_TASKS, NO_MODEL, GpuLog, Model
from schedlab.traces.io.cells import Column
from schedlab.traces.jobs import drop_faulty, nonzero
from schedlab.traces.slips import REPEATED, STRAY, STRAY_RUN, stray

NO_END, NO_GPUS = "no end time", "no GPUs"
NO_INSTANCES = "a task with GPUs, but no number of instances"
# Checkpoints of format 1 were trained on other jobs where a log has any of these.
READ_ANEW = {REPEATED, STRAY, STRAY_RUN, NO_INSTANCES}
_DEFAULTS = {"tenant": "", "model": NO_MODEL, "elastic": False, "weight": 1.0}


@dataclass(frozen=True)
class Rows:
    """`table` is indexed by line number, and has NaN where a number is unknown."""

    table: pd.DataFrame
    format: str
    dropped: dict[str, int] = field(default_factory=dict)
    faults: Mapping[str, pd.Series | np.ndarray] = field(default_factory=dict)
    """The format's own reasons to drop rows of `table`. They are tried before those of all formats."""
    changes: dict[str, pd.Series] = field(default_factory=dict)
    """The rows that the reader adjusted, which count if they stay."""


def job_table(**columns: Any) -> pd.DataFrame:
    """Jobs are rigid, numbered from 1 and without a model, unless `columns` says otherwise."""
    numbers = np.arange(1, len(columns["submit"]) + 1).astype(str)
    table = pd.DataFrame({"job_id": numbers} | _DEFAULTS | columns)
    return table[list(COLUMNS)].astype({"job_id": str, "tenant": str, "model": str})


def weights(column: Column) -> pd.Series:
    values = column.numbers().fillna(1.0)
    if (faulty := values <= 0).any():
        raise column.fault(faulty.idxmax(), "is not above 0. An ordinary job has a weight of 1")
    return values


def filled(column: Column) -> pd.Series:
    if (empty := column.cells == "").any():
        raise column.fault(empty.idxmax(), "is empty. Fill it in")
    return column.text()


def folded(name: str) -> str:
    """The same for names that differ only in letter case, spacing or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def respelled(names: pd.Series) -> pd.Series:
    """Each name as the first row that has it spells it."""
    spellings = pd.Series(names.unique())
    first = spellings.groupby(spellings.map(folded)).transform("first")
    return names.map(first.set_axis(spellings))


def clean(rows: Rows, models: Mapping[str, Model], source: str) -> GpuLog:
    """Jobs whose model isn't in `models` are not checked against its speeds."""
    table = rows.table
    asked = table.workers.where(table.workers > 0, 0)
    table = table.assign(workers=np.ceil(asked).astype(np.int64))
    faults = {
        "no submit time": ~(table.submit >= 0),
        STRAY: pd.Series(stray(table.submit.where(table.submit >= 0)), table.index),
        "never ran": ~(table.work > 0),
        NO_GPUS: ~table.elastic & (table.workers == 0),
        f"over {MOST_GPUS:,} GPUs": ~table.elastic & (table.workers > MOST_GPUS),
        f"over {MOST_TASKS} GPUs": ~table.elastic & (table.workers > MOST_TASKS) & (table.model != NO_MODEL),
        "no speed for its number of GPUs": ~table.elastic & _lacks_speed(table, models),
    }
    table, dropped = drop_faulty(table, {**rows.faults, **faults}, source, rows.dropped)
    widest = {NO_MODEL: MOST_GPUS} | {name: int(sizes_of(model).max()) for name, model in models.items()}
    most = table.model.map(widest).fillna(MOST_TASKS).astype(np.int64)
    tenants = respelled(table.tenant)
    adjusted = {change: int(changed[table.index].sum()) for change, changed in rows.changes.items()} | {
        "tenant spelled as on an earlier row": int((tenants != table.tenant).sum()),
        "part of a GPU rounded up": int((asked[table.index] % 1 > 0).sum()),
        "workers cut to the most that its model has a speed for": int((table.workers > most).sum()),
    }
    jobs = table.assign(tenant=tenants, workers=np.minimum(table.workers, most))
    jobs = jobs.sort_values("submit", kind="stable", ignore_index=True)
    used = {name: models[name] for name in sorted(jobs.model.unique()) if name in models}
    return GpuLog(jobs, used, rows.format, dropped, nonzero(adjusted))


def sizes_of(model: Model) -> np.ndarray:
    """The numbers of workers that it can run with, on some type of GPU."""
    return np.unique(np.concatenate([np.nonzero(grid)[2] for grid in model.speeds.values()]))


def has_servers(model: Model) -> bool:
    return any(grid.shape[1] > 1 for grid in model.speeds.values())


def require_elastic_for_servers(table: pd.DataFrame, models: Mapping[str, Model], source: str) -> None:
    served = [name for name, model in models.items() if has_servers(model)]
    if (rigid := table.model.isin(served) & ~table.elastic).any():
        line = rigid.idxmax()
        raise SchedlabError(
            f"{source}, line {line}, column elastic: '{table.model[line]}' trains with parameter servers, "
            "so its jobs can't be rigid. Write yes."
        )


def _lacks_speed(table: pd.DataFrame, models: Mapping[str, Model]) -> pd.Series:
    lacking = pd.Series(False, index=table.index)
    for name, workers in table[table.model.isin(list(models))].groupby("model").workers:
        lacking[workers.index] = ~workers.isin(sizes_of(models[name]))
    return lacking
