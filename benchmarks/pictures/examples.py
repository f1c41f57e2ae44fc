"""The worked example of each world's page: the jobs in examples/worlds/, played in two ways."""

from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import pandas as pd

from schedlab.agents.lookup import find_one
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from schedlab.settings import Values

FILES = Path(__file__).parents[2] / "examples" / "worlds"
# Three jobs aren't worth compiling for. It is found by name, as the tests have no types for mypy to follow.
play_plainly: Callable[..., Simulator] = resolve_name("tests.plain:play_plainly")


class Play(NamedTuple):
    """`title` has a place for the objective. `lanes` are the machines to draw, with their sizes."""

    title: str
    policy: str
    options: Values
    lanes: Mapping[str, int]


class Example(NamedTuple):
    """`bars` gives `job_id, start, end, lane, size` for each stint of a job, and may add a `label`."""

    world: str
    unit: str
    plays: tuple[Play, Play]
    bars: Callable[[Simulator], pd.DataFrame]

    def played(self, play: Play) -> Simulator:
        world = make_world(self.world, play.options)
        return play_plainly(world, find_one(world, play.policy))


def objective(played: Simulator) -> float:
    return played.world.measure(played.schedule(0))[played.world.objective.measure]


def _files(**names: str) -> Values:
    return {option: str(FILES / name) for option, name in names.items()}


def _under(
    first: str, second: str, score: str, options: Values, lanes: Mapping[str, int]
) -> tuple[Play, Play]:
    return Play(f"{first}: {score}", first, options, lanes), Play(
        f"{second}: {score}", second, options, lanes
    )


def _jobs(lane: str, size: str) -> Callable[[Simulator], pd.DataFrame]:
    """From the schedule's columns of those names. Without them, there is one lane, and a size is 1."""

    def bars(played: Simulator) -> pd.DataFrame:
        jobs = played.schedule(0)
        return jobs.assign(lane=jobs.get(lane, ""), size=jobs.get(size, 1)).dropna(subset="start")

    return bars


def _stints(played: Simulator) -> pd.DataFrame:
    stints, names = played.timeline(0), played.schedule(0).job_id
    return stints.assign(job_id=stints.job.map(names), start=stints.start / 1000, end=stints.end / 1000)


def _stages(played: Simulator) -> pd.DataFrame:
    """A bar for each task. Those of a stage are equally long here."""
    stints, stages = _stints(played), pd.read_csv(FILES / "dag.csv").groupby("job_id").stage.agg(list)
    tasks = stints.loc[stints.index.repeat(stints.tasks)]
    length = (tasks.end - tasks.start) / tasks.tasks
    start = tasks.start + length * tasks.groupby(level=0).cumcount()
    labels = [f"{job}: {stages[job][stage]}" for job, stage in zip(tasks.job_id, tasks.stage, strict=True)]
    return tasks.assign(start=start, end=start + length, label=labels, lane="", size=1)


def _gangs(played: Simulator) -> pd.DataFrame:
    return _stints(played).rename(columns={"gpus": "size"}).assign(lane="")


EXAMPLES = {
    "batch": Example(
        "batch",
        "processors",
        _under("fcfs", "easy", "mean slowdown {:g}", _files(trace="batch.csv") | {"processors": 4}, {"": 4}),
        _jobs("", "processors"),
    ),
    "nodes": Example(
        "batch",
        "cores",
        (
            Play("one pool of 8 cores", "easy", _files(trace="nodes.csv") | {"processors": 8}, {"": 8}),
            Play(
                "two nodes of 4 cores",
                "easy",
                _files(trace="nodes.csv", cluster="nodes.toml"),
                {"node1": 4, "node2": 4},
            ),
        ),
        _jobs("node_list", "processors"),
    ),
    "dag": Example(
        "dag",
        "executors",
        _under(
            "fifo",
            "sjf-cp",
            "mean completion time {:g} s",
            _files(trace="dag.csv") | {"executors": 2, "move_seconds": 0},
            {"": 2},
        ),
        _stages,
    ),
    "gpu": Example(
        "gpu",
        "GPUs",
        _under(
            "fifo",
            "srtf",
            "mean completion time {:g} s",
            _files(trace="gpu.csv", cluster="gpu.toml"),
            {"": 4},
        ),
        _gangs,
    ),
    "edge": Example(
        "edge",
        "",
        _under(
            "local+static",
            "greedy+static",
            "{:.0%} on time",
            _files(trace="edge.csv", cluster="edge.toml"),
            {"harbour/1": 1, "cloud": 1},
        ),
        _jobs("node", ""),
    ),
    "federation": Example(
        "federation",
        "",
        _under(
            "round-robin",
            "earliest-finish",
            "mean completion time {:g} s",
            _files(trace="federation.csv", cluster="federation.toml"),
            {"slow": 4, "fast": 4},
        ),
        _jobs("cluster", "cpus"),
    ),
    "pods": Example(
        "pods",
        "GPUs",
        _under(
            "kube-default",
            "best-fit",
            "mean pending time {:g} s",
            _files(trace="pods.csv", nodes="pods-nodes.csv") | {"scenario": "timed"},
            {"node1": 2, "node2": 2},
        ),
        _jobs("node", "gpus"),
    ),
}
