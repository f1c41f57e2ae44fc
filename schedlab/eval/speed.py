"""How fast a world simulates."""

import time
from collections import Counter
from collections.abc import Callable
from statistics import fmean, median

import numpy as np

from schedlab.agents.catalogue import playable, standard_in
from schedlab.envs.checks.outcomes import measures_of
from schedlab.envs.engine.devices import CPU, simulator_on
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.errors import unknown_name
from schedlab.progress import doing

REPEATS = 7
ENVS_PER_THREAD = 128
# A GPU is waited for once in so many steps.
STEPS_PER_WAIT = 32

# By name, with what they were measured under.
Rates = dict[str, float | str | None]


def median_rate(work: Callable[[], int], seconds: float) -> float:
    """`work` returns how much it did. Its first call, which may compile, isn't timed."""
    work()
    rates = []
    deadline = time.perf_counter() + 2 * seconds
    for _ in range(REPEATS):
        began, done = time.perf_counter(), 0
        while (spent := time.perf_counter() - began) < seconds / REPEATS or not done:
            done += work()
        rates.append(done / spent)
        # Work that takes long in one call is repeated less often.
        if time.perf_counter() > deadline:
            break
    return median(rates)


def envs_for(world: World, threads: int, device: str) -> int:
    if device == CPU:
        return ENVS_PER_THREAD * threads
    from schedlab.envs.engine.cuda.memory import fitting_envs

    length = world.splits.window_length("train")
    one = Simulator(world, 1, length)
    return fitting_envs(world, length, one.blank_observation().candidates.nbytes)


@doing("Timing whole episodes")
def episode_speed(
    world: World, threads: int, seconds: float, baseline: str | None = None, device: str = CPU
) -> Rates:
    """Whole episodes in the compiled loop, by default under the world's standard baseline."""
    name, rng = (baseline or standard_in(world)).lower(), np.random.default_rng(0)
    if name not in playable(world):
        raise unknown_name("baseline", name, playable(world))
    policy = playable(world)[name]
    device, length = CPU if policy.needs_python else device, world.splits.window_length("train")
    envs = envs_for(world, threads, device)
    simulator = simulator_on(device)(policy.world_for(world), envs, length, threads=threads)
    done: Counter[str] = Counter()

    def play() -> int:
        simulator.reset(world.splits.sample(rng, simulator.envs))
        policy.play(simulator)
        simulator.wait()
        done.update({"jobs": simulator.envs * simulator.length, **world.tally(simulator.batch)})
        return simulator.envs * simulator.length

    jobs_per_s = median_rate(play, seconds)
    rates = {f"{unit}_per_s": jobs_per_s * (count / done["jobs"]) for unit, count in done.items()}
    return {"load": world.offered_load or _utilisation(simulator), "baseline": name, **rates}


def _utilisation(simulator: Simulator) -> float | None:
    """What stands for the load where jobs arrive all at once."""
    envs = range(min(simulator.envs, ENVS_PER_THREAD))
    measures = [measures_of(simulator.world, simulator.schedule(env)) for env in envs]
    return fmean(each["utilisation"] for each in measures) if "utilisation" in measures[0] else None


@doing("Timing steps")
def step_speed(world: World, threads: int, seconds: float, device: str = CPU) -> Rates:
    """Batched steps with observations and resets. Python picks any candidate but Stop, at random."""
    rng, length = np.random.default_rng(0), world.splits.window_length("train")
    simulator = simulator_on(device)(world, envs_for(world, threads, device), length, threads=threads)
    return (_steps_on_gpu if simulator.on_gpu else _steps_on_cpu)(simulator, rng, seconds)


def _steps_on_gpu(simulator: Simulator, rng: np.random.Generator, seconds: float) -> Rates:
    from schedlab.eval.cuda_steps import CudaSteps  # It imports torch.

    envs, candidates = CudaSteps(simulator, simulator.world.splits.sample(rng, simulator.envs)), []

    def steps() -> int:
        for _ in range(STEPS_PER_WAIT):
            envs.step_at_random()
        simulator.wait()
        candidates.append(int(envs.offsets[-1]) / simulator.envs)
        return STEPS_PER_WAIT * simulator.envs

    for _ in range(simulator.length):
        envs.step_at_random()
    return {"steps_per_s": median_rate(steps, seconds), "mean_candidates": fmean(candidates)}


def _steps_on_cpu(simulator: Simulator, rng: np.random.Generator, seconds: float) -> Rates:
    envs = Endless(simulator, simulator.world.splits.sample)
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
