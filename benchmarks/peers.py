"""Speed beside other simulators. Those that install from a registry are timed in the same run."""

import json
import os
import subprocess
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import solvers
from benchmarks.simulators import adapter, drawn_stages, replayed, write_swf
from benchmarks.store import Figures
from benchmarks.timing import interleaved, playing
from schedlab.agents.catalogue import playable
from schedlab.envs.batch.world import BatchWorld
from schedlab.envs.dag.world import DagWorld
from schedlab.envs.engine.jit import Data
from schedlab.envs.registry import make_world

# In the working folder.
MARKS_PYTHON = Path("peers/bin/python")


def accasim(jobs: int, repeats: int) -> Figures:
    """Jobs a second under each side's EASY, on the first of the default workload."""
    world, simulate = make_world("batch", {}), adapter("accasim_dispatcher").simulate
    assert isinstance(world, BatchWorld)
    with TemporaryDirectory() as folder:
        log, size = write_swf(world.jobs()[:jobs], Path(folder)), world.log.processors
        made = make_world("batch", {"trace": log, "processors": size})
        works = {
            "theirs": lambda: len(simulate(log, size, "easy")),
            "replay": lambda: len(replayed("batch", "easy", log, processors=size)),
            "ours": playing(made, playable(made)["easy"], made.splits.full_replay("all")),
        }
        return {"version": metadata.version("accasim"), "size": jobs, **interleaved(works, repeats)}


def simgrid(jobs: int, repeats: int) -> Figures:
    """Tasks a second under FIFO, on a batch of generated queries."""
    world = make_world("dag", {"jobs": jobs})
    assert isinstance(world, DagWorld)
    (stages,) = drawn_stages(world, world.splits.sample(np.random.default_rng(0), 1))
    tasks, size = int(stages.tasks.sum()), world.options.executors
    with TemporaryDirectory() as folder:
        stages.to_csv(log := Path(folder, "stages.csv"), index=False)
        made = make_world("dag", {"trace": log, "executors": size})

        def theirs() -> float:
            cluster = adapter("simgrid_cluster").Cluster(log, size)
            cluster.schedule = partial(_first_in_first_out, cluster)
            return tasks * len(cluster.run()) / jobs

        works = {
            "theirs": theirs,
            "replay": lambda: tasks * len(replayed("dag", "fifo", log, executors=size)) / jobs,
            "ours": playing(made, playable(made)["fifo"], made.splits.full_replay("all"), "tasks"),
        }
        return {
            "version": import_module("simgrid").simgrid_version,
            "size": tasks,
            **interleaved(works, repeats),
        }


def _first_in_first_out(cluster: Data) -> None:
    idle = [each for each in cluster.executors if not each.orders]
    stages = (stage for job in cluster.arrived for stage in cluster.jobs[job].values())
    for stage in filter(cluster.is_ready, stages):
        for _ in range(min(len(idle), stage.tasks - stage.started)):
            cluster.order(idle.pop(), stage, stage.tasks)
        if not idle:
            return


def gpu_simulators() -> Figures:
    """Each side's CPU seconds on the same inputs. Theirs were recorded, and come with those."""
    runs = solvers.runs(partial(Path, os.environ["SCHEDLAB_DATA"]))
    return {"runs": [[run.name, run.baseline, run.their_seconds, solvers.seconds(run)] for run in runs]}


def mark(name: str, seconds: float) -> Figures:
    command = [MARKS_PYTHON.absolute(), "-I", Path(__file__).with_name("marks.py"), name, str(seconds)]
    return dict(json.loads(subprocess.check_output(list(map(str, command))).splitlines()[-1]))
