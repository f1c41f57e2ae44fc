import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env

from schedlab import Sb3VecEnv, SchedlabError
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.vector_env import SchedulingVectorEnv


def test_the_id_makes_an_env_and_a_native_vector_env(small_trace):
    env = gymnasium.make("schedlab/Batch-v1", trace=small_trace, slots=16)
    envs = gymnasium.make_vec("schedlab/Batch-v1", num_envs=3, trace=small_trace, slots=16)
    assert env.reset(seed=0)[0]["candidates"].shape == (16, 23)
    assert isinstance(envs, SchedulingVectorEnv)
    assert envs.reset(seed=0)[0] in envs.observation_space


@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_sb3_makes_envs_from_the_id(small_trace):
    envs = make_vec_env("schedlab/Batch-v1", 2, env_kwargs={"trace": small_trace, "slots": 16})
    assert envs.reset()["mask"].shape == (2, 16)


@pytest.mark.filterwarnings("ignore:Your observation .* unconventional shape")
def test_sb3_accepts_the_env(small_world):
    assert check_env(SchedulingEnv(small_world)) is None


def test_a_long_queue_shows_its_oldest_and_newest(small_world):
    narrow, wide = SchedulingEnv(small_world, slots=4), SchedulingEnv(small_world, slots=100)
    (few, _), (all_, _) = narrow.reset(seed=0), wide.reset(seed=0)
    for _ in range(9):  # Stop is last, and lets the queue grow.
        few, all_ = narrow.step(few["mask"].sum() - 1)[0], wide.step(all_["mask"].sum() - 1)[0]
    count = all_["mask"].sum()
    assert count > 4
    np.testing.assert_array_equal(few["candidates"], all_["candidates"][[0, 1, count - 2, count - 1]])
    np.testing.assert_array_equal(narrow.step(2)[0]["context"], wide.step(count - 2)[0]["context"])


def test_hidden_candidates_are_counted_and_lie_past_the_action_space(small_world):
    narrow, wide = SchedulingEnv(small_world, slots=4), SchedulingEnv(small_world, slots=100)
    envs = SchedulingVectorEnv(small_world, 1, slots=4)
    (few, info), (all_, _), _ = narrow.reset(seed=0), wide.reset(seed=0), envs.reset(seed=0)
    assert info == {"hidden_candidates": 0}
    for _ in range(9):
        *_, infos = envs.step([few["mask"].sum() - 1])
        (few, *_, info), (all_, *_) = narrow.step(few["mask"].sum() - 1), wide.step(all_["mask"].sum() - 1)
    count = all_["mask"].sum()
    assert info["hidden_candidates"] == infos["hidden_candidates"][0] == count - 4 > 1
    with pytest.raises(ValueError, match="from 0 to 3"):
        narrow.step(count)
    np.testing.assert_array_equal(narrow.step(5)[0]["context"], wide.step(3)[0]["context"])


def twice(before, after):
    return 2 * (after.score - before.score)


@pytest.mark.parametrize(("reward", "factor"), [("objective", 1), (f"{__file__}:twice", 2), (twice, 2)])
def test_a_reward_changes_the_rewards_and_not_the_score(toy_world, reward, factor):
    env = SchedulingEnv(toy_world, reward=reward)
    env.reset(seed=0)
    steps = [env.step(1) for _ in range(12)]
    assert sum(step[1] for step in steps) == pytest.approx(factor * steps[-1][-1]["score"])
    assert steps[-1][-1]["score"] == pytest.approx(env.measures()["pay"])


def test_a_shaped_reward_is_the_worlds_own_and_others_are_refused():
    simulator = SchedulingEnv("dag", reward="shaped").simulator
    assert simulator.reward is simulator.world.shaped_reward
    for reward, message in (("shape", "Did you mean 'shaped'"), (len, "must be a function")):
        with pytest.raises(SchedlabError, match=message):
            SchedulingEnv(simulator.world, reward=reward)


def test_load_spread_varies_the_pace(small_world):
    plain, varied = (SchedulingVectorEnv(small_world, 16, load_spread=spread) for spread in (0, 0.5))
    plain.reset(seed=0), varied.reset(seed=0)
    assert set(plain.simulator.turns["load"]) == {1}
    assert 0.25 < np.abs(np.log(varied.simulator.turns["load"])).max() <= 0.5


def test_a_vector_env_resets_in_the_same_step(small_world):
    envs, total = SchedulingVectorEnv(small_world, 2), np.zeros(2)
    envs.reset(seed=0)
    terminated = np.zeros(2, bool)
    while not terminated.any():
        observation, rewards, terminated, _, info = envs.step(np.zeros(2, int))
        total += rewards
    assert observation["mask"].any(axis=1).all()
    assert info["final_info"]["score"][terminated] == pytest.approx(total[terminated])
    assert info["final_obs"][terminated][0] in envs.single_observation_space


def test_sb3_gets_fresh_arrays_and_terminal_observations(small_world):
    envs = Sb3VecEnv(small_world, 2)
    envs.seed(0)
    first = envs.reset()
    kept, ended = {name: array.copy() for name, array in first.items()}, np.zeros(2, bool)
    while not ended.any():
        observation, _, ended, infos = envs.step(np.zeros(2, int))
    np.testing.assert_equal(first, kept)
    np.testing.assert_array_equal(envs.env_method("action_masks"), observation["mask"])
    info = infos[ended.argmax()]
    assert ("terminal_observation" in info, info["TimeLimit.truncated"]) == (True, False)


def test_mistakes_are_named(small_world):
    env = SchedulingEnv(small_world)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    with pytest.raises(ValueError, match="from 0 to 63"):
        env.step(64)
    with pytest.raises(SchedlabError, match="Did you mean '--trace'"):
        SchedulingEnv("batch", traces="log.swf")


def test_environments_import_no_torch():
    code = "import sys, schedlab.envs.gym_env, schedlab.envs.batch.world; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
