"""An episode that is cut off shows what a twin shows which plays on, and `reset` ignores no option."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from schedlab import Sb3VecEnv, SchedlabError
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.vector_env import SchedulingVectorEnv

FIRST = np.zeros(3, int)
SECOND_ENV = np.array([False, True, False])


def of(env, observation):
    return {name: array[env] for name, array in observation.items()}


def twins(world):
    pair = [SchedulingVectorEnv(world, 3) for _ in range(2)]
    for envs in pair:
        envs.reset(seed=0)
    return pair


@pytest.fixture(params=["small_world", "toy_world"])
def world(request):
    """The engine cuts off a built-in world, and a user's world cuts itself off."""
    return request.getfixturevalue(request.param)


def test_a_truncated_env_shows_its_unanswered_decision(world):
    cut, whole = SchedulingEnv(world), SchedulingEnv(world)
    cut.simulator.turns["step_limit"] = 5
    cut.reset(seed=0), whole.reset(seed=0)
    for _ in range(5):
        (last, _, terminated, truncated, _), (expected, *_) = cut.step(0), whole.step(0)
    assert (terminated, truncated) == (False, True)
    assert last["mask"].sum() > 1
    np.testing.assert_equal(last, expected)
    with pytest.raises(ResetNeeded):
        cut.step(0)


def test_a_vector_env_gives_the_unanswered_decision_and_begins_anew(small_world):
    cut, whole = twins(small_world)
    cut.simulator.turns["step_limit"][1] = 5
    for _ in range(5):
        (seen, _, _, truncated, info), (expected, *_) = cut.step(FIRST), whole.step(FIRST)
    assert truncated.tolist() == info["_final_obs"].tolist() == SECOND_ENV.tolist()
    np.testing.assert_equal(info["final_obs"][1], of(1, expected))
    np.testing.assert_equal(of(~SECOND_ENV, seen), of(~SECOND_ENV, expected))

    fresh = SchedulingEnv(small_world)
    fresh.groups[0].endless.draw = lambda rng, count: cut.simulator.episodes[1:2]
    np.testing.assert_equal(of(1, seen), fresh.reset()[0])
    np.testing.assert_equal(of(1, cut.step(FIRST)[0]), fresh.step(0)[0])


def test_sb3_bootstraps_from_the_unanswered_decision(small_world):
    cut, whole = Sb3VecEnv(small_world, 3), Sb3VecEnv(small_world, 3)
    cut.vector.simulator.turns["step_limit"][1] = 5
    for envs in (cut, whole):
        envs.seed(0)
        envs.reset()
    for _ in range(5):
        (*_, infos), (expected, *_) = cut.step(FIRST), whole.step(FIRST)
    assert infos[1]["TimeLimit.truncated"]
    np.testing.assert_equal(infos[1]["terminal_observation"], of(1, expected))


def test_a_reset_mask_leaves_the_others_playing(small_world):
    reset, untouched = twins(small_world)
    for _ in range(5):
        reset.step(FIRST), untouched.step(FIRST)
    reset.reset(options={"reset_mask": SECOND_ENV})
    assert reset.simulator.turns["steps"].tolist() == [5, 0, 5]
    seen, expected = reset.step(FIRST)[0], untouched.step(FIRST)[0]
    np.testing.assert_equal(of(~SECOND_ENV, seen), of(~SECOND_ENV, expected))


def test_a_seed_repeats_the_episode_of_a_masked_reset(small_world):
    early, late = twins(small_world)
    late.reset(seed=9)
    first, second = (envs.reset(seed=1, options={"reset_mask": SECOND_ENV})[0] for envs in (early, late))
    np.testing.assert_equal(of(1, first), of(1, second))
    assert (early.simulator.episodes == late.simulator.episodes).tolist() == SECOND_ENV.tolist()


def test_wrappers_see_the_reset_mask_too(small_world):
    envs = RecordEpisodeStatistics(SchedulingVectorEnv(small_world, 3))
    envs.reset(seed=0)
    envs.step(FIRST)
    envs.reset(options={"reset_mask": SECOND_ENV})
    assert envs.episode_lengths.tolist() == envs.unwrapped.simulator.turns["steps"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("mask", [[0, 1, 0], [True, False], [False] * 3, None])
def test_a_wrong_reset_mask_is_refused(small_world, mask):
    with pytest.raises(SchedlabError, match="reset_mask must hold 3 booleans"):
        SchedulingVectorEnv(small_world, 3).reset(options={"reset_mask": mask})


def test_some_cant_be_reset_before_all_were(small_world):
    with pytest.raises(ResetNeeded):
        SchedulingVectorEnv(small_world, 3).reset(options={"reset_mask": SECOND_ENV})


def test_no_face_ignores_an_option_of_reset(small_world):
    options, sb3 = {"split": "test"}, Sb3VecEnv(small_world, 2)
    for attempt in (
        lambda: SchedulingEnv(small_world).reset(options=options),
        lambda: SchedulingVectorEnv(small_world, 2).reset(options=options),
        lambda: sb3.set_options(options),
        lambda: sb3.set_options([{}, options]),
    ):
        with pytest.raises(SchedlabError, match="no option 'split'"):
            attempt()
