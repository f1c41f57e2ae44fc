"""`schedlab bench`: the speed of simulation and of training."""

import itertools
import resource
import sys
from typing import Any

from schedlab import settings
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import WORLDS, make_world, world_options
from schedlab.eval.speed import episode_speed, median_rate, step_speed
from schedlab.files import PathLike
from schedlab.train.options import BenchOptions


def bench(
    world: str | None = None, *, config: PathLike | None = None, **options: Any
) -> dict[str, dict[str, Any]]:
    """Figures by world, for one world or all. Options are the command's flags."""
    return {
        name: _bench(name, settings.merged(config, options, name, world_options(name), BenchOptions))
        for name in ([world] if world else WORLDS)
    }


def _bench(name: str, values: dict[str, Any]) -> dict[str, Any]:
    chosen, world = settings.build(BenchOptions, values), make_world(name, values, BenchOptions)
    threads = chosen.threads or all_cores()
    figures = {"workload": world.description, "load": world.load, "device": "cpu", "threads": threads}
    figures |= episode_speed(world, threads, chosen.seconds) | step_speed(world, threads, chosen.seconds)
    figures |= _training_speed(name, settings.as_dict(world.options) | {"threads": threads}, chosen.seconds)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return figures | {"peak_mb": peak / 2 ** (20 if sys.platform == "darwin" else 10)}


def _training_speed(name: str, values: dict[str, Any], seconds: float) -> dict[str, Any]:
    # Imported last, so that torch's threads can't disturb the other timings.
    from schedlab.train.loop import torch_set_up
    from schedlab.train.recipe import make_recipe

    recipe = make_recipe(name, values)
    task, iterations = recipe.task(), itertools.count()
    with torch_set_up(task):
        learner = recipe.new_learner(task)
        rate = median_rate(lambda: learner.improve(next(iterations), 0.0)[0], seconds)
    return {"agent": recipe.options.agent, "train_steps_per_s": rate}
