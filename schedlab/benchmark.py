"""`schedlab bench`: the speed of simulation and of training."""

import itertools
import sys

from schedlab import plugins, settings
from schedlab.envs.engine import devices
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.registry import WORLDS, make_world, world_options
from schedlab.envs.world import World
from schedlab.eval.rollout import device_for
from schedlab.eval.speed import envs_for, episode_speed, median_rate, step_speed
from schedlab.files import PathLike
from schedlab.settings import Value, Values
from schedlab.traces.registry import world_of
from schedlab.train.options import BenchOptions
from schedlab.train.registry import preset


def bench(world: str | None = None, *, config: PathLike | None = None, **options: Value) -> dict[str, Values]:
    """Metrics by world: for one, or for all that take the options. Those are the command's flags."""
    metrics = {}
    for name in [world] if world else _worlds_for(config, options):
        values = settings.merged(config, options, name, world_options(name), BenchOptions)
        if values.keys() <= set(BenchOptions.__struct_fields__):
            values |= preset(name).get("bench", {})
        chosen, made = settings.build(BenchOptions, values), make_world(name, values, BenchOptions)
        with plugins.blaming_any_file():
            metrics[made.name] = _bench(made, chosen)
    return metrics


def _worlds_for(config: PathLike | None, options: Values) -> list[str]:
    """Where none takes the options, all are tried, so that the first names the mistake."""
    if named := settings.world_in(config):
        return [named]
    values = settings.merged(config, options)
    if "trace" in values:
        return [world_of(str(values["trace"]))]
    own = values.keys() - BenchOptions.__struct_fields__
    return [name for name in WORLDS if own <= set(world_options(name).__struct_fields__)] or list(WORLDS)


def _bench(world: World, chosen: BenchOptions) -> Values:
    threads, seconds = chosen.threads or all_cores(), chosen.seconds
    device = _device(world, chosen.device, threads)
    metrics: Values = {"workload": world.description, "load": None, "device": device, "threads": threads}
    metrics |= episode_speed(world, threads, seconds, chosen.baseline, device)
    metrics |= step_speed(world, threads, seconds, device)
    values = settings.as_dict(world.options) | {"threads": threads, "device": device, "agent": chosen.agent}
    metrics |= _training_speed(world.key, settings.merged(None, values), seconds)
    return metrics | {"peak_mb": _peak_bytes() / 2**20}


def _peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _device(world: World, wanted: str, threads: int) -> str:
    devices.require(wanted)
    if wanted != devices.AUTO:
        return wanted
    if not devices.why_no_gpu():
        with devices.trying_gpu(wanted):
            envs = envs_for(world, threads, devices.CUDA)
            return device_for(wanted, world, envs, world.splits.window_length("train"), threads)
    return devices.CPU


def _training_speed(name: str, values: Values, seconds: float) -> Values:
    # Imported last, so that torch's threads can't disturb the other timings.
    from schedlab.train.beginning import new_learner
    from schedlab.train.learner import torch_set_up
    from schedlab.train.recipe import make_recipe, placed

    recipe = placed(make_recipe(name, values))
    task, iterations = recipe.task(), itertools.count()
    with torch_set_up(task):
        learner = new_learner(recipe, task)
        rate = median_rate(lambda: learner.improve(next(iterations), 0.0)[0], seconds)
    return {"agent": recipe.options.agent, "train_device": recipe.device, "train_steps_per_s": rate}
