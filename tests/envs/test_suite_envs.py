"""Gymnasium's and SB3's environments on several traces."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import schedlab
from schedlab.errors import SchedlabError

ID = "schedlab/Batch-v1"
WINDOWS = {"short": 20, "long": 30, "unseen": 40}


@pytest.fixture
def suite(small_trace):
    tables = {name: {"trace": small_trace, "window": jobs} for name, jobs in WINDOWS.items()}
    return tables | {"unseen": tables["unseen"] | {"held_out": True}}


def episodes(env, seed, count=12):
    """Each one's trace, jobs and score."""
    played = []
    for episode in range(count):
        (_, first), is_over = env.reset(seed=None if episode else seed), False
        while not is_over:
            *_, is_over, _, info = env.step(0)
            assert info["trace"] == first["trace"]
        played.append((info["trace"], len(env.unwrapped.schedule()), info["score"]))
    return played


@pytest.mark.parametrize(("split", "names"), [("train", ["short", "long"]), ("test", list(WINDOWS))])
def test_each_episode_is_of_the_trace_that_info_names(suite, split, names):
    env = gymnasium.make(ID, suite=suite, split=split)
    played = episodes(env, seed=1)
    assert {(name, jobs) for name, jobs, _ in played} == {(name, WINDOWS[name]) for name in names}
    assert episodes(env, seed=1) == played != episodes(env, seed=2)
    check_env(env.unwrapped, skip_render_check=True)


def test_reset_picks_a_trace_and_a_snapshot_returns_to_it(suite):
    env = gymnasium.make(ID, suite=suite).unwrapped
    seen, _ = env.reset(seed=0, options={"trace": "long"})
    saved = env.snapshot()
    assert env.reset(options={"trace": "short"})[1]["trace"] == "short"
    env.restore(saved)
    np.testing.assert_equal(env.observe(), seen)
    assert env.step(0)[-1]["trace"] == "long"
    with pytest.raises(SchedlabError, match="unknown trace 'unseen'"):
        env.reset(options={"trace": "unseen"})


def test_a_list_of_one_plays_as_that_trace_does(small_trace):
    (seen, named), (plain, unnamed) = (
        gymnasium.make(ID, trace=trace, window=20).reset(seed=3) for trace in ([small_trace], small_trace)
    )
    assert (named["trace"], "trace" in unnamed) == ("small", False)
    np.testing.assert_equal(seen, plain)


def test_each_environment_of_a_batch_plays_its_own_trace(suite, small_trace):
    envs = gymnasium.make_vec(ID, 3, suite=suite)
    first = gymnasium.make_vec(ID, 2, trace=small_trace, window=WINDOWS["short"])
    (seen, info), (alone, _) = envs.reset(seed=0), first.reset(seed=0)
    assert info["trace"].tolist() == ["short", "short", "long"]
    np.testing.assert_equal({name: each[:2] for name, each in seen.items()}, alone)
    returns, finished = np.zeros(3), np.zeros(3, int)
    while finished.min() < 2:
        assert seen in envs.observation_space
        np.testing.assert_equal(envs.action_masks(), seen["mask"] > 0)
        seen, rewards, ended, _, info = envs.step(np.zeros(3, int))
        returns += rewards
        if ended.any():
            assert returns[ended] == pytest.approx(info["final_info"]["score"][ended])
            assert info["final_info"]["trace"][ended].tolist() == info["trace"][ended].tolist()
            assert [each is not None for each in info["final_obs"]] == ended.tolist()
            returns[ended], finished = 0, finished + ended


def test_resetting_one_traces_environment_leaves_the_others(suite):
    envs = gymnasium.make_vec(ID, 3, suite=suite)
    envs.reset(seed=0)
    before, *_ = envs.step(np.zeros(3, int))
    after, _ = envs.reset(options={"reset_mask": np.array([False, False, True])})
    assert (before["candidates"] == after["candidates"]).all((1, 2)).tolist() == [True, True, False]


def test_too_few_environments_are_refused(suite):
    with pytest.raises(SchedlabError, match="raise num_envs to at least 3"):
        gymnasium.make_vec(ID, 2, suite=suite, split="test")


def test_sb3s_infos_name_the_trace(suite):
    envs = schedlab.Sb3VecEnv("batch", 2, suite=suite)
    envs.reset()
    assert [info["trace"] for info in envs.reset_infos] == ["short", "long"]
    for _ in range(60):
        assert [info["trace"] for info in envs.step(np.zeros(2, int))[3]] == ["short", "long"]


def test_a_rule_sets_id_holds_for_every_trace():
    with pytest.raises(SchedlabError, match="trace 'b': unknown scenario of schedlab/FillPods-v0"):
        gymnasium.make("schedlab/FillPods-v0", suite={"a": {}, "b": {"scenario": "fog"}})
