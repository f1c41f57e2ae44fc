import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from schedlab import compare, heuristic, replay
from schedlab.agents.catalogue import baselines
from schedlab.eval.contenders import gather
from schedlab.eval.rollout import play
from schedlab.eval.table import NO_QUEUE
from schedlab.eval.units import percent
from schedlab.eval.verdict import ONE_SEED, verdict_on
from schedlab.traces.splits import make_episodes
from tests import toy
from tests.eval.made_up import duel
from tests.logs import ON_NODES

CONTRACT = "policy kind metric mean ci_low ci_high gain gain_low gain_high continuous"


@pytest.fixture(scope="module")
def comparison(small_run, small_trace, tmp_path_factory):
    return compare("batch", small_run, trace=small_trace, out=tmp_path_factory.mktemp("comparison"))


def test_all_baselines_join_and_seeds_are_pooled(comparison):
    results = pd.read_csv(comparison.out / "results.csv")
    assert list(results)[:10] == CONTRACT.split()
    assert set(results.policy) == {"agent", *baselines("batch")} - ON_NODES
    assert results.set_index("policy").loc["agent", ["kind", "seeds"]].tolist() == ["learned", 2]


def test_gains_are_over_the_best_baseline_which_is_no_oracle(comparison):
    results = comparison.results
    best = results[results.kind == "baseline"]["mean"].min()
    assert results.gain.tolist() == pytest.approx((100 * (1 - results["mean"] / best)).tolist())
    assert results[results.kind == "oracle"].policy.tolist() == ["saf-oracle"]


def test_everyone_plays_the_same_test_episodes(comparison):
    episodes = pd.read_csv(comparison.out / "episodes.csv")
    assert episodes.first_job.min() == 630
    assert (episodes.groupby("episode").first_job.nunique() == 1).all()
    means = episodes[episodes.episode != "continuous"].groupby("policy").bounded_slowdown.mean()
    assert means[comparison.results.policy].tolist() == pytest.approx(comparison.results["mean"].tolist())


def test_a_note_tells_of_a_log_in_which_nothing_queues(comparison, tmp_path):
    trace = tmp_path / "idle.csv"
    pd.DataFrame({"submit": range(0, 90_000, 100), "runtime": 50, "processors": 1}).to_csv(trace, index=False)
    idle = compare("batch", "fcfs", "saf", trace=trace, processors=4, out=tmp_path / "out")
    assert any("tie in every replay" in note for note in idle.notes)
    assert not any("tie in every replay" in note for note in comparison.notes)


def test_a_note_tells_of_a_log_in_which_a_few_jobs_queue(comparison, tmp_path):
    jobs = pd.DataFrame({"submit": range(0, 300_000, 100), "runtime": 50, "processors": 4})
    burst = pd.DataFrame({"submit": [280_001, 280_002], "runtime": [30, 10], "processors": 4})
    jobs = pd.concat([jobs, burst]).sort_values("submit")
    jobs.assign(estimate=jobs.runtime).to_csv(trace := tmp_path / "quiet.csv", index=False)
    quiet = compare("batch", "fcfs", "saf", trace=trace, processors=4, out=tmp_path / "out")
    assert NO_QUEUE in quiet.notes
    assert NO_QUEUE not in comparison.notes


def test_a_tiny_gain_has_no_exponent():
    assert [percent(each) for each in (-9.2e-5, 0.0096, 0, 1.26)] == ["-0.00009%", "+0.01%", "+0.0%", "+1.3%"]


def test_the_report_is_whole_and_offline(comparison):
    page = (comparison.out / "report.html").read_text()
    assert comparison.verdict.split(":")[1] in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 6


def test_tensorboard_has_a_run_for_each_policy(comparison):
    events = EventAccumulator(str(comparison.out / "tensorboard" / "easy")).Reload()
    expected = comparison.results.set_index("policy").loc["easy", "mean"]
    assert events.Scalars("test/bounded_slowdown")[0].value == pytest.approx(expected)


def test_the_full_replay_is_what_replay_gives(small_trace, tmp_path):
    results = compare("batch", "easy", trace=small_trace, split="all", out=tmp_path / "all").results
    measures = replay("batch", "easy", trace=small_trace, out=tmp_path / "jobs.csv").measures
    assert results.policy.tolist() == ["easy"]
    assert results.continuous[0] == measures["bounded_slowdown"]


