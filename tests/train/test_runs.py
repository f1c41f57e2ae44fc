import os
import shutil
import signal
import subprocess
import sys
import tomllib

import pytest
import torch

from schedlab import SchedlabError, bench, train_agent
from schedlab.agents import checkpoint
from schedlab.train import warm_start
from schedlab.train.beginning import new_learner
from schedlab.train.learner import torch_set_up
from schedlab.train.ppo.spec import PpoSettings
from schedlab.train.recipe import make_recipe
from schedlab.train.validation import Validator
from tests.toy import TOY


def last(folder):
    return checkpoint.load(folder / "last.safetensors")


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    train_agent(TOY, steps=6000, out=tmp_path / "whole")
    train_agent(TOY, steps=2000, out=tmp_path / "parts")
    train_agent(TOY, steps=6000, resume=True, out=tmp_path / "parts")
    torch.testing.assert_close(
        last(tmp_path / "parts").weights, last(tmp_path / "whole").weights, rtol=0, atol=0
    )


@pytest.mark.parametrize("agent", ["ppo", "sb3-ppo"])
def test_gradient_learners_resume_with_their_optimiser(tmp_path, agent):
    train_agent(TOY, agent=agent, envs=4, horizon=8, epochs=1, minibatches=2, steps=64, out=tmp_path)
    assert train_agent(TOY, steps=96, resume=True, out=tmp_path).steps == 96
    assert last(tmp_path).learner_state["optimiser.0.step"] == 3 * 2


def test_resuming_keeps_the_settings(tmp_path):
    steps = train_agent(TOY, steps=100, out=tmp_path).steps
    assert train_agent(TOY, steps=100, resume=True, out=tmp_path).steps == steps
    with pytest.raises(SchedlabError, match="--seed 0, which --resume can't change"):
        train_agent(TOY, seed=1, resume=True, out=tmp_path)


def test_a_spent_run_keeps_its_config(tmp_path):
    train_agent(TOY, steps=100, out=tmp_path)
    train_agent(TOY, steps=1, resume=True, out=tmp_path)
    assert tomllib.loads((tmp_path / "config.toml").read_text())["steps"] == 100


def test_the_best_checkpoint_outlives_a_missing_last(small_run, tmp_path):
    run = shutil.copytree(small_run / "seed-0", tmp_path / "run")
    (run / "last.safetensors").replace(run / "best.safetensors")
    before = (run / "best.safetensors").read_bytes()
    with pytest.raises(SchedlabError, match=r"no last\.safetensors"):
        train_agent("batch", resume=True, out=run)
    assert (run / "best.safetensors").read_bytes() == before


def test_a_run_goes_on_without_its_teacher(tmp_path):
    teacher = train_agent(TOY, steps=1, out=tmp_path / "teacher").out
    steps = train_agent(TOY, imitate=teacher, imitation_updates=1, steps=1, out=tmp_path / "run").steps
    shutil.rmtree(teacher)
    assert train_agent(TOY, resume=True, steps=steps + 1, out=tmp_path / "run").steps > steps


def test_flags_replace_a_stored_budget_and_agent(tmp_path):
    config = train_agent(TOY, minutes=1e-6, seed=7, out=tmp_path / "es").out / "config.toml"
    flags = {"agent": "PPO", "imitate": "None", "steps": 8, "envs": 2, "horizon": 4}
    used = train_agent(TOY, config=config, out=tmp_path / "ppo", **flags).config
    assert [used.get(name) for name in ("seed", "steps", "minutes", "imitate")] == [7, 8, None, "none"]
    assert used["learning_rate"] == PpoSettings().learning_rate


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_run_goes_on(small_trace, tmp_path, tmp_path_factory, stop, status):
    command = ["train", "batch", "--trace", small_trace, "--minutes", "60", "--pairs", "4", "--out", tmp_path]
    elsewhere = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("tmp"))}
    with subprocess.Popen(
        [sys.executable, "-m", "schedlab", *command], stderr=subprocess.PIPE, text=True, env=elsewhere
    ) as process:
        next(line for line in process.stderr if "kept as best" in line)
        try:
            with pytest.raises(SchedlabError, match="another command is writing"):
                train_agent("batch", resume=True, steps=1, out=tmp_path)
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == status
    before = last(tmp_path).metadata
    assert before.steps > 0 or stop == signal.SIGKILL
    train_agent("batch", resume=True, steps=before.steps + 1, out=tmp_path)
    assert last(tmp_path).metadata.iterations == before.iterations + 1


