"""A world as another simulator, which asks a loaded policy by named features.

`python -m tests.deploy.hosted` prints how often ONNX and torch agree in each.
"""

import atexit
import os
import runpy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
import pytest
import torch

import schedlab
from schedlab.agents import checkpoint
from schedlab.agents.decisions import Decisions
from schedlab.agents.hardware import torch_threads
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.observing.decision import Decision
from schedlab.envs.registry import make_world
from tests.edges import SMALL
from tests.test_examples import EXAMPLES
from tests.test_samples import SAMPLES

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

STATES = 1000
EXPORTS = TemporaryDirectory()
atexit.register(EXPORTS.cleanup)
WORLDS = {
    "batch": {"window": 400, "load": 1},
    "dag": {"jobs": 5, "executors": 10},
    "gpu": {"scenario": "mixed", "jobs": 100, "gpus": 24},
    "edge": SMALL,
    "federation": {"window": 500},
    "pods": {"scenario": "timed", "node_count": 8, "window": 400, "load": 1},
}
RUNS = {
    "es": "batch",
    **{name: name.partition("-")[0] for name in ("dag-es", "dag-decima", "gpu-es", "edge-es", "edge-kais")},
    **{name: name.partition("-")[0] for name in ("federation-es", "pods-es")},
}
# The others have the same network as `es`, on other features.
DISTINCT = ("es", "dag-es", "dag-decima", "edge-kais")
every_run = pytest.mark.parametrize(
    "run", [pytest.param(run, marks=() if run in DISTINCT else pytest.mark.exhaustive) for run in RUNS]
)


class Played(NamedTuple):
    episodes: np.ndarray
    schedules: list
    decisions: list
    torch_scores: list
    """From the engine's own observation, so they owe nothing to the named features."""


@cache
def world_of(name):
    return make_world(name, WORLDS[name])


def decision_of(simulator):
    rules, seen = simulator.world.rules, simulator.describe()
    kind = rules.kinds[seen.kinds[0]]
    rows = [
        dict(zip(("stop", *kind.candidate._fields), row, strict=False)) for row in seen.candidates.tolist()
    ]
    context = dict(zip(kind.context._fields, seen.context[0].tolist(), strict=False))
    graph = _graph_of(simulator) if simulator.shows_graph and kind.has_graph else None
    return Decision([{"stop": 1} if row["stop"] else row for row in rows], context, kind.name, graph)


def _graph_of(simulator):
    rules = simulator.world.rules
    state = rules.view(simulator.batch, 0)
    sizes = [state.turn[name] for name in ("nodes", "nodes", "edges", "edges", "choices")]
    ids, parts, sources, targets, anchors = arrays = [np.zeros(size, int) for size in sizes]
    rules.graph.outline(state, *arrays)
    return {
        "nodes": [rules.graph.describe(state, each)._asdict() for each in ids],
        "edges": list(zip(sources.tolist(), targets.tolist(), strict=True)),
        "node_part": parts.tolist(),
        "candidate_node": anchors.tolist(),
    }


@cache
@torch.no_grad()
@torch_threads(1)
def played(file, name, states=STATES):
    """Whole episodes, until there are enough states. For a graph agent, only those with a graph count."""
    world, policy, rng = world_of(name), schedlab.load_policy(file), np.random.default_rng(0)
    agent = checkpoint.restore_agent(checkpoint.load(file), world, NO_OWN_CODE)
    episodes, schedules, decisions, scores = [], [], [], []
    while sum(each.graph is not None or not agent.reader for each in decisions) < states:
        episodes.append(world.splits.sample(rng, 1))
        simulator = Simulator(
            world, 1, int(episodes[-1]["length"][0]), threads=1, shows_graph=bool(agent.reader)
        )
        simulator.reset(episodes[-1])
        while simulator.running[0]:
            decisions.append(decision_of(simulator))
            scores.append(agent(Decisions.of(simulator.observe())).numpy())
            simulator.step([policy.choose(decisions[-1])])
        schedules.append(simulator.timeline(0))
    return Played(np.concatenate(episodes), schedules, decisions, scores)


def best_of(run):
    return SAMPLES / run / "best.safetensors"


@cache
def exported(file):
    return schedlab.export(file, out=Path(mkdtemp(dir=EXPORTS.name), "policy.onnx"))


def runner(path):
    return runpy.run_path(str(EXAMPLES / "onnx_policy.py"))["OnnxPolicy"](path)


class Agreement(NamedTuple):
    states: int
    ties: int
    """States in which torch gives its highest score to several candidates."""
    other_choices: list
    """Where ONNX picks another candidate: by how much torch scores it lower."""
    largest_error: float


def agreement(run):
    hosted, policy = played(best_of(run), RUNS[run]), runner(exported(best_of(run)))
    ties, others, errors = 0, [], []
    for decision, expected in zip(hosted.decisions, hosted.torch_scores, strict=True):
        scores, choice = policy.run(*decision[:4])
        ties += int((expected == expected.max()).sum() > 1)
        errors.append(float(abs(scores - expected).max()))
        if choice != expected.argmax():
            others.append(float(expected.max() - expected[choice]))
    return Agreement(len(errors), ties, others, max(errors))


if __name__ == "__main__":
    for each in RUNS:
        print(each, agreement(each), flush=True)
