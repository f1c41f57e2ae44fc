"""Playing a policy over given episodes."""

import numpy as np

from schedlab.agents.policy import Policy
from schedlab.envs.engine.devices import CPU, simulator_on
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World


def play(
    world: World,
    policy: Policy,
    episodes: np.ndarray,
    threads: int | None = None,
    device: str = CPU,
    length: int = 0,
) -> Simulator:
    """A simulator whose environments have played one of the episodes each, with room for `length` jobs.

    A policy that needs Python plays on the CPU, whatever the device.
    """
    kind = simulator_on(CPU if policy.needs_python else device)
    length = length or int(episodes["length"].max())
    simulator = kind(policy.world_for(world), len(episodes), length, threads=threads)
    simulator.reset(episodes)
    policy.play(simulator)
    return simulator


def mean_score(world: World, policy: Policy, episodes: np.ndarray, threads: int | None = None) -> float:
    return float(play(world, policy, episodes, threads).scores.mean())