def test_a_note_tells_of_an_idle_cluster(cli, small_trace):
    command = ("train", "batch", "--trace", small_trace, "--pairs", 2, "--steps", 1)
    idle, busy = (cli(*command, *more)[2] for more in (("--processors", 100_000), ()))
    assert ("baselines tie" in idle, "baselines tie" in busy) == (True, False)


def test_the_first_iteration_waits_for_no_baseline_and_the_weights_before_it_are_judged(
    tmp_path, monkeypatch
):
    iterations, score = [], Validator.__init__

    def scoring(*arguments):
        iterations.append(last(tmp_path).metadata.iterations)
        score(*arguments)

    monkeypatch.setattr(Validator, "__init__", scoring)
    train_agent(TOY, imitate="perfect", learning_rate=1000, pairs=2, sigma=9, steps=1, out=tmp_path)
    curve = last(tmp_path).metadata.curve
    assert (iterations, curve[0].validation) == ([1], pytest.approx(1))
    assert curve[1].validation < 0.9
    assert checkpoint.load(tmp_path / "best.safetensors").metadata.steps == 0


def test_imitation_is_kept_for_runs_that_would_repeat_it(small_trace, tmp_path, monkeypatch):
    imitated, imitate = [], warm_start._warm_start
    monkeypatch.setenv("SCHEDLAB_CACHE", str(tmp_path))
    monkeypatch.setattr(warm_start, "_warm_start", lambda *each: imitated.append(imitate(*each)))

    def weights(**options):
        recipe = make_recipe(
            "batch", {"trace": small_trace, "imitate": "saf", "imitation_updates": 2} | options
        )
        with torch_set_up(task := recipe.task()):
            agent = new_learner(recipe, task).agent
        assert all(each.grad is None for each in agent.parameters())
        return agent.state_dict()

    torch.testing.assert_close(weights(), weights(sigma=0.5), rtol=0, atol=0)
    others = {"seed": 1, "imitation_updates": 3, "imitate": "none", "load_spread": 0, "episode_windows": 0.5}
    for name, value in (others | {"guard_hours": 1, "hidden": 4}).items():
        weights(**{name: value})
    assert len(imitated) == 1 + 7


def test_the_best_checkpoint_is_the_best_so_far(small_run):
    best = checkpoint.load(small_run / "seed-0" / "best.safetensors").metadata
    assert best.curve == last(small_run / "seed-0").metadata.curve
    assert best.steps == max(best.curve, key=lambda point: point.selection).steps


def test_the_stored_config_repeats_the_run(small_run, tmp_path):
    config = small_run / "seed-1" / "config.toml"
    assert tomllib.loads(config.read_text())["seed"] == 1
    train_agent("batch", config=config, out=tmp_path)
    torch.testing.assert_close(last(tmp_path).weights, last(small_run / "seed-1").weights, rtol=0, atol=0)


def test_bench_gives_every_metric(small_run):
    metrics = bench("batch", config=small_run / "config.toml", seconds=0.01, threads=1)["batch"]
    assert min(metrics[name] for name in ("steps_per_s", "jobs_per_s", "train_steps_per_s", "peak_mb")) > 0
    assert (metrics["baseline"], round(metrics["load"], 1)) == ("easy", 0.9)
    assert metrics["mean_candidates"] >= 2
