import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError, sweep
from schedlab.agents import checkpoint
from schedlab.traces.splits import Splits
from schedlab.train.es.learner import Es
from schedlab.train.sweep.axes import Range, axes_of
from schedlab.train.sweep.choosing import cross_validated
from schedlab.train.sweep.plan import plan_of
from schedlab.train.sweep.search import Search
from tests.toy import TOY

QUICK = {"steps": 100, "pairs": 2, "validations": 1}
FLAGS = [word for name, value in QUICK.items() for word in (f"--{name}", value)]
REWARD = "def gain(before, after):\n    return after.score - before.score\n"


@pytest.fixture
def iterations(monkeypatch):
    """Each one's sigma and seed. `spoil` is called with the learner first."""

    class Iterations(list):
        def spoil(self, learner):
            pass

    made, improve = Iterations(), Es.improve

    def counting(learner, *arguments):
        made.spoil(learner)
        made.append((learner.task.settings.sigma, learner.task.seed))
        return improve(learner, *arguments)

    monkeypatch.setattr(Es, "improve", counting)
    return made


def test_axes_are_lists_or_ranges():
    axes = axes_of(["--Learning-Rate=1e-3..1:log", "without=none; a,b", "init=../a,../b", "hidden=2..8"])
    assert axes == {
        "learning_rate": Range(0.001, 1, is_log=True),
        "without": ["none", "a,b"],
        "init": ["../a", "../b"],
        "hidden": Range(2, 8, is_log=False),
    }


def test_a_grid_ends_in_the_best_setting_and_the_command_that_judges_it(cli, monkeypatch):
    span = Splits.span
    with monkeypatch.context() as patch:
        patch.setattr(
            Splits, "span", lambda self, split: None if split in ("test", "all") else span(self, split)
        )
        vary = ["--vary", "without=value,none", "--vary", "learning-rate=0.0001234567,0.1"]
        status, output, _ = cli(
            "sweep", TOY, *vary, "--steps", 4000, "--pairs", 8, "--init", "none", "--out", "out"
        )
    table = pd.read_csv("out/sweep.csv")
    best = table.iloc[0]
    assert (status, len(table), best.vary_without, best.vary_learning_rate) == (0, 4, "none", 0.1)
    kept = [checkpoint.load(each).metadata for each in Path("out", best.run).glob("seed-*/best.safetensors")]
    scores = [point.validation for run in kept for point in run.curve if point.steps == run.steps]
    assert (best.seeds, best.validation) == (len(scores), pytest.approx(np.mean(scores)))
    assert "is hopeful" in " ".join(output.split())
    (command,) = [line for line in output.splitlines() if len(line) > 80 or "schedlab compare" in line]
    assert shlex.split(command) == ["schedlab", "compare", TOY, str(Path("out", best.run))]
    assert [each.name for each in Path("out").rglob("baselines/*")] == ["perfect"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs something to vary"),
        ("--vary sigma", "needs values for sigma"),
        ("--vary sigm=1,2", "Did you mean '--sigma'"),
        ("--vary sigma=0.1,-1", "--sigma can't be '-1'"),
        ("--vary without=none,valu", "with without=valu: "),
        ("--vary init=none,perfekt", "Did you mean 'perfect'"),
        ("--vary init=none,perfect", "can't start as perfect"),
        ("--vary seed=1,2", "Give --seeds"),
        ("--vary pairs=1,2", "both given and varied"),
        ("--vary minutes=1,2", "--minutes or --steps"),
        ("--vary sigma=0.1..1", "Add --trials"),
        ("--vary sigma=1..0.1 --trials 2", "lower end first"),
        ("--vary weight-decay=0..1:log --trials 2", "must begin above 0"),
        ("--vary without=1..2 --trials 2", "--without can't be"),
        (
            " ".join(f"--vary {each}=1,2,3,4,5,6" for each in ("sigma", "hidden", "settling", "margin")),
            "1,296",
        ),
        ("--vary sigma=1,2 --resume", "has no sweep.toml"),
    ],
)
def test_a_mistake_is_found_before_anything_is_written(cli, flags, message):
    status, _, errors = cli("sweep", TOY, *FLAGS, *flags.split(), "--out", "out")
    assert (status, len(errors.splitlines()), Path("out").exists()) == (2, 1, False)
    assert message in errors


def test_refused_and_diverging_settings_are_left_out_and_not_tried_again(tmp_path, iterations):
    def diverge(learner):
        if learner.task.settings.sigma == 2:
            for module in vars(learner).values():
                for weights in getattr(module, "parameters", list)():
                    weights.data.fill_(np.nan)

    iterations.spoil = diverge
    vary = {"sigma": [2, 1], "init": ["none", "best-baseline"], "imitate": ["none", "random"]}
    first = sweep(TOY, vary=vary, seeds=1, imitation_updates=1, out=tmp_path, **QUICK)
    failures = first.results.failure.dropna()
    assert (failures.str.contains("diverged").sum(), failures.str.contains("not both").sum()) == (3, 2)
    assert (first.best.options["sigma"], first.results["rank"].max()) == (1, 3)
    iterations.clear()
    pd.testing.assert_frame_equal(sweep(TOY, resume=True, out=tmp_path).results, first.results)
    assert not iterations


