import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def run(monkeypatch):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(Path(__file__).parent.parent / "examples" / name))

    return run_example


@pytest.mark.parametrize("search", [["oracle"], ["rollouts", "--durations", "fixed"]])
def test_a_search_that_knows_the_future_gains_in_every_episode(run, search):
    assert run("search.py", *search, "--jobs", 4, "--episodes", 2)["gains"].min() > 0


@pytest.mark.exhaustive
def test_a_clone_does_nearly_as_its_teacher_does(run, monkeypatch, tmp_path):
    pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    easy, teacher, clone = map(np.mean, run("clone_offline.py", 500)["slowdowns"].values())
    assert clone < (easy + teacher) / 2


@pytest.mark.exhaustive
def test_a_video_is_recorded(run, tmp_path):
    pytest.importorskip("moviepy")
    run("record_video.py", tmp_path / "out")
    assert sorted(file.suffix for file in (tmp_path / "out").iterdir()) == [".mp4", ".png"]
