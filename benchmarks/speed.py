"""How fast each world simulates and trains."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

import schedlab
from benchmarks import interfaces
from benchmarks.plan import Options
from benchmarks.store import Figures
from benchmarks.timing import interleaved, playing
from schedlab import settings
from schedlab.agents.catalogue import baselines
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.padding import EnvOptions
from schedlab.envs.registry import make_world

if TYPE_CHECKING:
    from schedlab.train.learner import Learner

EPISODES = 4


def on_cpu(world: str, seconds: float) -> Figures:
    """`schedlab bench` on one thread and on all, and the other ways to step on one."""
    figures = {
        name: schedlab.bench(world, device="cpu", threads=threads, seconds=seconds)[world]
        for name, threads in {"one": 1, "all": all_cores()}.items()
    }
    return figures | interfaces.rates(world, seconds)


def on_gpu(world: str, seconds: float) -> Figures:
    import torch

    return schedlab.bench(world, device="cuda", seconds=seconds)[world] | {
        "gpu": torch.cuda.get_device_name()
    }


def episode_rates(world: str, baseline: str, options: Options, unit: str, repeats: int) -> Figures:
    """One episode at a time, as the peers play theirs."""
    made = make_world(world, options)
    episodes = made.splits.sample(np.random.default_rng(0), EPISODES)
    rates = interleaved({unit: playing(made, baselines(world)[baseline], episodes, unit)}, repeats)
    return {f"{unit}_per_s": median(rates[unit])}


def beside_sb3(world: str, repeats: int) -> Figures:
    """Steps a second in each iteration, with every setting that both learners have taken from `ppo`."""
    # Imported here, so that torch can't disturb the other timings.
    from schedlab.train.beginning import new_learner
    from schedlab.train.learner import torch_set_up
    from schedlab.train.recipe import make_recipe
    from schedlab.train.registry import find_learner

    one_core = {"threads": 1, "device": "cpu"}
    # Iterations in which only the critic learns would flatter `ppo`.
    ours = make_recipe(world, one_core | {"agent": "ppo", "critic_head_start": 0})
    fields = find_learner("sb3-ppo").Settings.__struct_fields__
    shared = {name: value for name, value in settings.as_dict(ours.settings).items() if name in fields}
    theirs = make_recipe(world, one_core | shared | {"agent": "sb3-ppo"})
    # With one world, the teacher is tuned once.
    recipes = {"ppo": ours, "sb3": replace(theirs, worlds=ours.worlds)}
    works = {}
    for name, recipe in recipes.items():
        with torch_set_up(task := recipe.task()):
            works[name] = _improving(new_learner(recipe, task))
    with torch_set_up(task):
        return {"settings": shared, "slots": EnvOptions().slots, **interleaved(works, repeats)}


def _improving(learner: "Learner") -> Callable[[], float]:
    iterations = itertools.count()
    return lambda: learner.improve(next(iterations), 0.0)[0]