@pytest.mark.parametrize(
    "kind", [{"vary": "sigma=0.1,0.2"}, {"vary": "sigma=0.01..1:log", "trials": 3, "seeds": 1}]
)
def test_a_resumed_sweep_repeats_no_finished_run_and_ends_as_an_unbroken_one(tmp_path, iterations, kind):
    whole = sweep(TOY, **kind, **QUICK, out=tmp_path / "whole").results
    runs = list(dict.fromkeys(iterations))

    def interrupt(learner):
        if (learner.task.settings.sigma, learner.task.seed) == runs[-2]:
            raise KeyboardInterrupt

    iterations.spoil = interrupt
    with pytest.raises(KeyboardInterrupt, match="Go on with --resume"):
        sweep(TOY, **kind, **QUICK, out=tmp_path / "parts")
    del iterations.spoil, iterations[:]
    pd.testing.assert_frame_equal(sweep(TOY, resume=True, out=tmp_path / "parts").results, whole)
    assert list(dict.fromkeys(iterations)) == runs[-2:]


def test_a_resume_may_add_steps_and_trials_but_changes_nothing_else(tmp_path):
    sweep(TOY, vary="hidden=2..9", trials=1, seeds=1, **QUICK, out=tmp_path)
    for change in ({"pairs": 3}, {"vary": "hidden=2..8"}, {"seeds": 2}, {"sigma": 0.3}):
        with pytest.raises(SchedlabError, match=f"another --{next(iter(change))}, which --resume can't"):
            sweep(TOY, resume=True, out=tmp_path, **change)
    with pytest.raises(SchedlabError, match="already holds a sweep"):
        sweep(TOY, vary="hidden=2,3", out=tmp_path)
    sweep(TOY, resume=True, trials=2, steps=500, out=tmp_path)
    lasts = tmp_path.glob("*/seed-0/last.safetensors")
    assert [checkpoint.load(each).metadata.steps >= 500 for each in lasts] == [True, True]


def test_a_stored_sweep_runs_only_code_that_is_named_again_and_unchanged(cli):
    Path("mine.py").write_text(REWARD)
    vary = ("--vary", "reward=default,mine.py:gain")
    assert cli("sweep", TOY, *vary, *FLAGS, "--seeds", 1, "--out", "out")[0] == 0
    for flags in (("--resume", "--out", "out"), ("--config", "out/sweep.toml")):
        status, _, errors = cli("sweep", TOY, *flags)
        assert (status, "names Python code" in errors) == (2, True)
    assert cli("sweep", TOY, *shlex.split(errors.partition(" add ")[2]), "--resume", "--out", "out")[0] == 0
    Path("moved").mkdir()
    shutil.copytree("out", "moved/out")
    Path("mine.py").write_text(REWARD.replace("return ", "return 2 * "))
    status, _, errors = cli("sweep", TOY, *vary, "--resume", "--out", "moved/out")
    assert (status, "the code of --reward has changed" in errors) == (2, True)


def test_each_agent_gets_only_its_own_settings(tmp_path):
    config = tmp_path / "mine.toml"
    config.write_text('horizon = 8\nenvs = 2\n[vary]\nagent = ["es", "ppo"]\nsigma = "0.1,0.2"\n')
    results = sweep(TOY, config=config, seeds=1, out=tmp_path / "out", **QUICK).results.sort_values("run")
    assert list(results.setting) == ["agent=es sigma=0.1", "agent=es sigma=0.2", "agent=ppo"]
    assert results.validation.notna().all()


def test_settings_are_ranked_only_on_one_workload(small_trace, tmp_path, one_baseline):
    options = {"trace": small_trace, "seeds": 1, "init": "none", **QUICK}
    swept = sweep("batch", vary=["processors=32,64", "sigma=0.1,0.2"], out=tmp_path / "grid", **options)
    assert [each.options["processors"] for each in swept.winners] == [32, 64]
    assert list(swept.results["rank"]) == [1, 2, 1, 2]
    assert (swept.results.groupby("workload").validation.diff().dropna() >= 0).all()
    with pytest.raises(SchedlabError, match="different workloads"):
        _ = swept.best
    with pytest.raises(SchedlabError, match="easiest workload"):
        sweep("batch", vary="processors=32..64", trials=2, out=tmp_path / "search", **options)
    assert len(sweep("batch", vary="window=40,80", out=tmp_path / "alike", **options).winners) == 1


def test_a_search_closes_in_on_what_scores_well_despite_failures(tmp_path):
    search, sigmas = Search(plan_of(TOY, {"vary": "sigma=0.001..100:log", "trials": 30}), tmp_path), []
    for _ in range(30):
        sigmas.append(
            search.extend([-np.inf if each > 1 else -abs(np.log10(each) + 1) for each in sigmas])["sigma"]
        )
    assert (np.abs(np.log10(sigmas[15:]) + 1) < 0.15).sum() >= 4  # At random, it would be 0.9.


def test_a_search_ends_when_it_has_tried_everything(tmp_path):
    search = Search(plan_of(TOY, {"vary": "hidden=2..3", "trials": 9}), tmp_path)
    *picks, last = (search.extend([0.0] * count) for count in range(3))
    assert (sorted(each["hidden"] for each in picks), last) == ([2, 3], None)


def test_cross_validation_removes_the_luck_of_the_winner():
    noise = np.random.default_rng(0).normal(size=(500, 20, 3))
    assert noise.mean(2).max(1).mean() > 1
    assert abs(np.mean([cross_validated(each, 1) for each in noise])) < 0.1
    assert cross_validated(np.array([[1.0, 3.0], [5.0, 6.0]]), -1) == 2
