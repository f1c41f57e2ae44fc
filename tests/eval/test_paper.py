"""`compare --against`, the tables and figures for a paper, and the aggregates across traces."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import schedlab
from schedlab import SchedlabError
from schedlab.eval.aggregates import aggregates, runs_of
from schedlab.eval.paper import Cell, PaperTable
from schedlab.eval.statistics import Sample
from schedlab.eval.units import durations


def made_up(own, rival, sign=-1):
    """`own` is [traces, seeds], and `rival` has one seed."""

    def trial(values):
        means = np.array(values, float).reshape(-1, 1).repeat(4, 1)
        return SimpleNamespace(scores=Sample(means, means))

    standings = {str(at): SimpleNamespace(reference=trial(each)) for at, each in enumerate(rival)}
    return SimpleNamespace(
        standings=standings,
        objective=SimpleNamespace(sign=sign),
        summary=pd.DataFrame({"policy": ["own", "rival"], "gain": 0.0}),
        trials={
            "own": {str(at): trial(each) for at, each in enumerate(own)},
            "rival": {name: each.reference for name, each in standings.items()},
        },
        contenders={"own": SimpleNamespace(members=own[0]), "rival": SimpleNamespace(members=[0])},
    )


def test_aggregates_by_hand():
    runs = runs_of(made_up([[5, 10], [1, 8], [40, 20], [10, 5]], [10, 10, 20, 20]))
    own, rival = aggregates(runs).itertuples()
    # The scores are 0.5, 1, 1, 1.25, 2, 2, 4 and 10.
    assert (own.iqm, own.improvement) == pytest.approx(((1 + 1.25 + 2 + 2) / 4, 6 / 8))
    assert own.iqm_low < 1 < 3 < own.iqm_high
    assert rival[2:] == (1, 1, 1, 0.5, 0.5, 0.5)
    assert runs["own"].profile(np.array([0.4, 1, 3]))[0].tolist() == [1, 5 / 8, 2 / 8]


def test_where_higher_is_better_scores_are_not_turned():
    (own, _) = aggregates(runs_of(made_up([[12], [30]], [10, 20], sign=1))).itertuples()
    assert (own.iqm, own.improvement) == pytest.approx((1.35, 1))


def test_names_stay_text_in_latex_and_markdown():
    name = r"[a_b] \input{x} 5% & $y$|<i>*"
    table = PaperTable("#1", ["policy", "gain"], [[Cell(name, is_best=True), Cell("-1.5% to -∞%")]])
    assert (
        r"\textbf{{[}a\_b{]} \textbackslash{}input\{x\} 5\% \& \$y\$\textbar{}\textless{}i\textgreater{}{*}}"
        r" & $-$1.5\% to $-$$\infty$\% \\"
    ) in table.as_latex().splitlines()
    assert r"| **\[a\_b\] \\input{x} 5% \& \$y\$\|\<i\>\*** |" in table.as_markdown()


def test_gains_are_over_what_against_names(small_trace, tmp_path):
    own = {"mine": lambda job, cluster: job.estimate}
    options = {"trace": small_trace, "split": "validation", "out": tmp_path, "pdf": True}
    comparison = schedlab.compare("batch", own, "saf", against="fcfs", **options)
    results = comparison.results.set_index("policy")
    assert results.gain.tolist() == pytest.approx(100 * (1 - results["mean"] / results["mean"]["fcfs"]))
    assert comparison.verdict.startswith("mine beats fcfs: ")
    assert "Gains are over fcfs." in (tmp_path / "results.tex").read_text()
    assert f"| fcfs | {results['mean']['fcfs']:,.0f} |" in (tmp_path / "results.md").read_text()
    figure = (tmp_path / "figures" / "gains.pdf").read_bytes()
    assert figure.startswith(b"%PDF")
    assert b"/Type3" not in figure


def test_across_traces_against_a_run(small_run, small_trace, tmp_path):
    other = schedlab.generate_trace(jobs=900, processors=32, load=0.9, seed=1, out=tmp_path / "other.csv")
    options = {"trace": [small_trace, other], "against": small_run, "out": tmp_path / "out"}
    comparison = schedlab.compare("batch", "easy", "sjf", {"first": lambda seen: 0}, **options)
    gains = comparison.results.set_index(["policy", "trace"]).gain
    assert gains["agent"].tolist() == [0, 0, 0]
    assert gains["first"].tolist() == pytest.approx(gains["easy"].tolist())
    assert "Beside each trace's best of the baselines named, it is" in comparison.verdict
    written = pd.read_csv(tmp_path / "out" / "aggregates.csv").set_index("policy")
    assert written.improvement["agent"] == 0.5
    assert written.iqm["easy"] == pytest.approx(np.mean(1 / (1 - gains["easy"][:2] / 100)))
    assert (
        "| policy | small | other | gain | interval | IQM | P(better) |"
        in (tmp_path / "out" / "results.md").read_text()
    )


def test_against_is_refused_beside_vary(tmp_path):
    with pytest.raises(SchedlabError, match="takes no --against"):
        schedlab.compare("batch", against="easy", vary="load=0.8", out=tmp_path)


def test_two_durations_share_a_unit():
    assert durations(881_280, 837_360) == ("244.8 h", "232.6 h")
    assert durations(7200, 5) == ("2.0 h", "5.0 s")
