"""The README's and the tutorials' commands and code, as they stand on the page."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.following import follow

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
TUTORIALS = ROOT / "docs" / "tutorials"


def test_the_readme(tmp_path):
    assert "the best baseline" in " ".join(follow(ROOT / "README.md", tmp_path).split())


def test_the_first_agent(tmp_path):
    output = follow(TUTORIALS / "first-agent.md", tmp_path)
    results = pd.read_csv(tmp_path / "runs/verdict/results.csv").set_index("policy")
    assert results.seeds[["first", "small_lately"]].tolist() == [2, 1]
    assert "validation/gain" in output


def test_from_a_slurm_log_to_a_decision(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    follow(TUTORIALS / "slurm-log.md", tmp_path)
    today = pd.read_csv(tmp_path / "runs/today/results.csv").set_index("policy").mean_wait_s
    assert today["slurm"] == pytest.approx(today["recorded"], rel=0.25)
    assert set(pd.read_csv(tmp_path / "runs/more/results.csv").gpus) == {16, 20}
    assert "PriorityWeightAge=" in (tmp_path / "priority.conf").read_text()


def test_a_checkpoint_in_your_simulator(tmp_path):
    output = follow(TUTORIALS / "your-simulator.md", tmp_path)
    theirs = float(re.search(r"agent: the mean wait is (\S+) s", output)[1])
    starts = pd.read_csv(tmp_path / "starts.csv")
    assert theirs == pytest.approx((starts.start - starts.submit).mean(), rel=0.25)
    assert (tmp_path / "waits.png").is_file()
