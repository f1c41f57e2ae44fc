"""Playing a policy over given episodes, and finding the device that plays them faster."""

import time

import numpy as np

from schedlab.agents.catalogue import playable, standard_in
from schedlab.agents.policy import Policy
from schedlab.envs.engine import devices
from schedlab.envs.engine.devices import AUTO, CPU, CUDA, simulator_on
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World

# A GPU's thread is far slower than a core, so with fewer environments than this it isn't worth a trial.
LEAST_ENVS_ON_GPU = 1024
TRIAL_ENVS_PER_THREAD = 32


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


def device_for(wanted: str, world: World, envs: int, length: int, threads: int) -> str:
    """What `--device auto` stands for, when playing that many episodes of `length` jobs at once."""
    devices.require(wanted)
    if wanted != AUTO:
        return wanted
    if envs < LEAST_ENVS_ON_GPU or devices.why_no_gpu():
        return CPU
    on_cpu = _episodes_per_s(world, TRIAL_ENVS_PER_THREAD * threads, length, threads, CPU)
    with devices.trying_gpu(wanted):
        if _episodes_per_s(world, envs, length, threads, CUDA) > on_cpu:
            return CUDA
    return CPU


def _episodes_per_s(world: World, envs: int, length: int, threads: int, device: str) -> float:
    policy = playable(world)[standard_in(world)]
    length = min(length, world.splits.longest("train"))
    episodes = world.splits.sample(np.random.default_rng(0), envs, length=length)
    simulator = play(world, policy, episodes, threads, device)  # It compiles, and so isn't timed.
    simulator.wait()
    began = time.perf_counter()
    simulator.reset(episodes)
    policy.play(simulator)
    simulator.wait()
    return envs / (time.perf_counter() - began)
