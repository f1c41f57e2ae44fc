import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError, compare, generate_trace
from schedlab.eval.board import scalars_in
from schedlab.eval.overall import Overall
from schedlab.eval.overall_verdict import verdict_on_all
from tests.eval.made_up import JOBS, duel

WAITS = np.linspace(0, 600, JOBS)
POLICIES = ("easy", "saf", "fcfs")


@pytest.fixture(scope="module")
def suite(small_trace, tmp_path_factory):
    """The run was trained on `small`, and nothing waits in `idle`."""
    folder = tmp_path_factory.mktemp("suite")
    other = generate_trace(jobs=900, processors=32, load=0.9, seed=1, out=folder / "other.csv")
    idle = folder / "idle.csv"
    pd.DataFrame({"submit": range(0, 90_000, 100), "runtime": 50, "processors": 1}).to_csv(idle, index=False)
    return {
        "small": {"trace": small_trace, "held_out": True},
        "=<other>": {"trace": other, "held_out": True},
        "idle": {"trace": idle, "processors": 4},
    }


@pytest.fixture(scope="module")
def comparison(suite, small_run, tmp_path_factory):
    return compare("batch", small_run, *POLICIES, suite=suite, out=tmp_path_factory.mktemp("comparison"))


def test_each_traces_rows_are_those_of_that_trace_alone(comparison, small_run, small_trace, tmp_path):
    alone = compare("batch", small_run, *POLICIES, trace=small_trace, out=tmp_path).results
    rows = comparison.results.query("trace == 'small'").drop(columns="trace")
    pd.testing.assert_frame_equal(rows, alone)


def test_the_rows_for_all_are_geometric_means_against_each_traces_own_best_baseline(comparison):
    results = pd.read_csv(comparison.out / "results.csv")
    assert results.trace.unique().tolist() == ["small", "'=<other>", "idle", "all"]
    each, together = results[results.trace != "all"], results[results.trace == "all"].set_index("policy")
    best = each[each.kind == "baseline"].groupby("trace")["mean"].min()
    ratios = np.exp(np.log(each["mean"] / each.trace.map(best)).groupby(each.policy).mean())
    assert together.gain.to_dict() == pytest.approx((100 * (1 - ratios)).to_dict())
    assert (together.ci_low >= 1).all()
    # The trace in which nobody waits doesn't turn the others' waits into 0.
    waits = each.query("policy == 'easy' and trace != 'idle'").mean_wait_s
    assert together.mean_wait_s["easy"] == pytest.approx(waits.prod() ** 0.5)


def test_a_trace_that_a_policy_was_trained_on_is_not_held_out_for_it(comparison):
    on_all, held_out, seen = comparison.verdict.splitlines()
    assert on_all.startswith("On all 3 traces, agent ")
    assert held_out.startswith("On the held-out =<other>, agent ")
    assert seen.startswith("agent was trained on jobs of small")


def test_one_report_holds_every_trace_and_its_name_stays_text(comparison):
    page = (comparison.out / "report.html").read_text(encoding="utf-8")
    assert re.findall("<summary>(.*?):", page) == ["small (held out)", "=&lt;other&gt; (held out)", "idle"]
    assert ("<other>" in page, page.count("<h2>Who pays</h2>")) == (False, 3)
    logged = scalars_in(comparison.out / "tensorboard/easy")
    assert {"test/gain", "test/small/gain", "test/=_other_/gain", "test/idle/gain"} <= logged.keys()
    for name in ("episodes.csv", "waits.csv"):
        assert pd.read_csv(comparison.out / name).trace.nunique() == 3


def test_the_command_prints_a_row_a_policy_and_a_row_a_trace(comparison, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")  # A table that is too wide goes on below, and repeats its rows.
    status, output, _ = cli(
        "compare", "batch", *POLICIES, "--config", comparison.out / "config.toml", "--out", "out"
    )
    assert (status, len(re.findall(r"^\w+ +baseline ", output, re.MULTILINE))) == (0, 3)
    assert len(re.findall(r"^(small|=<other>|idle) ", output, re.MULTILINE)) == 3
    assert "on idle, the baselines tie in every replay" in output
    assert Path("out/config.toml").read_text() == (comparison.out / "config.toml").read_text()


def test_traces_with_different_objectives_are_refused(suite, tmp_path):
    with pytest.raises(SchedlabError, match="Give all the same objective"):
        compare("batch", suite=suite | {"idle": suite["idle"] | {"objective": "wait"}}, out=tmp_path)


@pytest.mark.parametrize(
    ("pays", "tails", "outcome"),
    [
        ((1.5, 1.6, 1.4), (1, 1, 1), "beats"),
        ((1.5, 1.6, 1.4), (1, 1, 2), "makes a trade against"),
        ((2.0, 2.0, 0.9), (1, 1, 1), "can't be told apart from"),
    ],
)
def test_the_verdict_on_all_weighs_the_tails_and_how_traces_differ(toy_world, pays, tails, outcome):
    traces = zip("abc", pays, tails, strict=True)
    verdict = verdict_on_all(
        Overall({name: duel(toy_world, tail * WAITS, WAITS, pay) for name, pay, tail in traces})
    )
    assert verdict.startswith(f"On all 3 traces, mine {outcome} each trace's best")
    assert "It does worst on c" in verdict
    assert ("Who pays on c: a typical replay's longest wait is 20.0 min" in verdict) == (tails[2] == 2)
