"""A resume loses nothing, and goes on only with the same jobs and the same code."""

import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import torch

from schedlab import SchedlabError, train_agent
from schedlab.agents import checkpoint
from schedlab.envs.registry import make_world
from schedlab.train.validation import Validator
from tests.toy import TOY

V1 = Path(__file__).parents[1] / "samples" / "v1"
BEST, LAST = "best.safetensors", "last.safetensors"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its best checkpoint is from the second of four iterations, of 48 steps each."""
    scores = iter([0.1, 0.2, 0.9, 0.3, 0.4])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Validator, "judge", lambda *_: (next(scores),) * 3)
        return train_agent(TOY, steps=192, pairs=2, validations=4, out=tmp_path_factory.mktemp("run")).out


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def damage(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    return path.read_bytes()


def assert_same_weights(first, second):
    torch.testing.assert_close(
        checkpoint.load(first).weights, checkpoint.load(second).weights, rtol=0, atol=0
    )


@pytest.mark.parametrize("config", ["steps = 48\npairs = 2\n", '# Mine.\nformat = 1\nworld = "toy"\n'])
def test_a_users_own_folder_is_no_run(cli, tmp_path, config):
    (mine := tmp_path / "exp1").mkdir()
    (mine / "config.toml").write_text(config)
    (mine / "best.json").write_text('{"mine": 1}')
    before, command = contents(mine), ("train", TOY, "--config", "exp1/config.toml", "--out", "exp1")
    status, _, errors = cli(*command)
    assert (status, "already exists" in errors, "--resume" in errors) == (2, True, False)
    status, _, errors = cli(*command, "--resume", "--steps", 1)
    assert (status, "isn't one that train wrote" in errors, contents(mine)) == (2, True, before)


def test_what_a_user_wrote_in_a_run_folder_outlives_a_resume(cli, run):
    edited = "# The good one.\n" + (run / "config.toml").read_text().replace("192", "240")
    (run / "config.toml").write_text(edited)
    (run / "best.json").write_text('{"mine": 1}')
    assert train_agent(TOY, resume=True, out=run).steps == 240
    assert (run / "config.toml").read_text() == edited

    assert "kept as config.before.toml" in cli("train", TOY, "--resume", "--steps", 288, "--out", run)[2]
    assert (run / "config.before.toml").read_text() == edited
    assert tomllib.loads((run / "config.toml").read_text())["steps"] == 288
    assert (run / "best.json").read_text() == '{"mine": 1}'


def test_a_run_that_was_stopped_before_its_first_checkpoint_resumes(trained, tmp_path):
    shutil.copy(trained / "config.toml", tmp_path)
    train_agent(TOY, resume=True, out=tmp_path)
    assert_same_weights(tmp_path / LAST, trained / LAST)


@pytest.mark.parametrize("content", [b"", b"format = \0"])
def test_a_damaged_config_is_taken_from_the_checkpoint(run, content):
    (run / "config.toml").write_bytes(content)
    assert train_agent(TOY, resume=True, steps=240, out=run).config["pairs"] == 2
    assert (run / "config.before.toml").read_bytes() == content


def test_a_damaged_best_is_kept_aside_and_chosen_anew(cli, run, trained):
    damaged = damage(run / BEST)
    status, _, errors = cli("train", TOY, "--resume", "--out", run)
    assert (status, "is damaged, and is kept as best.damaged.safetensors" in errors) == (0, True)
    assert (run / "best.damaged.safetensors").read_bytes() == damaged
    assert_same_weights(run / BEST, trained / LAST)
    assert [point.steps for point in checkpoint.load(run / BEST).metadata.curve] == [0, 48, 96, 144, 192]

    (run / BEST).write_bytes(b"")
    assert train_agent(TOY, resume=True, steps=240, out=run).steps == 240
    assert (run / "best.damaged.safetensors").read_bytes() == damaged


def test_another_runs_best_is_kept_aside(run):
    shutil.copy(V1 / "es" / BEST, run)
    train_agent(TOY, resume=True, out=run)
    assert (run / "best.other.safetensors").read_bytes() == (V1 / "es" / BEST).read_bytes()


def test_with_a_damaged_last_the_run_goes_on_from_the_best(run, trained):
    damaged = damage(run / LAST)
    assert train_agent(TOY, resume=True, steps=96, out=run).steps == 96
    assert_same_weights(run / LAST, trained / BEST)
    assert train_agent(TOY, resume=True, steps=144, out=run).steps == 144
    assert [point.steps for point in checkpoint.load(run / LAST).metadata.curve] == [0, 48, 96, 144]
    assert (run / "last.damaged.safetensors").read_bytes() == damaged


def test_with_both_damaged_nothing_is_touched(run):
    damage(run / LAST), damage(run / BEST)
    before = contents(run)
    with pytest.raises(SchedlabError, match=r"last\.safetensors is damaged"):
        train_agent(TOY, resume=True, steps=240, out=run)
    assert contents(run) == before


@pytest.mark.parametrize(("scores", "best_steps"), [([0.2, 0.3], 240), ([1.0, 0.95], 96)])
def test_the_best_is_judged_anew_and_not_by_its_stored_score(cli, run, monkeypatch, scores, best_steps):
    answers = iter(scores)
    monkeypatch.setattr(Validator, "judge", lambda *_: (next(answers),) * 3)
    errors = cli("train", TOY, "--resume", "--steps", 240, "--out", run)[2]
    assert f"now validates at {scores[0]:.3f}, and did at 0.900" in errors
    assert checkpoint.load(run / BEST).metadata.steps == best_steps


def test_the_same_log_without_its_users_is_refused(small_trace, small_run, tmp_path):
    title, run = small_trace.read_text().partition("\n")[0], shutil.copytree(small_run, tmp_path / "run")
    for dropped in ([], ["user"]):
        table = pd.read_csv(small_trace, skiprows=1).drop(columns=dropped)
        (tmp_path / small_trace.name).write_text(f"{title}\n{table.to_csv(index=False)}")
        if not dropped:
            train_agent("batch", resume=True, trace=tmp_path / small_trace.name, out=run)
    with pytest.raises(SchedlabError, match="trained on other jobs"):
        train_agent("batch", resume=True, trace=tmp_path / small_trace.name, out=run)


def test_a_run_of_format_1_goes_on_where_its_trace_is_now_read_otherwise(cli, tmp_path):
    """That release read the rows that are pasted twice as further jobs."""
    run, trace = shutil.copytree(V1 / "read-anew", tmp_path / "run"), V1 / "read-anew" / "pasted.csv"
    before, world = checkpoint.load(run / LAST).metadata, make_world("batch", {"trace": trace})
    assert not before.is_of(world)
    command = ("train", "batch", "--resume", "--out", run, "--steps", before.steps + 1, "--trace")
    assert "trained on other jobs" in cli(*command, shutil.copy(trace, "other.csv"))[2]

    status, _, errors = cli(*command, trace, "--columns", "runtime=runtime:s")
    assert (status, "read this trace otherwise" in errors) == (0, True)
    assert all(checkpoint.load(run / name).metadata.is_of(world) for name in (BEST, LAST))
    assert checkpoint.load(run / LAST).metadata.iterations == before.iterations + 1
    assert "can't change" in cli(*command, trace, "--columns", "runtime=runtime:min")[2]


def test_a_key_that_is_spelled_twice_is_refused(cli):
    Path("own.toml").write_text("weight-decay = 1\nweight_decay = 2\n")
    assert (
        "own.toml has both 'weight-decay' and 'weight_decay'" in cli("train", TOY, "--config", "own.toml")[2]
    )
