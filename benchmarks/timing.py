"""Timing things that are to be compared."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from schedlab.agents.policy import Policy
from schedlab.envs.arrays import FINISHED
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World


def interleaved(works: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """Each work's rate in each round. A work returns how much it did.

    They take turns, so that a slow spell meets them all. The first round may compile, and is dropped.
    """
    rates: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + repeats):
        for name, work in works.items():
            began = time.perf_counter()
            rates[name].append(work() / (time.perf_counter() - began))
    return {name: each[1:] for name, each in rates.items()}


def playing(world: World, policy: Policy, episodes: np.ndarray, unit: str = "jobs") -> Callable[[], float]:
    """Work that plays the episodes one by one on a thread, and counts jobs or a unit of the world's tally."""
    simulator = Simulator(policy.world_for(world), 1, int(episodes["length"].max()), threads=1)

    def play() -> float:
        done = 0
        for index in range(len(episodes)):
            simulator.reset(episodes[index : index + 1])
            policy.play(simulator)
            if simulator.turns["status"][0] != FINISHED:
                raise RuntimeError(f"an episode of {world.description} didn't finish")
            done += simulator.length if unit == "jobs" else world.tally(simulator.batch)[unit]
        return done

    return play