def test_the_headline_is_the_split_s_own_jobs_on_a_busy_cluster(comparison, small_world):
    whole = make_episodes([0] * 6, 900, load=1 + np.linspace(-0.015, 0.015, 6))
    played = play(small_world, baselines("batch")["easy"], whole)
    measures = pd.DataFrame([small_world.measure(played.schedule(env)[630:]) for env in range(6)])
    easy = comparison.results.set_index("policy").loc["easy"]
    assert easy["mean"] == pytest.approx(measures.bounded_slowdown.mean())
    assert (easy.max_wait_s, easy.p99_wait_s) == pytest.approx(
        (measures.max_wait_s.max(), measures.p99_wait_s.mean())
    )
    assert 1 <= easy.ci_low < easy["mean"] < easy.ci_high


def test_a_note_shows_the_room_that_the_oracle_finds(comparison):
    gain = comparison.results.set_index("policy").gain["saf-oracle"]
    how = f"{gain:.1f}% better" if gain > 0 else "no better"
    assert any(note.startswith(f"saf-oracle, which reads the future, is {how}") for note in comparison.notes)


def test_a_name_stays_text(small_run, small_trace, tmp_path):
    run = shutil.copytree(small_run / "seed-0", tmp_path / "=<script>$x^$")
    out = compare("batch", run, "easy", trace=small_trace, guard_hours=5, out=tmp_path / "out").out
    assert "'=<script>$x^$" in pd.read_csv(out / "results.csv").policy.tolist()
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert "=&lt;script&gt;$x^$ was trained with --guard-hours 72.0" in page


def test_the_verdict_names_each_learned_policy_and_owns_up_to_one_seed(
    comparison, small_run, small_trace, cli
):
    shutil.copytree(small_run / "seed-0", "again")
    status, output, _ = cli(
        "compare", "batch", small_run, "again", "easy", "--trace", small_trace, "--out", "out"
    )
    lines = re.findall('<p class="verdict">(.*?)</p>', Path("out/report.html").read_text())
    assert {line.split()[0]: ONE_SEED in line for line in lines} == {"agent": False, "again": True}
    assert (status, " ".join(output.split()).count("baselines named, easy: its")) == (0, 2)
    assert ONE_SEED not in comparison.verdict


def test_where_all_are_told_the_future_every_row_is_an_oracle(small_run, small_trace, cli):
    options = ("--trace", small_trace, "--estimates", "exact", "--out", "out")
    _, output, _ = cli("compare", "batch", small_run, "easy", "fcfs", *options)
    assert pd.read_csv("out/results.csv").kind.tolist() == ["oracle"] * 3
    assert len(re.findall(r" oracle +\d", output)) == 3
    page = Path("out/report.html").read_text()
    assert page.count(">oracle</td>") == 3
    assert all("Every policy here is an oracle" in text for text in (output, page))


def test_a_loser_is_reported_as_losing(tmp_path):
    verdict = compare(toy.TOY, toy.highest, out=tmp_path).verdict
    assert verdict.startswith("highest loses to the best baseline, perfect: its pay is 50.0% worse")


def test_a_winner_is_reported_as_winning(tmp_path):
    assert compare(toy.TOY, out=tmp_path).verdict.startswith("perfect beats the next best baseline, random")


def test_the_verdict_owns_up_to_a_choice_of_baselines(tmp_path):
    verdict = compare(toy.TOY, toy.highest, "perfect", out=tmp_path).verdict
    assert verdict.startswith("highest loses to the best of the baselines named, perfect")


def test_a_small_loss_is_not_rounded_to_nothing(toy_world):
    verdict = verdict_on(duel(toy_world, None, None, pay=0.99998))
    assert "0.002% worse (a gain of -0.002% to -0.002%, at 95%)" in verdict


def test_one_function_with_two_grids_makes_two_rows(toy_world):
    def leaning(card, table, knobs):
        return knobs.lean * card.value

    policies = [heuristic(tune={"lean": (lean,)})(leaning) for lean in (1, -1)]
    assert [each.name for each in gather(toy_world, policies, None)][:2] == ["leaning", "leaning (2)"]


def test_an_unfinished_episode_is_reported(small_trace, tmp_path, monkeypatch):
    def dawdler(job, cluster):
        return job.submit if job.wait > 86400 else float("inf")

    monkeypatch.setattr("schedlab.envs.world.World.step_limit", lambda self, length: int(2.8 * length))
    comparison = compare("batch", dawdler, "easy", trace=small_trace, out=tmp_path)
    assert comparison.results.unfinished.astype(bool).tolist() == [False, True]
    assert comparison.verdict.startswith("dawdler loses: it leaves")
