"""`pytest -m gpu`. Without a card, test_card_stand_ins.py runs these in Numba's CUDA simulator."""

import math
import os

import numpy as np
import pytest
import torch

import schedlab
from schedlab.agents import checkpoint
from schedlab.agents.catalogue import playable
from schedlab.agents.heuristic import RandomChoice
from schedlab.envs.engine.devices import simulator_on, why_no_gpu
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.simulator import Simulator
from schedlab.eval import placement
from schedlab.eval.cuda_steps import CudaSteps
from schedlab.eval.rollout import play
from schedlab.train.placement import placed
from schedlab.train.recipe import make_recipe
from tests import gpu_cases
from tests.toy import TOY

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(bool(why_no_gpu()), reason="needs a CUDA card")]
every_world = pytest.mark.parametrize("name", os.environ.get("GPU_WORLDS", "").split() or gpu_cases.WORLDS)
# Their scores are whole numbers. A card's logarithms and powers may differ from the CPU's in the last bit.
EXACT = ("random", "fcfs", "easy", "fifo", "round-robin", "first-fit", "kube-default", "random+static")


def on_both(world, policy):
    return (play(world, policy, gpu_cases.episodes_of(world), device=device) for device in ("cuda", "cpu"))


def assert_means_agree(card, cpu):
    gaps = card.turns["score"] - cpu.turns["score"]
    assert abs(gaps.mean()) <= 4 * gaps.std() / math.sqrt(len(gaps)) + 1e-6 * abs(cpu.turns["score"].mean())


@every_world
def test_baselines_play_as_on_the_cpu(name):
    world = gpu_cases.small(name)
    for label, policy in (playable(world) | {"random": RandomChoice()}).items():
        card, cpu = on_both(world, policy)
        assert card.on_gpu == (label not in ("allox", "gavel"))
        if gpu_cases.SIMULATED or label in EXACT:
            assert all(card.schedule(env).equals(cpu.schedule(env)) for env in range(cpu.envs)), label
        else:
            assert_means_agree(card, cpu)
            assert not card.world.audit(card.timeline(0), card.episodes[0])


@every_world
def test_a_network_plays_as_on_the_cpu(name):
    world = gpu_cases.small(name)
    assert_means_agree(*on_both(world, gpu_cases.random_network(world)))


@every_world
def test_observations_land_in_tensors(name):
    world = gpu_cases.small(name)
    episodes = gpu_cases.episodes_of(world)
    size = len(episodes), int(episodes["length"].max())
    card = CudaSteps(simulator_on("cuda")(world, *size), episodes)
    cpu, candidates = Endless(Simulator(world, *size), lambda rng, count: episodes[:count]), card.candidates
    cpu.reset(None)
    for _ in range(3):
        card.step(torch.zeros(len(episodes)))
        _, seen = cpu.step(np.zeros(len(episodes)))
        assert card.offsets.tolist() == seen.offsets.tolist()
        np.testing.assert_allclose(candidates[: len(seen.candidates)].cpu(), seen.candidates, atol=1e-4)
        np.testing.assert_allclose(card.context.cpu(), seen.context, atol=1e-4)
    assert candidates.is_cuda != gpu_cases.SIMULATED


def weights(run):
    return checkpoint.load(run.out / "last.safetensors").weights


@pytest.mark.parametrize("size", [{"pairs": 4}, {"agent": "ppo", "envs": 4, "horizon": 16}])
def test_training_gives_the_cpus_weights(tmp_path, size):
    card, cpu = (
        weights(schedlab.train_agent(TOY, steps=128, device=device, out=tmp_path / device, **size))
        for device in ("cuda", "cpu")
    )
    for name in ("networks.high.candidate", "networks.low.candidate"):
        torch.testing.assert_close(card[name], cpu[name], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("agent", "size"), [("es", "pairs"), ("ppo", "envs")])
def test_a_run_fits_itself_to_the_card_and_moves_between_devices(tmp_path, capsys, agent, size):
    short = {"horizon": 4} if agent == "ppo" else {}
    run = schedlab.train_agent(TOY, agent=agent, steps=1, device="cuda", out=tmp_path, **short)
    assert f"It runs on the card, with --{size} " in capsys.readouterr().err
    assert size not in run.config
    for device in ("cuda", "cpu", "cuda"):
        before = run.steps
        run = schedlab.train_agent(TOY, resume=True, steps=before + 1, device=device, out=tmp_path)
        assert run.steps > before


@pytest.mark.parametrize(
    ("options", "device"), [({"pairs": 512}, "cuda"), ({"pairs": 512, "steps": 9}, "cpu"), ({}, "cpu")]
)
def test_auto_trains_on_a_faster_card_only_at_the_users_size(monkeypatch, options, device):
    monkeypatch.setattr(placement, "_episodes_per_s", lambda *trial: 2 if trial[-1] == "cuda" else 1)
    monkeypatch.setattr("schedlab.envs.engine.cuda.memory.capacity", lambda: (4096, 10**10))
    assert placed(make_recipe(TOY, options)).device == device


def test_environments_fit_the_cards_memory(monkeypatch, toy_world):
    from schedlab.envs.engine.cuda import memory

    monkeypatch.setattr(memory, "capacity", lambda: (1000, 10**6))
    envs = memory.fitting_envs(toy_world, 12, more_bytes=10**4)
    assert 30 < envs < 50
    with pytest.raises(schedlab.SchedlabError, match="no room"):
        memory.fitting_envs(toy_world, 12, more_bytes=10**6)


def test_a_learner_that_the_card_cannot_train_says_so(tmp_path, capsys):
    schedlab.train_agent(TOY, agent="sb3-ppo", envs=2, horizon=2, steps=1, device="cuda", out=tmp_path)
    assert "it runs on the CPU" in capsys.readouterr().err


def test_a_comparison_gives_the_cpus_results(tmp_path):
    card, cpu = (schedlab.compare(TOY, device=each, out=tmp_path / each).results for each in ("cuda", "cpu"))
    assert card.equals(cpu)


def test_bench_times_the_card(toy_world):
    (figures,) = schedlab.bench(TOY, device="cuda", seconds=0.01, agent="ppo").values()
    assert (figures["device"], figures["train_device"], figures["mean_candidates"]) == ("cuda", "cuda", 4)
    assert placement._episodes_per_s(toy_world, 4, 12, 1, "cuda") > 0


def test_a_rule_that_fails_is_not_passed_over(toy_world):
    @schedlab.heuristic
    def broken(card, table):
        return math.nan

    with pytest.raises(schedlab.SchedlabError, match=r"NaN|failed on the card"):
        play(toy_world, broken, gpu_cases.episodes_of(toy_world), device="cuda").wait()
