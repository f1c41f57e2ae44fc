"""`pytest -m gpu`. Without a GPU, test_gpu_stand_ins.py runs these in Numba's CUDA simulator."""

import math
import os

import pytest
import torch

import schedlab
from schedlab.agents import checkpoint
from schedlab.envs.engine.devices import why_no_gpu
from schedlab.eval import rollout
from schedlab.eval.rollout import play
from schedlab.train.recipe import make_recipe, placed
from tests import gpu_cases
from tests.toy import TOY

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(bool(why_no_gpu()), reason="needs a GPU")]


@pytest.mark.parametrize("name", os.environ.get("GPU_WORLDS", "").split() or gpu_cases.WORLDS)
class TestEveryRuleSet:
    def test_baselines_play_as_on_the_cpu(self, name):
        world = gpu_cases.small(name)
        for label in gpu_cases.policies_of(world):
            gpu_cases.check_baseline(world, label)

    def test_a_network_plays_as_on_the_cpu(self, name):
        gpu_cases.check_network(gpu_cases.small(name))

    def test_observations_land_in_tensors(self, name):
        gpu_cases.check_observations(gpu_cases.small(name))

    def test_a_learners_observations_stay_there(self, name):
        gpu_cases.check_decisions(gpu_cases.small(name))


def weights(run):
    return checkpoint.load(run.out / "last.safetensors").weights


@pytest.mark.parametrize("size", [{"pairs": 4}, {"agent": "ppo", "envs": 4, "horizon": 16}])
def test_training_gives_the_cpus_weights(tmp_path, size):
    gpu, cpu = (
        weights(schedlab.train_agent(TOY, steps=128, device=device, out=tmp_path / device, **size))
        for device in ("cuda", "cpu")
    )
    for name in ("networks.high.candidate", "networks.low.candidate"):
        torch.testing.assert_close(gpu[name], cpu[name], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("agent", "size"), [("es", "pairs"), ("ppo", "envs")])
def test_a_run_fits_itself_to_the_gpu_and_moves_between_devices(tmp_path, capsys, agent, size):
    short = {"horizon": 4} if agent == "ppo" else {}
    run = schedlab.train_agent(TOY, agent=agent, steps=1, device="cuda", out=tmp_path, **short)
    assert f", with --{size} " in capsys.readouterr().err
    assert size not in run.config
    for device in ("cuda", "cpu", "cuda"):
        before = run.steps
        run = schedlab.train_agent(TOY, resume=True, steps=before + 1, device=device, out=tmp_path)
        assert run.steps > before


@pytest.mark.parametrize(
    ("options", "device"), [({"pairs": 512}, "cuda"), ({"pairs": 512, "steps": 9}, "cpu"), ({}, "cpu")]
)
def test_auto_trains_on_a_faster_gpu_only_at_the_users_size(monkeypatch, options, device):
    monkeypatch.setattr(rollout, "_episodes_per_s", lambda *trial: 2 if trial[-1] == "cuda" else 1)
    monkeypatch.setattr("schedlab.envs.engine.cuda.memory.capacity", lambda: (4096, 10**10))
    assert placed(make_recipe(TOY, options)).device == device


def test_environments_fit_the_gpus_memory(monkeypatch, toy_world):
    from schedlab.envs.engine.cuda import memory

    monkeypatch.setattr(memory, "capacity", lambda: (1000, 10**6))
    envs = memory.fitting_envs(toy_world, 12, more_bytes=10**4)
    assert 30 < envs < 50
    with pytest.raises(schedlab.SchedlabError, match="no room"):
        memory.fitting_envs(toy_world, 12, more_bytes=10**6)


def test_a_learner_that_the_gpu_cannot_train_says_so(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("schedlab.train.ppo.spec.PpoSpec.supports_cuda", False)
    schedlab.train_agent(TOY, agent="ppo", envs=2, horizon=2, steps=1, device="cuda", out=tmp_path)
    assert "it runs on the CPU" in capsys.readouterr().err


def test_a_comparison_gives_the_cpus_results(tmp_path):
    """Only jobs that all come at once are judged in episodes short enough for the GPU."""
    (trace := tmp_path / "jobs.csv").write_text("job_id,stage,parents,tasks,duration\na,s,,3,5\nb,s,,1,9\n")
    small = {"trace": trace, "jobs": 2, "executors": 2}
    gpu, cpu = (
        schedlab.compare("dag", "fifo", device=each, out=tmp_path / each, **small) for each in ("cuda", "cpu")
    )
    assert gpu.results.equals(cpu.results)


def test_bench_times_the_gpu(toy_world):
    (metrics,) = schedlab.bench(TOY, device="cuda", seconds=0.01, agent="ppo").values()
    assert (metrics["device"], metrics["train_device"], metrics["mean_candidates"]) == ("cuda", "cuda", 4)
    assert rollout._episodes_per_s(toy_world, 4, 12, 1, "cuda") > 0


def test_a_rule_that_fails_is_not_passed_over(toy_world):
    @schedlab.heuristic
    def broken(candidate, context):
        return math.nan

    with pytest.raises(schedlab.SchedlabError, match=r"NaN|failed on the"):
        play(toy_world, broken, gpu_cases.episodes_of(toy_world), device="cuda").wait()
