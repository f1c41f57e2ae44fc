"""Batched steps of whichever schedlab is on `PYTHONPATH`: `stepping.py WORLD OPTIONS_AS_JSON THREADS`.

For each number that it reads, it takes so many steps of the batch and prints a line of JSON. So that two
releases can take turns, it uses only what both have.
"""

import json
import sys
import time

import numpy as np

from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world

ENVS_PER_THREAD = 128


def serve(name: str, options: dict[str, object], threads: int) -> None:
    world, rng, envs = make_world(name, options), np.random.default_rng(0), ENVS_PER_THREAD * threads
    splits = getattr(world, "parts", None) or world.splits
    length = splits.window_length("train")
    batch = Endless(Simulator(world, envs, length, threads=threads), splits.sample)
    seen = batch.reset(rng)
    for steps in map(int, sys.stdin):
        candidates, began = 0, time.perf_counter()
        for _ in range(steps):
            ends = seen.offsets[1:]
            choices = ends - seen.offsets[:-1] - seen.candidates[ends - 1, 0]
            _, seen = batch.step(rng.random(envs) * choices)
            candidates += len(seen.candidates)
        rate = envs * steps / (time.perf_counter() - began)
        print(json.dumps({"rate": rate, "candidates": candidates / envs / steps, "jobs": length}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3]))
