"""Small worlds for the card's tests. Numba's CUDA simulator runs their rules as plain Python."""

import os
from pathlib import Path

import numpy as np

from schedlab.agents.compiled_scorer import CompiledScorer
from schedlab.agents.policy import ByKind
from schedlab.envs.registry import make_world
from tests.toy import TOY

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
WORLDS = {
    "batch": ("batch", {}),
    "dag": ("dag", {}),
    "gpu": ("gpu", {"jobs": 24, "gpus": 4}),
    "edge": ("edge", {"access_points": 2, "nodes": 2, "services": 5}),
    "federation": ("federation", {"processors": 64, "load": 2}),
    "pods": ("pods", {"node_count": 60}),
    "pods-timed": ("pods", {"scenario": "timed", "node_count": 2, "load": 4}),
    "pods-mechanisms": ("pods", {"cluster": Path(__file__).with_name("every_mechanism.toml"), "window": 160}),
    "gpu-shared": ("gpu", {"scenario": "shared", "jobs": 24, "gpus": 4}),
    "own": (TOY, {"window": 64}),
}


def small(name):
    return make_world(*WORLDS[name])


def episodes_of(world):
    count, length = (2, min(60, world.splits.window // 8)) if SIMULATED else (256, None)
    return world.splits.sample(np.random.default_rng(0), count, length=length)


def random_network(world):
    rng = np.random.default_rng(0)
    rows = {
        kind.name: len(kind.candidate_inputs) + len(kind.context_inputs) + 2 for kind in world.rules.kinds
    }
    return ByKind(
        {
            name: CompiledScorer(rng.standard_normal((1, count, 16), np.float32))
            for name, count in rows.items()
        }
    )
