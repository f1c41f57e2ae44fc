"""What drives a policy, and its nearest formula."""

import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import schedlab
from schedlab import SchedlabError
from schedlab.agents import checkpoint
from schedlab.agents.lookup import find_one
from schedlab.envs.registry import make_world
from schedlab.eval.explain.asking import asker
from schedlab.eval.explain.choices import Choices, features_of, watch
from schedlab.eval.explain.drivers import blame, drivers_of
from schedlab.eval.explain.evolving import evolved
from schedlab.eval.explain.formula import CONSTANT, Formula, FormulaPolicy, Term
from schedlab.eval.explain.imitation import imitate
from schedlab.eval.explain.setting import setting_of
from schedlab.eval.explain.source import source_of
from schedlab.eval.rollout import mean_score
from tests import toy

QUICK = {"generations": 2, "against": "sjf", "threads": 1}


def column(kind, name):
    return [each for each, _ in features_of(kind)].index(name)


def made_up(kind, formula=None, decisions=1500, may_stop=True):
    """Decisions with random features, which the formula makes."""
    rng, features = np.random.default_rng(0), features_of(kind)
    counts, width = rng.integers(2, 6, decisions), len(kind.candidate._fields)
    values = rng.lognormal(0, 1.5, (counts.sum(), len(features))) * [each.scale or 1 for _, each in features]
    is_flag = [each.unit == "flag" for _, each in features]
    values[:, is_flag] = values[:, is_flag] > 1
    choices = Choices(kind, values, counts, np.full(decisions, may_stop), np.zeros(decisions, int))
    values[:, width:] = values[choices.firsts[choices.owner], width:]
    choices.taken[:] = formula.choose(choices) if formula else 0
    return choices


@pytest.fixture(scope="module")
def planted(small_world):
    [kind] = small_world.rules.kinds
    terms = (
        Term(column(kind, "estimate"), 10),
        Term(column(kind, "wait"), 10, flag=column(kind, "fits")),
        Term(column(kind, "waiting"), 1),
        CONSTANT,
    )
    return Formula(kind, terms, (1, -0.5, -0.8, 0.6), stops_when_idle=False)


def test_imitation_finds_a_planted_formula_with_its_rule_for_stopping(planted):
    choices = made_up(planted.kind, planted)
    assert 0.05 < choices.stopped.mean() < 0.5
    found = imitate(choices, 3)
    weights = dict(zip(found.terms, found.weights, strict=True))
    assert set(weights) == set(planted.terms)
    ratios = [weights[term] / weights[planted.terms[0]] for term in planted.terms]
    assert ratios == pytest.approx(planted.weights, abs=0.05)
    assert not found.stops_when_idle


def test_a_feature_that_may_be_infinite_is_left_out(planted):
    choices = made_up(planted.kind, planted)
    choices.values[0, estimate := column(planted.kind, "estimate")] = np.inf
    found = imitate(choices, 3, part=np.arange(len(choices)) > 0)
    assert found.terms
    assert estimate not in [term.column for term in found.terms]


def test_the_file_and_the_tuned_policy_choose_as_the_formula_does(planted, small_world, tmp_path):
    choices = made_up(planted.kind, planted)
    (tmp_path / "f.py").write_text(source_of([planted]))
    for policy in (find_one(small_world, f"{tmp_path}/f.py:formula"), FormulaPolicy([planted])):
        assert np.array_equal(asker(small_world, policy, choices)(choices), choices.taken)


def test_a_contests_formula_is_written_with_its_signs_turned(tmp_path):
    world = make_world("gpu", {"jobs": 24, "gpus": 4})
    grant, contest = world.rules.kinds
    formulas = [Formula(grant), Formula(contest, (Term(column(contest, "service"), 1),), (-1,))]
    (tmp_path / "f.py").write_text(source_of(formulas))
    choices = made_up(contest, formulas[1], may_stop=False)
    ask = asker(world, find_one(world, f"{tmp_path}/f.py:formula"), choices)
    assert np.array_equal(ask(choices), choices.taken)


def test_only_the_features_that_a_rule_reads_drive_it(small_world):
    rng, policy = np.random.default_rng(0), find_one(small_world, "wfp3")
    [seen] = watch(small_world, policy, "train", rng)
    drivers = drivers_of(asker(small_world, policy, seen), seen, rng).query("changes > 0")
    assert dict(drivers[["feature", "prefers"]].values) == {
        "estimate": "low",
        "wait": "high",
        "width": "high",
    }


@pytest.mark.parametrize("name", ["conservative", "random", "saf-oracle"])
def test_a_policy_that_goes_by_more_than_features_isnt_asked(small_world, name):
    policy = find_one(small_world, name)
    [seen] = watch(small_world, policy, "train", np.random.default_rng(0))
    assert len(seen) > 100
    assert asker(small_world, policy, seen) is None


def test_blame_goes_to_the_features_that_turn_a_duel(planted):
    kind, (wait, estimate, width) = planted.kind, range(3)
    values = np.ones((4, len(features_of(kind))))
    values[0, [wait, estimate, width]] = 9, 5, 1.5
    duels = Choices(kind, values, np.full(2, 2), np.zeros(2, bool), np.array([1, 0]))
    ask = Formula(kind, (Term(estimate), Term(width)), (1, 1)).choose
    shares = blame(ask, duels, [[wait], [estimate], [width]], np.random.default_rng(0))
    assert shares.tolist() == [[0, 1, 0], [0, 0, 0]]


