import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from schedlab import compare, heuristic, replay
from schedlab.agents.catalogue import baselines
from schedlab.agents.lookup import Found
from schedlab.eval.contenders import Contender, gather
from schedlab.eval.standings import Standings
from schedlab.eval.table import notes_on_results
from schedlab.eval.trial import Trial
from schedlab.eval.verdict import ONE_SEED, verdict_on
from tests import toy

CONTRACT = "policy kind metric mean ci_low ci_high gain gain_low gain_high continuous"


@pytest.fixture(scope="module")
def comparison(small_run, small_trace, tmp_path_factory):
    return compare("batch", small_run, trace=small_trace, out=tmp_path_factory.mktemp("comparison"))


def test_all_baselines_join_and_seeds_are_pooled(comparison):
    results = pd.read_csv(comparison.out / "results.csv")
    assert list(results)[:10] == CONTRACT.split()
    assert set(results.policy) == {"agent", *baselines("batch")}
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
    assert any("tie in every window" in note for note in idle.notes)
    assert not any("tie in every window" in note for note in comparison.notes)


def test_the_report_is_whole_and_offline(comparison):
    page = (comparison.out / "report.html").read_text()
    assert comparison.verdict.split(":")[1] in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 5


def test_tensorboard_has_a_run_for_each_policy(comparison):
    events = EventAccumulator(str(comparison.out / "tensorboard" / "easy")).Reload()
    expected = comparison.results.set_index("policy").loc["easy", "mean"]
    assert events.Scalars("test/bounded_slowdown")[0].value == pytest.approx(expected)


def test_the_full_replay_is_what_replay_gives(small_trace, tmp_path):
    results = compare("batch", "easy", trace=small_trace, split="all", out=tmp_path / "all").results
    measures = replay("batch", "easy", trace=small_trace, out=tmp_path / "jobs.csv").measures
    assert results.policy.tolist() == ["easy"]
    assert (results.continuous[0], results.max_wait_s[0]) == (
        measures["bounded_slowdown"],
        measures["max_wait_s"],
    )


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
    assert page.count("<td>oracle</td>") == 3
    assert all("Every policy here is an oracle" in text for text in (output, page))


def test_a_loser_is_reported_as_losing(tmp_path):
    verdict = compare(toy.TOY, toy.highest, out=tmp_path).verdict
    assert verdict.startswith("highest loses to the best baseline, perfect: its pay is 50.0% worse")


def test_a_winner_is_reported_as_winning(tmp_path):
    assert compare(toy.TOY, out=tmp_path).verdict.startswith("perfect beats the next best baseline, random")


def test_the_verdict_owns_up_to_a_choice_of_baselines(tmp_path):
    verdict = compare(toy.TOY, toy.highest, "perfect", out=tmp_path).verdict
    assert verdict.startswith("highest loses to the best of the baselines named, perfect")


def verdict_of(world, **pay):
    """Each policy's pay is given in every window, and in the full replay."""

    def trial(name, windows, full_replay):
        contender = Contender(name, [Found(name, toy.highest, built_in=name != "mine")], is_oracle=False)
        episodes = pd.DataFrame([{"episode": "continuous", "finished": True, "pay": full_replay}])
        count = len(world.splits.windows("test").episodes)
        return Trial(contender, toy.highest, episodes, np.full((1, count), windows), np.zeros(0))

    return verdict_on(Standings(world, "test", [trial(name, *each) for name, each in pay.items()]))


def test_the_verdict_names_a_baseline_that_is_better_in_the_full_replay(toy_world):
    assert verdict_of(toy_world, mine=(3.0, 3.0), perfect=(2.0, 2.0), random=(1.0, 4.0)).endswith(
        "50.0% better in the full replay (25.0% worse against random, the best baseline there)."
    )


def test_a_small_loss_is_not_rounded_to_nothing(toy_world):
    verdict = verdict_of(toy_world, mine=(0.99998, 1.0), perfect=(1.0, 1.0))
    assert "0.002% worse in windows (a gain of -0.002% to -0.002%, at 95%), and the same in" in verdict


def notes_of_a_lead(world, easy, fcfs):
    def trial(name, seeds):
        contender = Contender(name, [Found(name, toy.highest, built_in=True)], is_oracle=False)
        return Trial(contender, toy.highest, pd.DataFrame(), np.array(seeds), np.zeros(0))

    standings = Standings(world, "test", [trial("easy", easy), trial("fcfs", fcfs)])
    return sum("easy is ahead of fcfs in all" in note for note in notes_on_results(standings))


@pytest.mark.parametrize(("first_window", "notes"), [(0.5, 1), (1.5, 0)])
def test_a_note_tells_of_a_lead_in_every_window_that_the_interval_cant_prove(
    small_world, first_window, notes
):
    others = len(small_world.splits.windows("test").episodes) - 1
    easy, fcfs = [first_window, *[0.999] * (others - 1), 1.0], [*[1.0] * others, 1000.0]
    assert notes_of_a_lead(small_world, [easy], [fcfs]) == notes


def test_doubt_that_comes_from_seeds_is_not_blamed_on_the_windows(small_world):
    ones = np.ones(len(small_world.splits.windows("test").episodes))
    assert notes_of_a_lead(small_world, [0.2 * ones, 0.8 * ones], [ones]) == 0


def test_one_function_with_two_grids_makes_two_rows(toy_world):
    def leaning(card, table, knobs):
        return knobs.lean * card.value

    policies = [heuristic(tune={"lean": (lean,)})(leaning) for lean in (1, -1)]
    assert [each.name for each in gather(toy_world, policies, None)][:2] == ["leaning", "leaning (2)"]


def test_an_unfinished_episode_is_reported(small_trace, tmp_path, monkeypatch):
    def dawdler(job, cluster):
        return job.submit if job.wait > 86400 else float("inf")

    monkeypatch.setattr("schedlab.envs.world.World.step_limit", lambda self, length: int(1.9 * length))
    comparison = compare("batch", dawdler, "easy", trace=small_trace, out=tmp_path)
    assert comparison.results.unfinished.astype(bool).tolist() == [False, True]
    assert comparison.verdict.startswith("dawdler loses: it leaves")
