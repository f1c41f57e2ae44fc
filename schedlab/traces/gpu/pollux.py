"""Pollux's and Sia's workloads, and their applications' iterations a second, as measured or fitted.

A job is elastic and keeps its batch size, and its work is the iterations of that size's learning curve.
Without `--speeds`, it takes the folder `traces` from its own folder or the one above, or else a built-in fit.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu.model import ANY_TYPE, Model
from schedlab.traces.gpu.rows import job_table
from schedlab.traces.io.cells import Column
from schedlab.traces.io.layout import Layout, plain_fields
from schedlab.traces.io.slips import REPEATED
from schedlab.traces.io.source import Source
from schedlab.traces.io.table import Columns, Table

FORMAT, ABOUT = "pollux", "the workloads of Pollux and Sia"
REQUIRED = ("time", "application", "num_replicas", "batch_size")
LAYOUT = Layout(plain_fields("name", *REQUIRED), REQUIRED)
MOST_WORKERS, MOST_NODES, NODE_GPUS = 64, 16, 4
_WORKERS = np.arange(1, MOST_WORKERS + 1)
_PACKED_NODES, _SPREAD_NODES = np.ceil(_WORKERS / NODE_GPUS), np.minimum(_WORKERS, MOST_NODES)
_TIMES = ("local_bsz", "step_time", "sync_time")


class Fit(NamedTuple):
    batches: tuple[int, int]
    """The least and the most. Those between are doublings."""
    gpu_batch: int
    """The most samples that a GPU holds."""
    compute: tuple[float, float]
    """Seconds for a step, and for each sample in it."""
    sync: tuple[float, float, float]
    """Seconds for each doubling of workers on one node. Over several, a constant and the same again."""
    iterations: tuple[float, float]
    """A job takes the first, and the second over its batch size."""


FITS = {
    "bert": Fit((12, 384), 12, (0.287, 0.0483), (0.0277, 0.677, 0.0955), (16.5, 178e3)),
    "cifar10": Fit((128, 4096), 1024, (0.0224, 0.000629), (0.00617, 0.0202, 0.0228), (789, 4.98e6)),
    "deepspeech2": Fit((20, 640), 80, (0.217, 0.0239), (0.0797, 0.118, 0.0927), (531, 564e3)),
    "imagenet": Fit((200, 12800), 200, (0.0945, 0.00375), (0.00687, 0.0115, 0.0537), (5600, 116e6)),
    "ncf": Fit((256, 32768), 32768, (0.00726, 6.34e-7), (0.00262, 0.00551, 0.00452), (31.3, 49.7e6)),
    "yolov3": Fit((8, 512), 16, (0.184, 0.026), (0.0775, 0.401, 0.118), (1560, 825e3)),
}


def _model_name(application: str, batch: int) -> str:
    return f"{application.lower()}-{batch}"


FITTED = {
    _model_name(application, batch): (fit, batch)
    for application, fit in FITS.items()
    for batch in (fit.batches[0] << doublings for doublings in range(10))
    if batch <= fit.batches[1]
}
FITTED_WORK = {
    name: float(round(fit.iterations[0] + fit.iterations[1] / batch)) for name, (fit, batch) in FITTED.items()
}


def sniff(head: str) -> bool:
    return len(LAYOUT.found(head) & set(REQUIRED[1:])) >= 2


def parse(source: Source) -> Rows:
    """The work is left unknown, because it comes with the speeds."""
    table = Table(source, LAYOUT)
    columns = table.read()
    columns["time"].require_ungrouped()
    batches = columns["batch_size"].counts()
    columns["batch_size"].refuse(~(batches > 0) | (batches % 1 > 0), "is not a whole number above 0")
    jobs = job_table(
        submit=columns["time"].instants(),
        model=list(map(_model_name, columns["application"].filled(), batches.astype(int))),
        workers=columns["num_replicas"].counts(),
        elastic=True,
        work=np.nan,
        **({"job_id": columns["name"].text()} if "name" in columns else {}),
    )
    return Rows(jobs, FORMAT, table.dropped, {REPEATED: table.repeated(columns, jobs.submit, "name")})


def fitted_model(name: str) -> Model:
    fit, batch = FITTED[name]
    steps, samples = _accumulation(batch, fit.gpu_batch)
    local, constant, remote = fit.sync

    def seconds(nodes: np.ndarray) -> np.ndarray:
        sync = np.where(nodes > 1, constant + remote * np.log2(_WORKERS), local * np.log2(_WORKERS))
        return np.asarray(steps * (fit.compute[0] + fit.compute[1] * samples) + sync)

    return _model(batch, seconds)


def applications_in(folder: Path) -> list[Path]:
    """Those of Pollux's `traces` folder, or the folder itself if it is an application's."""
    if _file(folder, "placements"):
        return [folder]
    return sorted({file.parent for file in folder.glob("*/*") if _is_table(file, "placements")})


def read_speeds(folder: Path) -> tuple[dict[str, Model], dict[str, float]]:
    """A model for each learning curve, and the iterations that the curve took."""
    models, work = {}, {}
    for application in applications_in(folder):
        timings = _timings(application)
        for curve in sorted(application.iterdir()):
            if batch := re.fullmatch(r"validation-([1-9]\d{0,8})\.csv(\.\w+)?", curve.name.lower()):
                name = _model_name(application.resolve().name, int(batch[1]))
                models[name] = _model(int(batch[1]), partial(_measured_seconds, timings, int(batch[1])))
                work[name] = float(_positive(_columns(curve, ("iteration",))["iteration"]).max())
    return models, work


def _timings(application: Path) -> dict[tuple[int, int], np.ndarray]:
    """By nodes and workers, the rows of `_TIMES`. Placements that differ in nothing else are averaged."""
    tables = []
    if file := _file(application, "placements"):
        columns = _columns(file, ("placement", *_TIMES))
        digits = _positive(columns["placement"]).astype(np.int64).astype(str)
        sizes = {"num_nodes": digits.str.len(), "num_replicas": digits.map(lambda each: sum(map(int, each)))}
        tables.append(pd.DataFrame(sizes | {name: _positive(columns[name]) for name in _TIMES}))
    if file := _file(application, "scalability"):
        columns = _columns(file, ("num_nodes", "num_replicas", *_TIMES))
        tables.append(pd.DataFrame({name: _positive(column) for name, column in columns.items()}))
    means = pd.concat(tables).groupby(["num_nodes", "num_replicas", "local_bsz"], as_index=False).mean()
    return {
        key: rows[list(_TIMES)].to_numpy().T for key, rows in means.groupby(["num_nodes", "num_replicas"])
    }


def _measured_seconds(
    timings: dict[tuple[int, int], np.ndarray], batch: int, nodes: np.ndarray
) -> np.ndarray:
    """An iteration's time for each number of workers, from the nearest measured sizes on about `nodes`."""
    nearest: dict[int, tuple[float, int]] = {}
    for measured_nodes, workers in timings:
        misfit = abs(np.log(measured_nodes / np.interp(workers, _WORKERS, nodes)))
        nearest[workers] = min(nearest.get(workers, (np.inf, 0)), (misfit, measured_nodes))
    sizes = sorted(size for size, (misfit, _) in nearest.items() if misfit < np.log(1.5)) or sorted(nearest)
    curves = []
    for size in sizes:
        local_batches, step, sync = timings[nearest[size][1], size]
        steps, samples = _accumulation(batch, local_batches[-1])
        compute = np.interp(samples, local_batches, (step - sync).clip(min=0))
        curves.append(np.interp(samples, local_batches, step) + (steps - 1) * compute)
    seconds = np.array(
        [np.interp(each, sizes, at) for each, at in zip(_WORKERS, np.transpose(curves), strict=True)]
    )
    return np.where(sizes[-1] >= _WORKERS, seconds, np.inf)


