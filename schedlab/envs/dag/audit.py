"""Checks a finished timeline against the trace itself, sharing no code with the rules."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.dag.options import DagOptions
from schedlab.traces.dag.model import Dag, Stage
from schedlab.traces.splits import DRAWN


def audit(
    timeline: pd.DataFrame, trace: Sequence[Dag], episode: Record, options: DagOptions, stretch: float | None
) -> list[str]:
    """`stretch` scales the trace's gaps between arrivals, and is None where those are drawn."""
    numbers, one_each = np.unique(timeline.job.to_numpy(), return_index=True)
    entries, submit = timeline.entry.to_numpy()[one_each], timeline.submit.to_numpy()[one_each]
    in_order = episode.first != DRAWN
    if not np.array_equal(numbers, np.arange(episode.length)) or (
        in_order and (entries != episode.first + numbers).any()
    ):
        return ["the schedule doesn't hold each of the episode's jobs once"]
    jobs = [trace[entry] for entry in entries]
    faults = _stage_faults(timeline, jobs, options.durations == "fixed") | _executor_faults(timeline, options)
    if in_order and stretch is not None:
        logged = np.array([job.submit or 0 for job in jobs])
        arrival = np.floor((logged - logged[0]) * stretch / episode.load)
        faults["a job's submit time differs from the log's"] = (submit != arrival).any()
    return [fault for fault, found in faults.items() if found]


def _stage_faults(timeline: pd.DataFrame, jobs: Sequence[Dag], fixed: bool) -> dict[str, object]:
    tasks, known, edges = zip(*(_facts(job, fixed) for job in jobs), strict=True)
    firsts = np.cumsum([0] + [len(job.stages) for job in jobs])
    ran = firsts[timeline.job.to_numpy()] + timeline.stage.to_numpy()
    start, end = timeline.start.to_numpy(), timeline.end.to_numpy()
    if not np.array_equal(np.bincount(ran, timeline.tasks), np.concatenate(tasks)):
        return {"a stage doesn't run each of its tasks once": True}
    began, ended = np.full(firsts[-1], end.max()), np.zeros(firsts[-1], end.dtype)
    np.minimum.at(began, ran, start)
    np.maximum.at(ended, ran, end)
    parents, children = np.concatenate(edges).T + firsts[:-1].repeat(list(map(len, edges)))
    error = np.bincount(ran, end - start) - np.concatenate(known)
    return {
        "a stage starts before its parent ends": (began[children] < ended[parents]).any(),
        "a stage doesn't run for its tasks' durations": (abs(error) > 0).any(),
    }


@lru_cache(4096)  # Episodes meet the same jobs many times.
def _facts(job: Dag, fixed: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its stages' tasks and known work, and its edges as [edges, 2]."""
    edges = [(parent, place) for place, stage in enumerate(job.stages) for parent in stage.parents]
    return (
        np.array([stage.tasks for stage in job.stages]),
        np.array([_known_work(stage, fixed) for stage in job.stages]),
        np.array(edges, int).reshape(-1, 2),
    )


def _known_work(stage: Stage, fixed: bool) -> float:
    """NaN where durations are drawn."""
    if fixed:
        return stage.tasks * round(stage.estimate)
    recorded = stage.recorded
    return np.nan if recorded is None else int(recorded.sum()) * stage.tasks // len(recorded)


def _executor_faults(timeline: pd.DataFrame, options: DagOptions) -> dict[str, object]:
    columns = [timeline[name].to_numpy(np.int64) for name in ("executor", "start", "end", "job", "submit")]
    # One key sorts several times as fast as two.
    order = np.argsort(columns[0] * (np.ptp(columns[1]) + 1) + columns[1])
    executor, start, end, job, submit = (column[order] for column in columns)
    move, same, gap = round(1000 * options.move_seconds), np.diff(executor) == 0, start[1:] - end[:-1]
    return {
        "a task runs on an executor that doesn't exist": executor[0] < 0 or executor[-1] >= options.executors,
        "an executor runs two tasks at once": (same & (gap < 0)).any(),
        "an executor changes jobs without the delay": (same & (np.diff(job) != 0) & (gap < move)).any(),
        "a task starts before an executor could have reached its job": (start < submit + move).any(),
    }
