"""How fast a world simulates."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from schedlab.agents.catalogue import baselines, standard_baseline
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World

REPEATS = 7
ENVS_PER_THREAD = 128
EPISODES_PER_THREAD = 128


def median_rate(work: Callable[[], int], seconds: float) -> float:
    """`work` returns how much it did. Its first call, which may compile, isn't timed."""
    work()
    rates = []
    for _ in range(REPEATS):
        began, done = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < seconds / REPEATS or not done:
            done += work()
        rates.append(done / spent)
    return median(rates)


def episode_speed(world: World, threads: int, seconds: float) -> dict[str, Any]:
    """Whole episodes in the compiled loop, under the world's standard baseline."""
    name, rng = standard_baseline(world.name), np.random.default_rng(0)
    simulator = Simulator(
        world, EPISODES_PER_THREAD * threads, world.parts.window_length("train"), threads=threads
    )

    def play() -> int:
        simulator.reset(world.parts.sample(rng, simulator.envs))
        baselines(world.name)[name].play(simulator)
        return simulator.envs * simulator.length

    return {"baseline": name, "jobs_per_s": median_rate(play, seconds)}


def step_speed(world: World, threads: int, seconds: float) -> dict[str, Any]:
    """Batched steps with observations and resets. Python picks any candidate but Stop, at random."""
    rng = np.random.default_rng(0)
    simulator = Simulator(
        world, ENVS_PER_THREAD * threads, world.parts.window_length("train"), threads=threads
    )
    envs = Endless(simulator, world.parts.sample)
    observation, steps, candidates = envs.reset(rng), 0, 0

    def step() -> int:
        nonlocal observation, steps, candidates
        ends = observation.offsets[1:]
        choices = ends - observation.offsets[:-1] - observation.candidates[ends - 1, 0]
        _, observation = envs.step(rng.random(simulator.envs) * choices)
        steps, candidates = steps + simulator.envs, candidates + len(observation.candidates)
        return simulator.envs

    # Episodes begin on an empty cluster, where steps are cheap. Timing waits until queues have built up.
    for _ in range(simulator.length):
        step()
    steps = candidates = 0
    return {"steps_per_s": median_rate(step, seconds), "mean_candidates": candidates / steps}
