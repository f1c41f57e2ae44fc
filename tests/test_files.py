import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from schedlab import SchedlabError, files
from tests.toy import TOY

SAMPLES = Path(__file__).with_name("samples") / "v1"
# Each with a name for its result, and the first thing that it does of its work.
COMMANDS = [
    (f"train {TOY} --out", "run", "schedlab.train.training.make_recipe"),
    ("compare batch --out", "report", "schedlab.eval.comparison.read_suite"),
    ("replay batch easy --out", "jobs.csv", "schedlab.eval.replaying.make_world"),
    (f"export {SAMPLES}/es --out", "policy.onnx", "schedlab.deploy.export.portable"),
    ("trace generate --out", "log.csv", "numpy.random.default_rng"),
    ("trace convert --world batch missing.swf --out", "log.csv", None),
    ("trace inspect --world batch missing.swf --plot", "log.png", None),
]


@contextmanager
def full_disk(room=0):
    """A limit on the size of files, which also binds root."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(("command", "name", "work"), COMMANDS, ids=[each[2] for each in COMMANDS])
def test_an_unwritable_out_is_found_before_the_work(cli, monkeypatch, command, name, work):
    if work:
        monkeypatch.setattr(work, lambda *_, **__: pytest.fail("the work began"))
    with full_disk():
        status, _, errors = cli(*command.split(), f"new/{name}")
    assert (status, errors.startswith(f"schedlab: can't write new/{name}: File too large")) == (2, True)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("claim", [files.new_folder, files.new_file])
def test_the_lock_holds_whatever_the_temporary_folder_and_the_path(tmp_path, monkeypatch, claim):
    (tmp_path / "link").symlink_to(tmp_path)
    with claim(tmp_path / "runs" / "out"):
        monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
        for _ in range(2):  # The loser leaves the lock where it is.
            with pytest.raises(SchedlabError, match="another command"), claim(tmp_path / "link/runs/out"):
                pass
    assert not (tmp_path / "runs").exists()


def test_what_a_kill_left_behind_is_in_nobodys_way(tmp_path):
    (tmp_path / ".schedlab-lock").touch()
    (tmp_path / ".schedlab-0123.partial").touch()
    with files.new_folder(tmp_path):
        pass


def test_a_link_to_nowhere_is_not_replaced(cli):
    Path("log.csv").symlink_to("unmounted/log.csv")
    assert "already exists" in cli("trace", "generate", "--jobs", 5, "--out", "log.csv")[2]
    assert Path("log.csv").is_symlink()


def test_a_file_that_appears_during_the_work_stays_and_so_does_the_result(cli, monkeypatch):
    def save_meanwhile(descriptor):
        Path("log.csv").write_text("mine")

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    status, _, errors = cli("trace", "generate", "--jobs", 5, "--out", "log.csv")
    assert (status, "The result is in log.new.csv" in errors) == (2, True)
    assert Path("log.csv").read_text() == "mine"
    assert "submit" in Path("log.new.csv").read_text()


def test_a_failed_write_names_its_file_and_keeps_the_old_one(tmp_path):
    files.write_atomically(tmp_path / "weights", b"old")
    with pytest.raises(SchedlabError, match=r"can't write .*weights: File too large"), full_disk(5):
        files.write_atomically(tmp_path / "weights", b"far too long")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"weights": b"old"}


def test_a_failed_write_of_tensorboards_events_names_its_file(tmp_path):
    from schedlab.eval.board import Board

    board = Board(tmp_path)
    with pytest.raises(SchedlabError, match=r"can't write .*events\.out"), full_disk():
        board.log({"metric": 1.0}, 0)


def test_a_failed_write_of_the_standard_output_says_so(cli, monkeypatch):
    with Path("facts.json").open("w") as output, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", output)
        with full_disk():
            status, _, errors = cli("trace", "inspect", SAMPLES / "trace.csv", "--json")
    assert (status, errors) == (2, "schedlab: the standard output: File too large.\n")
