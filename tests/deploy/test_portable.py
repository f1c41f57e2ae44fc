import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from schedlab import SchedlabError, load_policy
from schedlab.agents import checkpoint
from schedlab.agents.lookup import find_one
from schedlab.envs.observing.decision import Decision
from schedlab.eval.rollout import play
from tests.deploy.hosted import RUNS, best_of, every_run, played, world_of


def assert_it_plays_as_a_replay(file, name):
    hosted, world = played(file, name), world_of(name)
    for episode, schedule in zip(hosted.episodes, hosted.schedules, strict=True):
        replayed = play(world, find_one(world, file), episode[None], threads=1)
        pd.testing.assert_frame_equal(schedule, replayed.timeline(0), check_exact=True)


@pytest.mark.slow
@every_run
def test_it_chooses_as_a_replay_does(run):
    assert_it_plays_as_a_replay(best_of(run), RUNS[run])


@pytest.mark.slow
def test_it_does_so_where_rounding_decides(tmp_path):
    loaded = checkpoint.load(best_of("es"))
    loaded.weights["networks.job.candidate"] *= 1e-6
    checkpoint.save(file := tmp_path / "faint.safetensors", loaded.metadata, loaded.weights)
    assert np.median([np.ptp(scores) for scores in played(file, "batch").torch_scores]) < 1e-4
    assert_it_plays_as_a_replay(file, "batch")


@pytest.fixture(scope="module")
def policy():
    return load_policy(best_of("es").parent)


@pytest.fixture
def job(policy):
    return dict.fromkeys(list(policy.features["job"]["candidate"])[1:], 1.0)


@pytest.fixture
def context(policy):
    return dict.fromkeys(policy.features["job"]["context"], 1.0)


def test_plain_arguments_do_as_a_decision_and_the_first_of_equals_wins(policy, job, context):
    candidates = [job | {"colour": "red"}, job, {"stop": 1}, job | {"stop": True}]
    scores = policy.scores(candidates, context)
    assert scores.tolist() == policy.scores(Decision(candidates, context, "job")).tolist()
    assert scores[0] == scores[1] != scores[2] == scores[3]
    assert policy.choose([job] * 70, context) == 0


def test_it_pickles_for_worker_processes(policy, job, context):
    copy, candidates = pickle.loads(pickle.dumps(policy)), [job, job | {"wait": 900}]
    assert copy.scores(candidates, context).tolist() == policy.scores(candidates, context).tolist()


def test_an_observer_takes_its_cluster_by_place_too(policy):
    assert type(policy.observer(128)) is type(policy.observer(processors=128))


def test_it_declares_its_features_and_names_a_seed(tmp_path):
    for seed in ("seed-0", "seed-1"):
        shutil.copytree(best_of("es").parent, tmp_path / seed)
    policy = load_policy(tmp_path / "seed-1", world="Batch")
    assert policy.world == "batch"
    wait = load_policy("pretrained:batch").features["job"]["candidate"]["wait"]
    assert wait == ("s", 10, "time since it was submitted")
    with pytest.raises(SchedlabError, match=r"several seeds\. Name one, such as .*seed-0"):
        load_policy(tmp_path)


def test_loading_leaves_the_hosts_random_numbers_alone():
    before = torch.get_rng_state()
    load_policy(best_of("es"))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_missing_feature_is_named(policy, job, context):
    without = {name: value for name, value in job.items() if name not in ("wait", "width")}
    with pytest.raises(SchedlabError, match=r"candidate 1 lacks the features 'wait' \(s\), 'width' \(proc"):
        policy.choose([job, without], context)
    del context["free"]
    with pytest.raises(SchedlabError, match="the context lacks the feature 'free'"):
        policy.choose([job], context)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300, 10**400, None, "long", [1, 2], 1j], ids=type)
def test_a_value_that_is_no_finite_number_is_named(policy, job, context, value):
    with pytest.raises(SchedlabError, match=r"candidate 2 has estimate=.*must be a finite number"):
        policy.choose([job, {"stop": 1}, job | {"estimate": value}], context)
    with pytest.raises(SchedlabError, match="the context has backlog="):
        policy.choose([job], context | {"backlog": value})


def test_other_mistakes_are_named(policy, job, context):
    for arguments, kind, message in [
        (([], context), None, "at least one candidate"),
        ((job, context), None, "expected a list"),
        (([[1.0, 2.0]], context), None, "candidate 0 must be a dict"),
        (([job | {"stop": np.nan}], context), None, "stop=nan, which must be 0 or 1"),
        (([job], context), "jobs", "Did you mean 'job'"),
        ((Decision([job], context), context), None, "Give it alone"),
    ]:
        with pytest.raises(SchedlabError, match=message):
            policy.choose(*arguments, kind=kind)
    with pytest.raises(SchedlabError, match="needs the decision's kind: stage or limit"):
        load_policy(best_of("dag-es")).choose([job], context)


@pytest.fixture(scope="module")
def decima():
    decisions = played(best_of("dag-decima"), "dag").decisions
    return load_policy(best_of("dag-decima")), max(decisions, key=lambda each: len(each.graph["edges"]))


@pytest.mark.slow
def test_nodes_may_come_in_any_order(decima):
    policy, decision = decima
    graph = decision.graph
    order = np.random.default_rng(0).permutation(len(graph["nodes"]))
    places = np.append(order.argsort(), -1)
    shuffled = {
        "nodes": [graph["nodes"][each] for each in order],
        "edges": places[np.array(graph["edges"])],
        "node_part": 1000 - 7 * np.array(graph["node_part"])[order],
        "candidate_node": places[graph["candidate_node"]],
    }
    scores = policy.scores(decision)
    np.testing.assert_allclose(policy.scores(decision._replace(graph=shuffled)), scores, atol=1e-4)
    assert abs(policy.scores(decision._replace(graph=graph | {"edges": []})) - scores).max() > 1e-3


@pytest.mark.slow
def test_a_faulty_graph_is_named(decima):
    policy, decision = decima
    last = len(decision.graph["nodes"]) - 1
    for change, message in [
        ({"edges": [(0, last + 1)]}, f"edges must hold pairs of nodes, from 0 to {last}"),
        ({"edges": [(0, 1), (2,)]}, "edges must hold pairs"),
        ({"edges": [(0.5, 1)]}, "edges must hold pairs"),
        ({"edges": [(0, last)]}, "joins two parts"),
        ({"node_part": [0]}, "node_part must hold an integer for each"),
        ({"candidate_node": [-2] * len(decision.candidates)}, "candidate_node must hold"),
        ({"nodes": [{}]}, "node 0 lacks the features 'tasks'"),
        ({"nodes": []}, "at least one node"),
    ]:
        with pytest.raises(SchedlabError, match=message):
            policy.choose(decision._replace(graph=decision.graph | change))
    with pytest.raises(SchedlabError, match="reads a graph"):
        policy.choose(decision._replace(graph=None))


def test_rlsk_scores_all_clusters_or_those_that_fit():
    policy = load_policy(best_of("federation-rlsk"))
    state = dict.fromkeys(policy.features["state"]["context"], 1.0) | {"fits_2": 0}
    every = policy.scores([{}] * 4, state)
    assert (every.argmin(), policy.scores([{}] * 3, state).tolist()) == (1, every[[0, 2, 3]].tolist())
    with pytest.raises(SchedlabError, match="fits 3 of 4 clusters"):
        policy.choose([{}] * 2, state)
