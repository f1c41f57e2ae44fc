import pytest

import schedlab
from benchmarks.studies.measuring import compared
from benchmarks.studies.plan import read_study

STUDY = """
[runs.mine]
minutes = 0.001
options = { trace = "$LOG", init = "saf", pairs = 1 }

[comparisons.small]
title = "A small log"
runs = ["mine", "easy", "saf"]
options = { trace = "$LOG" }
pairs = [["mine", "easy"]]
"""


def test_a_study_trains_its_runs_and_has_the_figures_of_compare(small_trace, tmp_path, monkeypatch):
    monkeypatch.setenv("LOG", str(small_trace))
    (tmp_path / "batch.toml").write_text(STUDY)
    study = read_study("batch", tmp_path)
    rows = compared("batch", study, study.comparisons["small"], tmp_path / "runs", "test")
    results = schedlab.compare(
        "batch", tmp_path / "runs/mine", "easy", "saf", trace=small_trace, out=tmp_path / "out"
    ).results.set_index("kind")
    best, pair = rows[rows.kind == "learned"].itertuples()
    assert best.gain == pytest.approx(results.gain["learned"], abs=1e-3)
    easy = results[results.policy == "easy"]["mean"].item()
    assert (pair.against, pair.gain) == ("easy", pytest.approx(100 * (1 - best.mean / easy), abs=1e-3))


def test_more_training_outdates_a_comparison_and_another_title_doesnt(tmp_path):
    def settings(text):
        (tmp_path / "batch.toml").write_text(text)
        return read_study("batch", tmp_path).settings_of("small")

    assert settings(STUDY) == settings(STUDY.replace("A small log", "A log"))
    assert settings(STUDY) != settings(STUDY.replace("0.001", "2"))
