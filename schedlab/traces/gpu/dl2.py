"""DL2's eight models: their measured speeds, our fits of those, and its workload.

Elastic jobs are drawn evenly from the models, each with a fixed amount of work. They arrive at the start of
each 1,200 s slot, at the rate of DL2's own run.
"""

import ast
import re
import zlib
from collections import defaultdict
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.gpu.model import ANY_TYPE, MOST_TASKS, Model
from schedlab.traces.gpu.rows import job_table

MOST = 16
SLOT_S = 1200
JOBS_PER_SLOT = 6.5
TASK_CPUS = 2
CPU_ONLY = ("cnn-text-classification", "dssm")
LEAST_READINGS, MOST_READINGS = 3, 2000
LONGEST_LINE = 20_000
# Epochs times the size of an epoch.
WORK = {
    "cnn-text-classification": 13_800 * 193,
    "dssm": 9_900 * 349,
    "inception-bn": 16_200 * 120,
    "resnet-50": 9_000 * 115,
    "resnext-110": 1_500 * 390,
    "seq2seq": 28_500 * 780,
    "vgg-16": 28_800 * 115,
    "wlm": 6_900 * 165,
}


class Fit(NamedTuple):
    """Optimus's synchronous form, and how the logarithm of the measured speed deviates from it."""

    milliseconds: tuple[float, ...]
    """A sample's time is their sum, weighted by 1/w, 1, w/p, w and p."""
    spread: float
    correlations: tuple[float, float]
    """With the deviation at one more server, and at one more worker."""
    corners: tuple[float, float]
    """The deviation at the fewest and at the most tasks."""


FITS = {
    "cnn-text-classification": Fit((7.52, 6.87, 0.482, 0.342, 0), 0.04, (0.78, 0.57), (-0.06, 0.12)),
    "dssm": Fit((1.56, 0.464, 0, 0.0285, 0.000859), 0.06, (0.89, 0.69), (-0.05, 0.11)),
    "inception-bn": Fit((3.08, 1.26, 1.31, 0.151, 0.0202), 0.06, (0.68, 0.64), (-0.01, 0.27)),
    "resnet-50": Fit((4.63, 12.9, 14.1, 0.185, 0), 0.13, (0.27, 0.78), (-0.69, 0.17)),
    "resnext-110": Fit((0.504, 1.3, 0.857, 0.154, 0.00659), 0.08, (0.65, 0.9), (0.08, 0.48)),
    "seq2seq": Fit((1.11, 0.818, 0.403, 0.212, 0), 0.12, (0.71, 0.9), (-0.35, 0.39)),
    "vgg-16": Fit((18.6, 17.6, 26.7, 4.23, 0), 0.11, (0.64, 0.6), (-0.44, 0.3)),
    "wlm": Fit((0.714, 1.45, 1.09, 0.189, 0), 0.12, (0.8, 0.91), (-0.58, 0.37)),
}

_Tasks = Annotated[int, msgspec.Meta(ge=1, le=MOST_TASKS)]
_Speeds = Annotated[list[Annotated[float, msgspec.Meta(ge=0, le=1e12)]], msgspec.Meta(min_length=1)]
_Reading = tuple[str, object, object, _Tasks, _Tasks, _Speeds, object, object]
_READING = re.compile(r"""^[ \t]*\(\s*u?['"]""", re.MULTILINE)
_SERVERS, _WORKERS = np.mgrid[1 : MOST + 1, 1 : MOST + 1].reshape(2, -1)


def draw_jobs(count: int, rng: np.random.Generator) -> pd.DataFrame:
    gaps = rng.exponential(1 / JOBS_PER_SLOT, count)
    models = pd.Series(rng.choice(list(WORK), count))
    submit = np.floor(np.cumsum(gaps) - gaps[0]) * SLOT_S
    return job_table(
        submit=submit, model=models, workers=0, elastic=True, work=models.map(WORK).astype(float)
    )


def fitted_model(name: str) -> Model:
    fit = FITS[name]
    terms: tuple[np.ndarray | int, ...] = (1 / _WORKERS, 1, _WORKERS / _SERVERS, _WORKERS, _SERVERS)
    milliseconds = sum(weight * term for weight, term in zip(fit.milliseconds, terms, strict=True))
    return _model(name, 1000 / milliseconds * np.exp(_deviations(fit, zlib.crc32(name.encode()))))


def holds_speeds(head: str) -> bool:
    first = _READING.search(head)
    return first is not None and "[" in head[first.end() :].partition("\n")[0]


def parse_speeds(text: str, source: str) -> dict[str, Model]:
    """Repeated readings are averaged. One in which a worker stood still is missing."""
    first = _READING.search(text)
    assert first is not None
    above = text.count("\n", 0, first.start())
    readings: dict[str, dict[tuple[int, int], list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(text[first.start() :].split("\n"), above + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, _, _, servers, workers, speeds, _, _ = _reading(line, f"{source}, line {number}")
            known = readings[name.lower()]
            if min(speeds) > 0:
                known[servers, workers].append(sum(speeds))
    return {name: _interpolated(name, each, source) for name, each in readings.items()}


def _reading(line: str, place: str) -> _Reading:
    try:
        if len(line) <= LONGEST_LINE:
            reading: _Reading = msgspec.convert(ast.literal_eval(line.strip()), _Reading)
            return reading
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise SchedlabError(
        f"{place} is not one of DL2's measurements. Write (model, mode, batch, servers, workers, "
        f"[each worker's speed], [...], [...]), with 1 to {MOST_TASKS} servers and workers."
    )


def _interpolated(name: str, readings: dict[tuple[int, int], list[float]], source: str) -> Model:
    from scipy.interpolate import RBFInterpolator  # Slow to import, and every trace's reading comes by here.

    if not LEAST_READINGS <= len(readings) <= MOST_READINGS:
        raise SchedlabError(
            f"{source} has speeds of '{name[:40]}' at {len(readings):,} pairs of servers and workers. "
            f"Give {LEAST_READINGS} to {MOST_READINGS:,}."
        )
    speeds = np.array([np.mean(each) for each in readings.values()])
    # Without a polynomial, as in DL2. Far from the readings it grows without bound, hence the limits.
    surface = RBFInterpolator(list(readings), speeds, kernel="linear", degree=-1)
    return _model(name, surface(np.column_stack([_SERVERS, _WORKERS])).clip(speeds.min() / 2, speeds.max()))


def _deviations(fit: Fit, seed: int) -> np.ndarray:
    """A Gaussian field over the grid, conditioned on its two corners."""
    apart = np.abs(np.subtract.outer(np.arange(MOST), np.arange(MOST)))
    correlation = np.kron(*(each**apart for each in fit.correlations))
    free = fit.spread * np.linalg.cholesky(correlation) @ np.random.default_rng(seed).standard_normal(MOST**2)
    corners = [0, -1]
    pull = np.linalg.solve(correlation[np.ix_(corners, corners)], fit.corners - free[corners])
    return np.asarray(free + correlation[:, corners] @ pull)


def _model(name: str, speeds: np.ndarray) -> Model:
    grid = np.zeros((1, MOST + 1, MOST + 1))
    grid[0, _SERVERS, _WORKERS] = speeds
    return Model({ANY_TYPE: grid}, int(name not in CPU_ONLY), TASK_CPUS, TASK_CPUS)