def test_tuning_on_the_objective_mends_a_poor_formula(small_world):
    [kind], rng = small_world.rules.kinds, np.random.default_rng(0)
    poor = Formula(kind, (Term(column(kind, "estimate"), 10), Term(column(kind, "wait"), 10)), (-0.5, -1))
    seen = watch(small_world, FormulaPolicy([poor]), "train", rng)
    *_, better = evolved(small_world, [poor], seen, 40, rng, 1)
    episodes = small_world.splits.sample(rng, 200, length=160)
    before, after = (-mean_score(small_world, FormulaPolicy(each), episodes, 1) for each in ([poor], better))
    assert after < 0.9 * before


def test_the_printed_command_gives_the_means_that_explain_gave(cli, small_run, tmp_path):
    run = small_run / "seed-0"
    explanation = schedlab.explain(run, out="told", **QUICK)
    means = explanation.results.set_index("policy")["mean"]
    assert imread("told/explanation.png").std() > 0
    command = shlex.split(explanation.text.rpartition(":\n")[2].replace("\\\n", ""))
    assert cli(*command[1:4], "easy", *command[4:], "--out", "compared")[0] == 0
    compared = pd.read_csv("compared/results.csv").set_index("policy")["mean"]
    assert means[["formula", "easy"]].tolist() == pytest.approx(compared[["formula", "easy"]].tolist())
    share = (means["easy"] - means["formula"]) / (means["easy"] - means.iloc[0])
    assert explanation.results.set_index("policy").kept["easy"] == pytest.approx(share)


def test_a_baselines_formula_is_itself_under_its_predictor_and_fits_80_columns(cli, small_trace):
    command = "explain", "sjf+last2", "--world", "batch", "--trace", small_trace, "--out", "told"
    status, out, _ = cli(*command, "--against", "easy")
    assert status == 0
    assert "told/formula.py:formula+last2" in out
    assert "which keeps 100% of it" in " ".join(out.split())
    assert max(map(len, out.splitlines())) <= 80
    status, _, error = cli(*command)
    assert status == 2
    assert "nothing is overwritten" in error


def test_the_test_split_has_no_say_in_the_formula(small_trace, small_world, tmp_path):
    jobs, sources = pd.read_csv(small_trace, comment="#"), []
    for name in ("same", "other"):
        jobs.to_csv(trace := tmp_path / f"{name}.csv", index=False)
        options = {"trace": trace, "processors": 32, "terms": 1, "out": tmp_path / name}
        found = schedlab.explain("saf", world="batch", **options, **QUICK)
        sources.append(
            ((tmp_path / name / "formula.py").read_text(), found.attempts.to_dict(), found.results)
        )
        jobs.loc[small_world.splits.span("test").start :, "runtime"] = 1
    (source, attempts, results), (other_source, other_attempts, other_results) = sources
    assert len(attempts["method"]) > 1
    assert (source, attempts) == (other_source, other_attempts)
    assert not results.equals(other_results)


def stored_with(run, folder, **changes):
    loaded = checkpoint.load(run / "seed-0" / "best.safetensors")
    loaded.metadata.world = changes.pop("world", "batch")
    loaded.metadata.config |= changes
    checkpoint.save(folder / "best.safetensors", loaded.metadata, loaded.weights)
    return folder


def test_a_runs_options_hold_on_its_own_trace_alone(small_run, small_trace, tmp_path):
    run, other = stored_with(small_run, tmp_path, load=0.7), shutil.copy(small_trace, tmp_path / "other.csv")
    assert setting_of(run, None, None, {})[1]["trace"] == str(small_trace)
    assert setting_of(f"{run}+okcm", None, None, {"trace": small_trace})[1]["load"] == 0.7
    assert setting_of(run, None, None, {"load": 0.5})[1]["load"] == 0.5
    assert setting_of(run, None, None, {"trace": other}) == ("batch", {"trace": other})


@pytest.mark.parametrize(("option", "mend"), [("extend", "add --extend"), ("world", "--world FILE.py:NAME")])
def test_a_checkpoint_cant_make_code_run(small_run, tmp_path, option, mend):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(SchedlabError, match=mend):
        schedlab.explain(stored_with(small_run, tmp_path, **{option: f"{tmp_path}/own.py:Own"}))
    assert not (tmp_path / "ran").exists()


def test_mistakes_name_their_mend(cli, small_run, tmp_path):
    gone = stored_with(small_run, tmp_path, trace="/gone.swf")
    for arguments, mend in [
        (["saf"], "--world batch"),
        ([small_run], "Name one"),
        ([gone], "Give --trace"),
        (["nowhere/run"], "no such run folder"),
        ([small_run / "seed-0", "--term", 3], "'--terms'"),
        ([small_run / "seed-0", "--job", 3, "--out", "x"], "Drop --out"),
    ]:
        status, _, error = cli("explain", *arguments)
        assert (status, mend in error) == (2, True), error


@pytest.mark.slow
def test_where_no_one_heuristic_fits_the_decisions_the_drivers_are_still_given(tmp_path):
    found = schedlab.explain("perfect", world=toy.TOY, out=tmp_path / "told", threads=1)
    strongest = found.drivers.query("of == 'candidate' and changes > 0")
    assert strongest[["decision", "feature", "prefers"]].values.tolist() == [
        ["high", "value", "high"],
        ["low", "value", "low"],
    ]
    assert found.formula is None
    assert "there is no formula" in found.text
