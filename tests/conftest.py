import os
from pathlib import Path

import pytest

import schedlab
from schedlab.agents.catalogue import playable, standard_in
from schedlab.cli.main import main
from schedlab.envs import registry
from tests import toy


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no process is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["SCHEDLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """What a command prints must not depend on how busy the machine is."""
    monkeypatch.setattr("schedlab.progress.PATIENCE_S", 3600)


@pytest.fixture(scope="session")
def real_data():
    """Finds a file under SCHEDLAB_DATA. Once that is set, a missing file fails."""
    if not os.environ.get("SCHEDLAB_DATA"):
        pytest.skip("set SCHEDLAB_DATA to the folder of real traces")

    def find(name):
        path = Path(os.environ["SCHEDLAB_DATA"], name)
        assert path.is_file(), f"{path} is missing"
        return path

    return find


@pytest.fixture(scope="session")
def small_trace(tmp_path_factory):
    out = tmp_path_factory.mktemp("trace") / "small.csv"
    return schedlab.generate_trace(jobs=900, processors=32, load=0.9, out=out)


@pytest.fixture(scope="session")
def small_world(small_trace):
    return registry.make_world("batch", {"trace": small_trace, "window": 80})


@pytest.fixture(scope="session")
def small_run(small_trace, tmp_path_factory):
    """Two seeds, trained for a moment."""
    out = tmp_path_factory.mktemp("run") / "agent"
    return schedlab.train_agent("batch", trace=small_trace, steps=30_000, pairs=8, seeds=2, out=out).out


@pytest.fixture
def one_baseline(monkeypatch):
    """Training watches only the standard baseline, since each further one compiles the rules again."""
    monkeypatch.setattr(
        "schedlab.train.validation.baselines_for",
        lambda world: {standard_in(world): playable(world)[standard_in(world)]},
    )


@pytest.fixture
def toy_world():
    return registry.make_world(toy.TOY, {})


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
