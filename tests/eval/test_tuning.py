import sys
from dataclasses import replace

import numpy as np
import pytest

import schedlab
from schedlab.agents.catalogue import baselines, baselines_for
from schedlab.agents.heuristic import Heuristic
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from schedlab.eval.keeping import kept_play
from schedlab.eval.rollout import mean_score
from schedlab.eval.tuning import ranked_baselines, tuned, validation_score
from schedlab.train.validation import Validator

SAF_TUNED = baselines("batch")["saf-tuned"]
LEANING = """
import schedlab

@schedlab.heuristic(tune={{"lean": (1, -1)}})
def leaning(job, cluster, knobs):
    return {sign} * knobs.lean * job.estimate * job.width
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def played(monkeypatch):
    """The number of episodes of each play."""
    counts, play = [], Simulator.play
    monkeypatch.setattr(
        Simulator, "play", lambda self, chooser: (counts.append(self.envs), play(self, chooser))
    )
    return counts


@pytest.fixture
def new_world(small_trace):
    return lambda **options: make_world("batch", {"trace": small_trace, "window": 80} | options)


def test_a_hopeless_setting_drops_out_and_a_better_one_plays_every_replay(toy_world, played):
    @schedlab.heuristic(tune={"aim": (0.6, 0, 1)})
    def aiming(card, table, knobs):
        return abs((1 - card.value if table.round % 2 else card.value) - knobs.aim)

    assert tuned(toy_world, aiming).knobs == {"aim": 1}
    assert sum(played) == 4 + 2 + 4


def test_baselines_are_ranked_by_their_tuned_scores_without_the_oracle(small_world):
    ranked, episodes = ranked_baselines(small_world, 1), small_world.splits.for_choosing()
    scores = [mean_score(small_world, policy, episodes, 1) for _, policy, _ in ranked]
    assert [score for *_, score in ranked] == pytest.approx(sorted(scores, reverse=True))
    assert scores == sorted(scores, reverse=True)
    assert baselines_for(small_world).keys() - {name for name, *_ in ranked} == {"saf-oracle"}


def test_the_validation_score_is_the_headline_of_the_validation_split(small_world, small_trace, tmp_path):
    options = {"trace": small_trace, "window": 80, "split": "validation", "out": tmp_path / "out"}
    headline = schedlab.compare("batch", "easy", **options).results["mean"][0]
    assert validation_score(small_world, baselines("batch")["easy"], 1) == pytest.approx(-headline)


def test_a_second_run_plays_nothing_before_it_learns(new_world, played):
    first = Validator([new_world()], 1).baselines()
    played.clear()
    assert (Validator([new_world()], 1).baselines(), played) == (first, [])


def test_other_options_jobs_or_knobs_are_tuned_anew(new_world, played, tmp_path):
    def is_tuned_anew(world, policy=SAF_TUNED):
        played.clear()
        tuned(world, policy)
        return bool(played)

    trace = tmp_path / "jobs.csv"
    for load in (0.9, 0.8):
        trace.unlink(missing_ok=True)
        schedlab.generate_trace(jobs=300, processors=32, load=load, out=trace)
        assert is_tuned_anew(new_world(trace=trace))
    assert not is_tuned_anew(new_world(trace=trace))
    assert is_tuned_anew(new_world(trace=trace, guard_hours=1))
    assert is_tuned_anew(new_world(trace=trace), replace(SAF_TUNED, grid={"power": (0, 1)}))


def test_an_edited_heuristic_is_tuned_anew(new_world, tmp_path):
    def lean(sign):
        (tmp_path / "own.py").write_text(LEANING.format(sign=sign))
        return tuned(new_world(), schedlab.plugins.load(f"{tmp_path}/own.py:leaning")).knobs["lean"]

    assert [lean(1), lean(-1), lean(1)] == [1, -1, 1]


def test_nothing_is_kept_once_a_global_differs_from_what_was_compiled(new_world, cache):
    notebook, world = {"__name__": "notebook", "SIGN": 1}, new_world()
    exec(LEANING.format(sign="SIGN"), notebook)
    for sign in (1, -1):
        notebook["SIGN"] = sign
        kept_play("race", world, notebook["leaning"], world.splits.for_choosing(), dict)
    assert len(list(cache.glob("results/*"))) == 1


def test_nothing_is_kept_for_a_users_own_class(new_world, cache):
    class Own(Heuristic):
        pass

    tuned(new_world(), Own(SAF_TUNED.score, grid={"power": (0, 1)}))
    assert not cache.exists()


@pytest.mark.parametrize("damage", [lambda whole: b"", lambda whole: whole[:60] + b"!" * 40 + whole[100:]])
def test_a_damaged_entry_is_replaced(new_world, cache, played, damage):
    knobs = tuned(new_world(), SAF_TUNED).knobs
    (entry,) = cache.glob("results/*")
    entry.write_bytes(damage(entry.read_bytes()))
    for is_damaged in (True, False):
        played.clear()
        assert (tuned(new_world(), SAF_TUNED).knobs, bool(played)) == (knobs, is_damaged)


def test_a_cache_that_cant_be_written_stops_nothing(new_world, cache):
    cache.write_text("Not even root can make a folder inside a file.")
    assert tuned(new_world(), SAF_TUNED).knobs


def test_a_kept_comparison_is_the_same(small_trace, tmp_path, played):
    outs = [tmp_path / "first", tmp_path / "second"]
    for out in outs:
        played.clear()
        schedlab.compare("batch", "easy", "saf-tuned", trace=small_trace, out=out)
    assert played == [1, 1]  # For the report's picture.
    for name in ("results.csv", "episodes.csv", "report.html"):
        assert (outs[0] / name).read_bytes() == (outs[1] / name).read_bytes()


def test_long_tuning_shows_its_progress(new_world, monkeypatch, caplog):
    monkeypatch.setattr("schedlab.progress.PATIENCE_S", 0)
    monkeypatch.setattr("threading.Timer.start", lambda timer: timer.function(*timer.args))
    with caplog.at_level("INFO", "schedlab"):
        tuned(new_world(), SAF_TUNED, name="saf-tuned")
    assert "Tuning saf-tuned (11 of 11)…" in caplog.messages


def test_a_package_adds_a_baseline(small_trace, new_world, tmp_path, monkeypatch):
    info = tmp_path / "site/lab-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    entries = ["batch.leaning", "batch.easy", "gpu.shared.leaning"]
    (info / "entry_points.txt").write_text(
        "\n".join(["[schedlab.baselines]", *(f"{name} = lab_baselines:leaning" for name in entries)])
    )
    (tmp_path / "site/lab_baselines.py").write_text(LEANING.format(sign=-1))
    easy = baselines("batch")["easy"]
    monkeypatch.syspath_prepend(tmp_path / "site")
    results = schedlab.compare("batch", trace=small_trace, out=tmp_path / "out").results.set_index("policy")
    del sys.modules["lab_baselines"]
    assert results.kind["leaning"] == "baseline"
    assert np.isclose(results["mean"]["leaning"], results["mean"]["saf"])
    assert baselines_for(new_world())["easy"] is easy
    assert ("leaning" in baselines("gpu"), "leaning" in baselines("dag")) == (True, False)