def _accumulation(batch: int, gpu_batch: float) -> tuple[np.ndarray, np.ndarray]:
    """The steps of an iteration and a step's samples, where a worker's share may be too big for its GPU."""
    share = np.ceil(batch / _WORKERS)
    steps = np.ceil(share / gpu_batch)
    return steps, np.ceil(share / steps)


def _model(batch: int, seconds: Callable[[np.ndarray], np.ndarray]) -> Model:
    """A worker needs at least one sample."""
    speeds = 1 / np.array([seconds(_PACKED_NODES), seconds(_SPREAD_NODES)])[:, None, :batch]
    return Model({ANY_TYPE: np.pad(speeds, ((0, 0), (0, 0), (1, 0)))})


def _file(application: Path, stem: str) -> Path | None:
    return min((file for file in application.glob("*") if _is_table(file, stem)), default=None)


def _is_table(file: Path, stem: str) -> bool:
    return file.name.lower().startswith(f"{stem}.csv")


def _columns(file: Path, names: tuple[str, ...]) -> Columns:
    others = ("progress", "metric")  # A header is known by two names.
    return Table(Source(file), Layout(plain_fields(*names, *others), names)).read(without=others)


def _positive(column: Column) -> pd.Series:
    """But for the time to synchronise, which one worker may not need."""
    values = column.numbers()
    column.refuse(~(values >= 0 if column.name == "sync_time" else values > 0), "is not a number above 0")
    return values
