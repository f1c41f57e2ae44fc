"""Only Python files that the user names are run, whatever a run folder or another process says."""

import shutil
from pathlib import Path

import pytest

from schedlab import SchedlabError, train_agent
from schedlab.agents import checkpoint
from schedlab.train import ranks
from schedlab.train.processes import Processes
from tests.toy import TOY

LEARNER = "from schedlab.train.es.learner import Es\n\nclass Mine(Es):\n    margin = 1\n"
TELLTALE = "open(__file__ + '.ran', 'w').close()\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(LEARNER)
    return train_agent(
        TOY, agent=f"{folder}/mine.py:Mine", steps=48, pairs=2, init="none", out=folder / "run"
    ).out


@pytest.fixture
def theirs(trained, tmp_path):
    """Gives a run folder whose config has this line. `their.py` must not have run at the end."""
    run = shutil.copytree(trained, tmp_path / "run")
    (tmp_path / "their.py").write_text(TELLTALE)

    def with_line(line):
        lines = (run / "config.toml").read_text().splitlines()
        table = dict(each.split(" = ") for each in [*lines, 'agent = "es"', line])
        (run / "config.toml").write_text("".join(f"{key} = {value}\n" for key, value in table.items()))
        return run

    yield with_line
    assert not list(tmp_path.glob("*.ran"))


@pytest.mark.parametrize(
    "line",
    [f'{option} = "their.py:x"' for option in ("agent", "network", "reward")] + ['agent = "THEIR.PY:X"'],
)
@pytest.mark.parametrize("flags", ["--resume --out run", "--config run/config.toml"])
def test_training_runs_no_file_that_a_run_names(cli, theirs, line, flags):
    theirs(line)
    status, _, errors = cli("train", TOY, *flags.split())
    assert (status, errors.split("add ")[-1].split()) == (2, f"--{line}".replace('"', "").split(" = "))


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ('network = "their.py:x"', f"compare {TOY} run"),
        ('network = "their.py:x"', f"replay {TOY} run"),
        ('network = "their.py:x"', "export run"),
        ('agent = "their.py:x"', f"bench {TOY}"),
        ('world = "their.py:x"', "bench"),
        ('imitate = "their.py:x"', f"train {TOY}"),
    ],
)
@pytest.mark.parametrize("first_line", [0, 1], ids=["whole", "without its format"])
def test_no_command_runs_a_file_that_a_stored_config_names(cli, theirs, line, command, first_line):
    config = theirs(line) / "config.toml"
    config.write_text("\n".join(config.read_text().splitlines()[first_line:]))
    status, _, errors = cli(*command.split(), "--config", config)
    assert (status, "To run it" in errors) == (2, True)


def test_naming_something_else_does_not_run_the_stored_file(cli, theirs):
    theirs('agent = "their.py:x"')
    assert "can't change" in cli("train", TOY, "--resume", "--out", "run", "--agent", "es")[2]


def test_a_restart_under_torchrun_runs_no_file_that_the_run_names(cli, theirs, monkeypatch):
    theirs('agent = "their.py:x"')
    monkeypatch.setattr("schedlab.train.training.is_under_torchrun", lambda: True)
    assert "already holds a run" in cli("train", TOY, "--out", "run")[2]


def test_a_teacher_must_be_named_only_while_it_has_work_to_do(cli, theirs, trained):
    run, learner = theirs('imitate = "their.py:x"'), f"{trained.parent}/mine.py:Mine"
    (run / "config.toml").write_text((run / "config.toml").read_text().replace('"es"', f'"{learner}"'))
    command = ("train", TOY, "--resume", "--out", "run", "--agent", learner, "--steps", 96)
    assert cli(*command)[0] == 0
    for file in run.glob("*.safetensors"):
        file.unlink()
    assert "add --imitate" in cli(*command)[2]


def test_a_run_resumes_with_its_code_wherever_that_lies_but_not_with_other_code(cli, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    Path("own.toml").write_text('agent = "moved.py:Mine"')
    command = ("train", TOY, "--resume", "--out", "run", "--config", "own.toml", "--steps")
    Path("moved.py").write_text(f"# Now with a comment.\n{LEARNER}")
    assert cli(*command, 96)[0] == 0
    Path("moved.py").write_text(LEARNER.replace("1", "2"))
    status, _, errors = cli(*command, 144)
    assert (status, "the code of --agent has changed" in errors) == (2, True)
    assert checkpoint.load(run / "last.safetensors").metadata.steps == 96


def test_a_process_runs_the_files_of_its_own_command_and_not_those_it_is_told_of(trained, theirs, tmp_path):
    metadata = checkpoint.load(trained / "last.safetensors").metadata
    metadata.config["agent"] = f"{tmp_path}/their.py:Mine"
    start, processes = ranks.Start(metadata, "cpu", {}, b"", b""), Processes(rank=1, size=2)
    own = {"agent": f"{trained.parent}/mine.py:Mine"}
    assert ranks._recipe(start, processes, TOY, own.get).learner.margin == 1
    with pytest.raises(SchedlabError, match="process 1 has other code than the first"):
        ranks._recipe(start, processes, TOY, {}.get)
