"""A learner from outside the package gets what ours do."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from schedlab import SchedlabError, train_agent
from schedlab.agents import checkpoint
from schedlab.envs.engine.cuda.endless import EndlessOnGpu
from schedlab.envs.engine.endless import Endless
from schedlab.train.learner import Learner
from schedlab.train.loop import Run
from schedlab.train.processes import Processes
from schedlab.train.recipe import make_recipe, placed
from tests.toy import TOY
from tests.train import torchrun

REINFORCE = f"{Path(__file__).parents[2]}/examples/own_learner.py:Reinforce"
SMALL, RESTLESS, CLIMBER, PICKY = (f"{__file__}:{name}" for name in ("Small", "Restless", "Climber", "Picky"))


class Small(Learner):
    """It logs where it plays, and what it earns by taking the first candidates."""

    class Settings(Learner.Settings):
        envs: int = 2

    size_setting = "envs"

    def __init__(self, task, agent):
        super().__init__(task, agent)
        self.envs = task.endless(task.settings.envs)
        self.envs.reset(task.rng(0))
        self.descent = torch.optim.Adam(agent.parameters())

    def improve(self, iteration, progress):
        earned = [self.envs.step(np.zeros(self.task.settings.envs))[0]["reward"].sum() for _ in range(15)]
        print(f"{self.task.device} {self.envs.simulator.on_gpu} {self.task.settings.envs} {sum(earned):.6f}")
        for parameter in self.agent.parameters():
            parameter.grad = torch.ones_like(parameter)
        self.descent.step()
        return 1, {}


class Restless(Small):
    def improve(self, iteration, progress):
        next(self.agent.parameters()).data += self.task.processes.rank
        return super().improve(iteration, progress)


class Climber(Learner):
    def improve(self, iteration, progress):
        return 1, {}


class Attentive(Learner):
    def improve(self, iteration, progress):
        assert all(each.training for each in self.agent.modules())
        return 1, {}


class Picky(Climber):
    worlds = ("edge", "pods.timed")


def last(folder):
    return checkpoint.load(folder / "last.safetensors")


def test_validation_leaves_its_network_in_training_mode(tmp_path):
    network = f"{Path(__file__).parents[2]}/examples/own_network.py:DeepSet"
    assert train_agent(TOY, agent=f"{__file__}:Attentive", network=network, steps=2, out=tmp_path).steps == 2


def test_its_optimiser_is_saved_and_resumed(tmp_path):
    train_agent(TOY, agent=SMALL, steps=2, out=tmp_path)
    train_agent(TOY, agent=SMALL, steps=3, resume=True, out=tmp_path)
    assert last(tmp_path).learner_state["descent.0.step"] == 3


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [("batch", {}, "is for the edge or pods world"), ("pods", {"scenario": "fill"}, "--scenario fill")],
)
def test_it_is_refused_where_it_does_not_work(world, options, cause):
    with pytest.raises(SchedlabError, match=cause):
        make_recipe(world, options | {"agent": PICKY})


@pytest.mark.slow
def test_the_example_trains_under_torchrun_as_it_is(tmp_path):
    flags = ["--agent", REINFORCE, "--horizon", 4, "--steps", 3 * 2 * 4 * 128, "--out", tmp_path]
    status, output = torchrun.run("-m", "schedlab", "train", TOY, *flags)
    assert (status, "It runs in 2 processes" in output) == (0, True), output
    assert last(tmp_path).metadata.iterations == last(tmp_path).learner_state["optimiser.0.step"] == 3


@pytest.mark.slow
def test_weights_that_drift_apart_under_torchrun_stop_the_run(tmp_path):
    flags = ["--agent", RESTLESS, "--steps", 9, "--out", tmp_path]
    status, output = torchrun.run("-m", "schedlab", "train", TOY, *flags)
    assert (status, "Restless gives each process other weights" in output) == (1, True), output


def test_without_an_optimiser_it_is_refused_under_torchrun(tmp_path):
    with pytest.raises(SchedlabError, match="no optimiser"):
        Run(placed(make_recipe(TOY, {"agent": CLIMBER}), Processes(size=2)), tmp_path)


def test_steps_on_a_gpu_are_those_of_the_cpu():
    """Both over the CPU's simulator, which a GPU's subclasses."""
    task, plays = make_recipe(TOY, {}).task(), []
    for kind in (Endless, EndlessOnGpu):
        envs, seen = kind(task.simulator(3), task.episodes), []
        envs.simulator.turns["step_limit"][0] = 5
        envs.reset(np.random.default_rng(0))
        for step in range(30):
            outcomes, observation = envs.step(np.full(3, step % 4))
            unanswered = envs.unanswered.arrays if step % 5 == 4 else ()
            seen.append([each.tolist() for each in (outcomes, *observation.arrays, *unanswered)])
        plays.append(seen)
    assert plays[0] == plays[1]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")
def test_its_environments_fill_a_gpu(tmp_path, capsys):
    """In Numba's CUDA simulator, which has room for four."""
    command = [sys.executable, "-m", "schedlab", "train", TOY, "--agent", SMALL, "--steps", "1"]
    result = subprocess.run(
        [*command, "--device", "cuda", "--out", tmp_path / "gpu"],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert "It runs on the GPU, with --envs 4." in result.stderr
    train_agent(TOY, agent=SMALL, steps=1, envs=4, out=tmp_path / "cpu")
    assert result.stdout.split()[:4] == ["cuda", "True", *capsys.readouterr().out.split()[2:]]
