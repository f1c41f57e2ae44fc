import subprocess
import sys

import numpy as np
import pytest
import torch

from schedlab.agents.checkpoint import new_agent
from schedlab.agents.decisions import Decisions
from schedlab.agents.network import NetworkPolicy
from schedlab.agents.scorer import as_policy, standardise
from schedlab.envs.engine.simulator import Observation, Simulator


def decisions(*counts):
    zeros = np.zeros(len(counts), np.int64)
    arrays = np.zeros((sum(counts), 1), np.float32), np.zeros((len(counts), 1), np.float32)
    return Decisions.of(Observation(*arrays, np.cumsum([0, *counts]), zeros, zeros))


def test_each_decision_takes_its_first_highest():
    assert decisions(3, 0, 2).highest(torch.tensor([1.0, 5, 5, -2, -3])).tolist() == [1, 0, 0]


def test_softmax_is_within_each_decision():
    scores = torch.tensor([1.0, 2, 3, 500, 501])
    expected = torch.cat([scores[:3].log_softmax(0), scores[3:].log_softmax(0)])
    torch.testing.assert_close(decisions(3, 2).log_softmax(scores), expected)


def test_stop_competes_with_the_best_job_however_many_there_are():
    sample = decisions(4, 1)
    sample.candidates[3:, 0] = 1
    probabilities = sample.log_softmax(torch.tensor([2.0, 2, 2, 2, -7])).exp()
    assert probabilities.tolist() == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2, 1])


@pytest.mark.parametrize("world", ["small_world", "toy_world"])
def test_the_compiled_scorer_chooses_as_torch_does(request, world):
    world = request.getfixturevalue(world)
    torch.manual_seed(0)
    agent = new_agent(world, 16, None)
    simulator = Simulator(world, 16, 80)
    simulator.reset(world.splits.sample(np.random.default_rng(0), 16))
    standardise(agent, Decisions.of(simulator.observe()))
    with torch.no_grad():
        for parameter in agent.parameters():
            parameter.normal_()
    compiled, in_torch = as_policy(agent).actor(simulator), NetworkPolicy(agent).actor(simulator)
    taken = []
    for step in range(100):
        taken.append((compiled(), in_torch()))
        # Mostly the last candidate, which is Stop, so that queues outgrow the compiled scorer's chunk.
        simulator.step(taken[-1][0] if step % 4 == 0 else np.maximum(simulator.turns["choices"] - 1, 0))
    ours, theirs = np.transpose(taken, (1, 0, 2))
    assert len(np.unique(ours)) > 2
    assert (ours == theirs).mean() > 0.995  # Rounding may split a near tie.


@pytest.mark.slow
def test_built_in_networks_and_checkpoints_wait_for_no_slow_import():
    code = (
        "import sys, schedlab.deploy.export, schedlab.agents.federation.rlsk\n"
        "from schedlab.agents.graphs.registry import find_encoder\n"
        "find_encoder('decima')(3, 16), find_encoder('kais')(3, 16), schedlab.load_policy('pretrained:dag')\n"
        "print(*{'torch_geometric', 'stable_baselines3', 'onnx', 'onnxscript'} & sys.modules.keys(), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""
