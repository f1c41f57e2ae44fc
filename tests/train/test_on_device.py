"""Where learners keep their tensors under `--device cuda`, with a stand-in for the GPU."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from schedlab import SchedlabError
from schedlab.envs.engine.simulator import Simulator
from schedlab.train.optimiser import parameters_of
from schedlab.train.recipe import make_recipe, placed
from tests import edges
from tests.stand_in_gpu import CUDA, ResidentStandIn, StandInGpu, is_there
from tests.toy import TOY

EXAMPLES = Path(__file__).parents[2] / "examples"
DEEP_SET, SAGE = f"{EXAMPLES}/own_network.py:DeepSet", f"{EXAMPLES}/own_encoder.py:Sage"
DAG, BRIEF = {"jobs": 2, "executors": 4}, {"envs": 2, "horizon": 4}
DECIMA = {"agent": "decima", "sequences": 1, "rollouts": 2, "minibatches": 2, **DAG}
DL2 = {"agent": "dl2", "scenario": "dl2", "jobs": 6, "gpus": 4, "minibatches": 2, **BRIEF}
RLSK = {"agent": "rlsk", "envs": 4, "window": 40}
LEARNERS = {
    "ppo-network": (TOY, {"agent": "ppo", "network": DEEP_SET, **BRIEF}),
    "sb3-ppo": (TOY, {"agent": "sb3-ppo", **BRIEF}),
    "ppo-encoder": ("dag", {"agent": "ppo", "encoder": "decima", **DAG, **BRIEF}),
    "decima": ("dag", DECIMA),
    "decima-encoder": ("dag", DECIMA | {"encoder": SAGE}),
    "kais": ("edge", {"agent": "kais", "sequences": 1, "rollouts": 2, **edges.SMALL}),
    "dl2": ("gpu", DL2),
    "dl2-rounds": ("gpu", DL2 | {"no_pairing": True}),
    "rlsk": ("federation", RLSK | {"rollouts": 2}),
    "rlsk-dqn": ("federation", RLSK | {"method": "dqn"}),
    "rlsk-ac": ("federation", RLSK | {"agent": "rlsk-ac"}),
}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr("schedlab.train.learner.torch_device", torch.device)
    monkeypatch.setattr("stable_baselines3.common.base_class.get_device", lambda device: device)
    monkeypatch.setattr("stable_baselines3.common.buffers.get_device", lambda device: device)
    monkeypatch.setattr(
        "schedlab.train.learner.simulator_on",
        lambda device, keeps: ResidentStandIn if device == "cuda" and keeps else Simulator,
    )
    with StandInGpu():
        yield


def on_gpu(world, options):
    recipe = replace(make_recipe(world, {"init": "none", "threads": 1} | options), device="cuda")
    task = recipe.task()
    torch.manual_seed(0)
    return recipe.learner_of(task, recipe.untrained_agent(task))


@pytest.mark.usefixtures("gpu")
def test_the_stand_in_refuses_what_a_gpu_would():
    here, there = torch.ones(2), torch.ones(2).to(CUDA)
    assert (there + torch.ones(2, device=CUDA)).cpu().numpy().tolist() == [2, 2]
    for mistake in (lambda: here + there, (2 * there).numpy, lambda: here[there.long()]):
        with pytest.raises((RuntimeError, TypeError), match="GPU"):
            mistake()


@pytest.mark.slow
@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_learns_on_the_gpu_and_its_agent_stays_on_the_cpu(name):
    learner = on_gpu(*LEARNERS[name])
    before = [each.clone() for each in learner.agent.parameters()]
    learner.improve(0, 0.5)
    learner.restore({name: value.cpu() for name, value in learner.state().items()})
    learner.improve(1, 0.5)
    assert not learner.has_diverged()
    assert all(is_there(each) for one in learner.named_optimisers().values() for each in parameters_of(one))
    assert not any(map(is_there, learner.agent.state_dict().values()))
    assert not all(map(torch.equal, before, learner.agent.parameters()))


@pytest.mark.usefixtures("gpu")
def test_a_users_learner_stays_on_the_cpu_unless_it_opts_in(monkeypatch):
    options = {"agent": f"{EXAMPLES}/own_learner.py:Reinforce", "horizon": 2}
    learner = on_gpu(TOY, options)
    assert learner.improve(0, 0)[0] == 256
    monkeypatch.setattr("schedlab.Learner.learns_on_device", True)
    assert is_there(on_gpu(TOY, options).observation.candidates)


def test_only_the_compiled_ppo_is_sized_for_the_gpu(monkeypatch):
    for name in ("require", "select_gpu"):
        monkeypatch.setattr(f"schedlab.envs.engine.devices.{name}", lambda _: None)
    recipe = placed(make_recipe(TOY, {"agent": "ppo", "network": DEEP_SET, "device": "cuda"}))
    assert (recipe.device, recipe.fitted) == ("cuda", {})


def test_a_torch_without_cuda_is_named(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SchedlabError, match="needs torch with CUDA"):
        on_gpu(TOY, {"agent": "sb3-ppo", **BRIEF})
