"""Steps a second of two simulators that are known for speed: `marks.py jumanji|pufferlib SECONDS`.

It runs on one core, in a Python that has them and needn't have schedlab, and prints a line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module, metadata, util
from itertools import cycle
from statistics import median

import numpy as np

ENVS, ROUNDS, LEAD_IN = 128, 5, 100


def jumanji() -> Callable[[], int]:
    """JobShop at its default size, with resets. Each machine takes a legal job at random, if it has one."""
    jax = import_module("jax")
    env = import_module("jumanji.wrappers").VmapAutoResetWrapper(import_module("jumanji").make("JobShop-v0"))
    idling = np.where(np.arange(env.num_jobs + 1) == env.num_jobs, 0.0, 1.0)

    def advance(key: object, state: object, mask: np.ndarray) -> tuple[object, ...]:
        key, draw = jax.random.split(key)
        # One draw orders an environment's jobs for all of its machines, which is far cheaper than one each.
        liking = 1 + idling * jax.random.uniform(draw, (ENVS, 1, len(idling)))
        return key, *env.step(state, (mask * liking).argmax(-1))

    key, compiled = jax.random.key(0), jax.jit(advance)
    state, seen = jax.jit(env.reset)(jax.random.split(jax.random.PRNGKey(0), ENVS))

    def step() -> int:
        nonlocal key, state, seen
        key, state, seen = jax.block_until_ready(compiled(key, state, seen.observation.action_mask))
        return ENVS

    return step


def pufferlib() -> Callable[[], int]:
    """Snake at its default size, where a step is one snake's.

    The package's only wheel lacks files that its `import` needs, so this loads the compiled game alone.
    """
    (file,) = (each for each in metadata.files("pufferlib") or () if each.match("cy_snake.*.so"))
    spec = util.spec_from_file_location("cy_snake", file.locate())
    assert spec
    assert spec.loader
    if sys.platform == "linux":
        # Otherwise its call of `step` reaches glibc's function of that name, and nothing moves.
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND)
    spec.loader.exec_module(module := util.module_from_spec(spec))
    boards, vision, snakes = 16, 5, 16 * 256
    actions, rewards, ends = (np.zeros(snakes, kind) for kind in (np.int32, np.float32, bool))
    seen = np.zeros((snakes, 2 * vision + 1, 2 * vision + 1), np.int8)
    sizes = [boards * [each] for each in (640, 360, snakes // boards, 4096)]
    game = module.CySnake(seen, actions, rewards, ends, *sizes, vision, 1024, boards * [True], 0.1, 0.1, -1)
    game.reset()
    drawn = cycle(np.random.default_rng(0).integers(4, size=(1024, snakes), dtype=np.int32))

    # The game only points to its buffers, so they must be kept alive.
    def step(buffers: object = (seen, rewards, ends)) -> int:
        actions[:] = next(drawn)
        game.step()
        return snakes

    before = seen.copy()
    step()
    if np.array_equal(before, seen):
        raise RuntimeError("the snakes don't move")
    return step


def rate(step: Callable[[], int], seconds: float) -> float:
    for _ in range(LEAD_IN):
        step()
    rates = []
    for _ in range(ROUNDS):
        done, began = 0, time.perf_counter()
        while (spent := time.perf_counter() - began) < seconds / ROUNDS or not done:
            done += step()
        rates.append(done / spent)
    return median(rates)


if __name__ == "__main__":
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    name = sys.argv[1]
    measured = rate({"jumanji": jumanji, "pufferlib": pufferlib}[name](), float(sys.argv[2]))
    print(json.dumps({"version": metadata.version(name), "steps_per_s": measured}))
