"""Spark jobs like the TPC-H queries that Decima profiled, drawn from statistics of those profiles.

A job scans tables in its root stages, joins and aggregates in shuffle stages, and ends in one sink. The
smallest jobs lose less to high parallelism than the real ones do.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import TypeVar

import numpy as np

from schedlab.traces.dag.model import LEVELS, Dag, DagLog, Stage, Waves

T = TypeVar("T")

STAGE_COUNTS = (2, 4, 4, 4, 6, 6, 6, 6, 7, 7, 8, 8, 9, 9, 11, 12, 13, 14, 14, 16, 18, 18)
GIGABYTES = (2, 5, 10, 20, 50, 80, 100)
MAX_DEPTH = 9
JOINS_PER_STAGE = 0.37
REUSES_PER_STAGE = 0.055

# Tasks per gigabyte, as often as scans have them. Most queries read the largest table once.
MAIN_TABLES = (5.9,) * 17 + (1.3,) * 3 + (0.9,) * 2
OTHER_TABLES = (5.9,) * 4 + (1.3,) * 8 + (0.9,) * 3 + (0.19,) * 17 + (0.0,) * 24
SHUFFLE_TASKS = 200
SCAN_MS, SMALL_SCAN_MS, IDLE_SHUFFLE_MS, MEDIAN_SHUFFLE_MS = 1860, 850, 14, 33

_MEASURED = (5, 10, 20, 50, 100)
SCAN_SLOWDOWN = np.interp(LEVELS, _MEASURED, (1.0, 1.0, 1.02, 1.16, 1.35))
SHUFFLE_SLOWDOWN = np.interp(LEVELS, _MEASURED, (1.0, 1.14, 1.38, 2.11, 3.22))
SHUFFLE_FIRST_EXTRA_MS = np.interp(LEVELS, _MEASURED, (145, 145, 150, 190, 260))
SHUFFLE_FRESH_EXTRA_MS = np.interp(LEVELS, _MEASURED, (240, 250, 275, 480, 780))
# The share of stages that have fresh samples. The others ran on executors that the job had warmed up.
SCANS_WITH_FRESH = np.interp(LEVELS, _MEASURED, (0.43, 0.46, 0.54, 0.58, 0.61))
SHUFFLES_WITH_FRESH = np.interp(LEVELS, _MEASURED, (0.05, 0.07, 0.10, 0.13, 0.16))
SCANS_ONLY_FRESH = 0.28


def generate(jobs: int, seed: int) -> DagLog:
    """A pool. Shapes, sizes and tables are drawn without replacement, so the seed hardly moves the load."""
    rng = np.random.default_rng(seed)
    kinds = _dealt(rng, list(product(STAGE_COUNTS, GIGABYTES)))
    tables = {size: (_dealt(rng, MAIN_TABLES), _dealt(rng, OTHER_TABLES)) for size in GIGABYTES}
    pool = []
    for number in range(1, jobs + 1):
        stages, size = next(kinds)
        pool.append(Dag(f"j{number}-{size}g", _stages(rng, _graph(rng, stages), size, *tables[size])))
    return DagLog(pool, "generated")


def _dealt(rng: np.random.Generator, deck: Sequence[T]) -> Iterator[T]:
    while True:
        yield from (deck[place] for place in rng.permutation(len(deck)))


def _graph(rng: np.random.Generator, stages: int) -> list[tuple[int, ...]]:
    """Each stage's parents: a tree of joins, in which a shuffle's output is now and then used twice."""
    joins = min(int(JOINS_PER_STAGE * (stages - 2) + rng.random()), (stages - 2) // 2)
    while True:
        parents = _tree(rng, stages, joins)
        if rng.random() < REUSES_PER_STAGE * stages and stages - joins > 4:
            parent, child = sorted(map(int, rng.choice(range(joins + 1, stages - 1), 2, replace=False)))
            parents[child] = tuple(sorted({*parents[child], parent}))
        depths: list[int] = []
        for own in parents:
            depths.append(1 + max((depths[parent] for parent in own), default=0))
        if depths[-1] <= MAX_DEPTH:
            return parents


def _tree(rng: np.random.Generator, stages: int, joins: int) -> list[tuple[int, ...]]:
    parents: list[tuple[int, ...]] = [()] * (joins + 1)
    plain = stages - 2 * joins - 1
    closing = min(plain, int(rng.integers(1, 4)))
    loose = list(range(len(parents)))
    for inputs in [*rng.permutation([2] * joins + [1] * (plain - closing)), *[1] * closing]:
        # Plans lean to one side: a stage mostly goes on from the one before.
        taken = [loose.pop(-1 if rng.random() < 0.6 else rng.integers(len(loose))) for _ in range(inputs)]
        loose.append(len(parents))
        parents.append(tuple(sorted(taken)))
    return parents


def _stages(
    rng: np.random.Generator,
    graph: Sequence[tuple[int, ...]],
    size: int,
    main_tables: Iterator[float],
    other_tables: Iterator[float],
) -> list[Stage]:
    main = rng.integers(graph.count(()))
    stages = []
    passed_on: list[float] = []  # The work, in ms, that a stage's output makes for a child.
    for index, parents in enumerate(graph):
        if parents:
            work = sum(passed_on[parent] for parent in parents)
            tasks = _shuffle_tasks(rng, is_sink=index == len(graph) - 1)
            profile = _shuffle(rng, tasks, work / SHUFFLE_TASKS)
            passed_on.append(work * rng.beta(0.27, 0.5))
        else:
            read = size * next(main_tables if index == main else other_tables)
            tasks = max(2, math.ceil(read))
            profile = _scan(rng, tasks)
            passed_on.append(read * SCAN_MS * 0.5 * rng.beta(0.5, 0.8))
        stages.append(Stage(str(index), tasks, parents, profile=profile))
    return stages


def _shuffle_tasks(rng: np.random.Generator, *, is_sink: bool) -> int:
    if is_sink and rng.random() < 0.6:
        return 1
    return int(rng.integers(2, 9)) if is_sink or rng.random() < 0.05 else SHUFFLE_TASKS


def _scan(rng: np.random.Generator, tasks: int) -> dict[int, Waves]:
    typical = SCAN_MS * rng.lognormal(0, 0.25) if tasks > 2 else SMALL_SCAN_MS * rng.lognormal(0, 0.7)
    rest = typical * SCAN_SLOWDOWN
    warmth = rng.random()
    means = np.column_stack([2 * rest, 1.15 * rest, rest])
    return _sampled(rng, tasks, means, 0.09, warmth < SCANS_WITH_FRESH, has_first=warmth >= SCANS_ONLY_FRESH)


def _shuffle(rng: np.random.Generator, tasks: int, busy_ms: float) -> dict[int, Waves]:
    typical = IDLE_SHUFFLE_MS * rng.lognormal(0, 0.4) + (busy_ms if tasks == SHUFFLE_TASKS else 0)
    # Parallelism adds overhead, which tells most on the shortest tasks.
    rest = typical * (1 + (SHUFFLE_SLOWDOWN - 1) * (typical / MEDIAN_SHUFFLE_MS) ** -0.4)
    start_up = rng.lognormal(0.05, 0.5)
    fresh, first = (rest + start_up * extra for extra in (SHUFFLE_FRESH_EXTRA_MS, SHUFFLE_FIRST_EXTRA_MS))
    means = np.column_stack([fresh, first, rest])
    return _sampled(rng, tasks, means, 0.39, rng.random() < SHUFFLES_WITH_FRESH, has_first=True)


def _sampled(
    rng: np.random.Generator, tasks: int, means: np.ndarray, cv: float, has_fresh: np.ndarray, has_first: bool
) -> dict[int, Waves]:
    """`means` is [level, wave]. Waves are as large as in a real run, since the estimate pools them."""
    opening = np.minimum(LEVELS, tasks)
    counts = np.column_stack([opening * has_fresh, opening * has_first, tasks - opening])
    if tasks >= 100:
        counts = -(-counts // 5)  # A fifth of the samples keeps the proportions, in a fifth of the memory.
    spread = math.sqrt(math.log1p(cv**2))
    noise = rng.lognormal(-(spread**2) / 2, spread, counts.sum())
    samples = np.maximum(1, np.rint(np.repeat(means, counts.ravel()) * noise)).astype(np.int64)
    waves = [samples[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()])]
    return {level: Waves(*waves[3 * at : 3 * at + 3]) for at, level in enumerate(LEVELS)}
