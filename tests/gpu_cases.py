"""A small world for each rule set, and what holds a GPU to the CPU in it. None of this needs pytest."""

import math
import os
from pathlib import Path

import numpy as np

from schedlab.agents.catalogue import playable
from schedlab.agents.compiled_scorer import CompiledScorer
from schedlab.agents.heuristic import RandomChoice
from schedlab.agents.policy import ByKind
from schedlab.envs.engine.devices import simulator_on
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import RULE_SETS, make_world, options_in
from schedlab.eval.rollout import play
from tests.toy import TOY

# Numba's CUDA simulator runs the rules as plain Python.
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
# By rule set. One that isn't listed plays at its default size.
SMALL = {
    "batch": {"scenario": "lublin"},  # Its wide jobs compete even in a short episode.
    "batch.nodes": {"scenario": "lublin"},
    "gpu.exclusive": {"jobs": 24, "gpus": 4},
    "gpu.shared": {"jobs": 24, "gpus": 4},
    "edge": {"access_points": 2, "nodes": 2, "services": 5},
    "federation": {"processors": 64, "load": 2},
    "pods.fill": {"node_count": 60},
    "pods.timed": {"node_count": 2, "load": 4},
    "pods.composed": {"cluster": Path(__file__).with_name("every_mechanism.toml"), "window": 160},
    "own": {"window": 64},
}
LABELS = {"gpu.exclusive": "gpu", "pods.fill": "pods", "pods.composed": "pods-mechanisms"}
# Their scores are whole numbers. A GPU's logarithms and powers may differ from the CPU's in the last bit.
EXACT = ("random", "fcfs", "easy", "fifo", "round-robin", "first-fit", "kube-default", "random+static")


def _cases(sizes):
    """A world and its options for every rule set, and for a user's own world."""
    cases = {}
    for name, rule_set in RULE_SETS.items():
        options = options_in(name, sizes.get(name, {})) if rule_set.values else sizes.get(name, {})
        cases[LABELS.get(name, name.replace(".", "-"))] = name.partition(".")[0], options
    return cases | {"own": (TOY, sizes.get("own", {}))}


WORLDS, FULL_SIZE = _cases(SMALL), _cases({})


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


def policies_of(world):
    return playable(world) | {"random": RandomChoice()}


def check_baseline(world, label):
    policy = policies_of(world)[label]
    gpu, cpu = _on_both(world, policy)
    assert gpu.on_gpu != policy.needs_python
    if SIMULATED or label in EXACT:
        differing = [env for env in range(cpu.envs) if not gpu.schedule(env).equals(cpu.schedule(env))]
        assert not differing, f"{label} differs in {len(differing)} of {cpu.envs} schedules"
    else:
        _assert_means_agree(gpu, cpu)
        assert not (faults := gpu.world.audit(gpu.timeline(0), gpu.episodes[0])), faults


def check_network(world):
    _assert_means_agree(*_on_both(world, random_network(world)))


def check_observations(world):
    """Steps write them into tensors that lie on the GPU."""
    import torch

    from schedlab.eval.cuda_steps import CudaSteps

    episodes = episodes_of(world)
    size = len(episodes), int(episodes["length"].max())
    gpu = CudaSteps(simulator_on("cuda")(world, *size), episodes)
    cpu, candidates = Endless(Simulator(world, *size), lambda rng, count: episodes[:count]), gpu.candidates
    cpu.reset(None)
    for _ in range(3):
        gpu.step(torch.zeros(len(episodes)))
        _, seen = cpu.step(np.zeros(len(episodes)))
        np.testing.assert_array_equal(gpu.offsets.cpu(), seen.offsets)
        np.testing.assert_allclose(candidates[: len(seen.candidates)].cpu(), seen.candidates, atol=1e-4)
        np.testing.assert_allclose(gpu.context.cpu(), seen.context, atol=1e-4)
    assert candidates.is_cuda != SIMULATED


def check_decisions(world):
    """As torch's learners get them, with the graph."""
    from schedlab.agents.decisions import Decisions

    episodes, found = episodes_of(world), []
    for kind in (simulator_on("cuda", keeps_observations=True), Simulator):
        simulator = kind(world, len(episodes), int(episodes["length"].max()), shows_graph=True)
        simulator.reset(episodes)
        simulator.turns["step_limit"][0] = 1
        outcomes = simulator.step(np.zeros(len(episodes)))
        seen = Decisions.of(simulator.observe_unanswered(outcomes)), Decisions.of(simulator.observe())
        found.append(Decisions.join(seen))
    gpu, cpu = found
    assert gpu.candidates.is_cuda != SIMULATED
    for there, here in zip((*gpu, *(gpu.graph or ())), (*cpu, *(cpu.graph or ())), strict=True):
        np.testing.assert_allclose(there.cpu() if hasattr(there, "cpu") else there, here, atol=1e-4)


def _on_both(world, policy):
    return (play(world, policy, episodes_of(world), threads=1, device=device) for device in ("cuda", "cpu"))


def _assert_means_agree(gpu, cpu):
    gaps, mean = gpu.turns["score"] - cpu.turns["score"], cpu.turns["score"].mean()
    allowed = 4 * gaps.std() / math.sqrt(len(gaps)) + 1e-6 * abs(mean)
    assert abs(gaps.mean()) <= allowed, f"the mean score of {mean:g} differs by {gaps.mean():g}"
