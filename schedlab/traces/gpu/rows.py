"""A log of deep-learning jobs. Each has a gang of GPUs and a duration, or a model and its work.

A job is dropped if it has no submit time, never ran or hasn't ended. So is a rigid one without GPUs, or
without a speed for its number of them. Failed and cancelled jobs stay if they ran. A part of a GPU is rounded
up, and an elastic job's workers are cut to the most that its model has a speed for.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows, nonzero
from schedlab.traces.gpu.model import COLUMNS, MOST_GPUS, MOST_TASKS, NO_MODEL, GpuLog, Model
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import Layout
from schedlab.traces.io.slips import REPEATED, STRAY, STRAY_RUN, respelled, stray
from schedlab.traces.io.source import HEAD_CHARACTERS, Source
from schedlab.traces.io.table import Table

NO_END, NO_GPUS = "no end time", "no GPUs"
NO_INSTANCES = "a task with GPUs, but no number of instances"
# Checkpoints of format 1 were trained on other jobs where a log has any of these.
READ_ANEW = {REPEATED, STRAY, STRAY_RUN, NO_INSTANCES}
_DEFAULTS = {"tenant": "", "model": NO_MODEL, "elastic": False, "weight": 1.0}


def job_table(**columns: object) -> pd.DataFrame:
    """Jobs are rigid, numbered from 1 and without a model, unless `columns` says otherwise."""
    table = pd.DataFrame(_DEFAULTS | columns)
    if "job_id" not in table:
        table["job_id"] = np.arange(1, len(table) + 1)
    return table[list(COLUMNS)].astype({"job_id": str, "tenant": str, "model": str})


def weights(column: Column) -> pd.Series:
    values = column.numbers().fillna(1.0)
    column.refuse(values <= 0, "is not above 0. An ordinary job has a weight of 1")
    return values


def asks_for_gpus(head: str, layout: Layout, field: str) -> bool:
    """Whether any of the first jobs may. A log of CPU jobs may have such a column too."""
    whole_lines = head[: head.rfind("\n")] if len(head) >= HEAD_CHARACTERS else head
    try:
        table = Table(Source(Path(), content=whole_lines), layout)
        cells = table.joined(table.frames([field]), [field]) if field in table else {}
        return not cells or bool((cells[field].numbers() > 0).any())
    except SchedlabError:
        return True


def clean(rows: Rows, models: Mapping[str, Model], source: str) -> GpuLog:
    """Jobs whose model isn't in `models` are not checked against its speeds."""
    table, served = rows.table, [name for name, model in models.items() if model.has_servers]
    if (rigid := table.model.isin(served) & ~table.elastic).any():
        line = rigid.idxmax()
        raise SchedlabError(
            f"{source}, line {line}, column elastic: '{table.model[line]}' trains with parameter servers, "
            "so its jobs can't be rigid. Write yes."
        )
    asked = table.workers.where(table.workers > 0, 0)
    table = table.assign(workers=np.ceil(asked).astype(np.int64))
    faults = {
        "no submit time": ~(table.submit >= 0),
        STRAY: stray(table.submit.where(table.submit >= 0)),
        "never ran": ~(table.work > 0),
        NO_GPUS: ~table.elastic & (table.workers == 0),
        f"over {MOST_GPUS:,} GPUs": ~table.elastic & (table.workers > MOST_GPUS),
        f"over {MOST_TASKS} GPUs": ~table.elastic & (table.workers > MOST_TASKS) & (table.model != NO_MODEL),
        "no speed for its number of GPUs": ~table.elastic & _lacks_speed(table, models),
    }
    widest = {NO_MODEL: MOST_GPUS} | {name: int(model.sizes.max()) for name, model in models.items()}
    most = table.model.map(widest).fillna(MOST_TASKS).astype(np.int64)
    changes = {
        "part of a GPU rounded up": asked % 1 > 0,
        "workers cut to the most that its model has a speed for": table.workers > most,
    }
    kept, dropped, adjusted = rows.sound(faults, changes, source)
    table = table.assign(workers=np.minimum(table.workers, most))[kept]
    tenants = respelled(table.tenant)
    adjusted["tenant spelled as on an earlier row"] = int((tenants != table.tenant).sum())
    jobs = table.assign(tenant=tenants).sort_values("submit", kind="stable", ignore_index=True)
    used = {name: models[name] for name in sorted(jobs.model.unique()) if name in models}
    return GpuLog(jobs, used, rows.format, dropped, nonzero(adjusted))


def _lacks_speed(table: pd.DataFrame, models: Mapping[str, Model]) -> pd.Series:
    lacking = pd.Series(False, index=table.index)
    for name, workers in table[table.model.isin(list(models))].groupby("model").workers:
        lacking[workers.index] = ~workers.isin(models[name].sizes)
    return lacking
