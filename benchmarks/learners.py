"""Learning steps a second, start-up excluded: `python benchmarks/learners.py dag decima [NAME=VALUE ...]`.

It times whichever schedlab is on `PYTHONPATH`, the release 45fbfbe included, and prints a line of JSON.
"""

import argparse
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count

import torch

from schedlab.train.learner import Learner
from schedlab.train.recipe import make_recipe

# Late in a run, decima's episodes are whole.
PROGRESS = 0.5


def new_learner(world: str, agent: str, options: Mapping[str, object], threads: int) -> Learner:
    recipe = make_recipe(world, {**options, "agent": agent, "threads": threads})
    torch.manual_seed(recipe.options.seed)
    torch.set_num_threads(threads)
    if hasattr(recipe, "new_learner"):  # As at 45fbfbe.
        learner: Learner = recipe.new_learner(recipe.task())
        return learner
    from schedlab.train import beginning

    return beginning.new_learner(recipe, recipe.task())


def learning_speed(
    world: str, agent: str, options: Mapping[str, object], threads: int, seconds: float
) -> dict[str, float]:
    """Over whole iterations, after one that may compile."""
    learner = new_learner(world, agent, options, threads)
    learner.improve(0, PROGRESS)
    steps, began, cpu_began = 0, time.perf_counter(), time.process_time()
    for iteration in count(1):
        steps += learner.improve(iteration, PROGRESS)[0]
        if (took := time.perf_counter() - began) >= seconds:
            break
    return {
        "iterations": iteration,
        "steps": steps,
        "steps_per_second": round(steps / took),
        "steps_per_cpu_second": round(steps / (time.process_time() - cpu_began)),
    }


def _option(text: str) -> tuple[str, object]:
    name, value = text.split("=", 1)
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world")
    parser.add_argument("agent")
    parser.add_argument("options", nargs="*", type=_option, metavar="NAME=VALUE")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=20)
    given = parser.parse_args()
    print(
        json.dumps(
            learning_speed(given.world, given.agent, dict(given.options), given.threads, given.seconds)
        )
    )
