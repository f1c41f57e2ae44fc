"""Playing a policy over given episodes, and finding the device that plays them faster."""

import time
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd

from schedlab.agents.catalogue import playable, standard_in
from schedlab.agents.policy import Policy
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.engine import devices
from schedlab.envs.engine.devices import AUTO, CPU, CUDA, simulator_on
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.traces.splits import Replays

# A GPU's thread is far slower than a core, so with fewer environments than this it isn't worth a trial.
LEAST_ENVS_ON_GPU = 1024
TRIAL_ENVS_PER_THREAD = 32
# Replays of a long log take turns, to save memory.
MOST_JOBS_AT_ONCE = 2_000_000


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


def play_in_batches(
    world: World, policy: Policy, episodes: np.ndarray, threads: int | None = None, device: str = CPU
) -> Iterator[Simulator]:
    """In order. Neighbours of one length share a simulator, so that none has more steps than is its due."""
    for length, alike in groupby(range(len(episodes)), episodes["length"].__getitem__):
        rows, at_once = list(alike), max(1, MOST_JOBS_AT_ONCE // length)
        for first in range(0, len(rows), at_once):
            yield play(world, policy, episodes[rows[first : first + at_once]], threads, device)


def replayed_score(world: World, policy: Policy, replays: Replays, threads: int | None = None) -> float:
    """The mean score of the jobs after the lead-in, as a comparison has it. If one is unfinished, -inf."""
    (measure, _, sign, *_), scores = world.objective, []
    for simulator in play_in_batches(world, policy, replays.episodes, threads):
        for env, score in enumerate(simulator.scores):
            if replays.lead_in and np.isfinite(score):
                jobs = rows_of(simulator.schedule(env), slice(replays.lead_in, None))
                scores.append(sign * measures_of(world, jobs)[measure])
            else:
                scores.append(score)
    return float(np.mean(scores))


def rows_of(schedule: pd.DataFrame, rows: slice) -> pd.DataFrame:
    """Numbered anew, as a world's `measure` expects."""
    return schedule.iloc[rows].reset_index(drop=True)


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
