"""Picking episodes, seeding each environment, and the autoreset modes, held to Gymnasium's own batch."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from schedlab import Sb3VecEnv, SchedlabError
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.vector_env import SchedulingVectorEnv

SEEDS = [5, 1, 8]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_list_of_seeds_plays_as_gymnasiums_batch_of_single_envs(small_world, mode):
    ours = SchedulingVectorEnv(small_world, 3, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: SchedulingEnv(small_world)] * 3, autoreset_mode=mode)
    ours.simulator.turns["step_limit"][1] = theirs.envs[1].simulator.turns["step_limit"][0] = 30
    np.testing.assert_equal(ours.reset(seed=SEEDS), theirs.reset(seed=SEEDS))
    ends = np.zeros((2, 3), int)
    for _ in range(400):
        (*step, info), (*expected, told) = ours.step(np.zeros(3, int)), theirs.step(np.zeros(3, int))
        np.testing.assert_equal(step, expected)
        np.testing.assert_equal(
            *({name: each[name] for name in told if "final" not in name} for each in (info, told))
        )
        ends += step[2:]
        if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            with pytest.raises(ResetNeeded):
                ours.step(np.zeros(3, int))
            np.testing.assert_equal(
                *(each.reset(options={"reset_mask": ended})[0] for each in (ours, theirs))
            )
    assert ends[0, 0] > 1 < ends[1, 1]
    assert ours.metadata["autoreset_mode"] is mode
    assert SchedulingVectorEnv.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP


def test_one_seed_after_a_list_starts_afresh(small_world):
    used, fresh = SchedulingVectorEnv(small_world, 3), SchedulingVectorEnv(small_world, 3)
    used.reset(seed=SEEDS)
    np.testing.assert_equal(used.reset(seed=2), fresh.reset(seed=2))


def test_reset_picks_the_jobs_and_the_load(small_world):
    env = SchedulingEnv(small_world)
    env.reset(options={"first": 100, "length": 150, "load": 2})
    while not env.step(0)[2]:
        pass
    logged = small_world.log.jobs.iloc[100:250]
    assert env.schedule().job_id.tolist() == logged.job_id.tolist()
    assert np.ptp(env.schedule().submit) == pytest.approx(np.ptp(logged.submit) / 2, abs=1)
    np.testing.assert_equal(env.reset(seed=1), SchedulingEnv(small_world).reset(seed=1))


def test_a_batch_picks_an_episode_for_each_environment(small_world):
    replays = small_world.splits.replays("test").episodes
    envs, sb3 = SchedulingVectorEnv(small_world, 2, split="test"), Sb3VecEnv(small_world, 2, split="test")
    envs.reset(options={"replay": [3, 1]})
    sb3.set_options([{"replay": 3}, {"replay": 1}])
    sb3.reset()
    assert (
        envs.simulator.episodes.tolist() == sb3.vector.simulator.episodes.tolist() == replays[[3, 1]].tolist()
    )
    sb3.reset()
    assert sb3.vector.simulator.turns["length"].tolist() == [80, 80]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first": 500}, "80 jobs can begin from 0 to 460"),
        ({"length": 541}, "at most 540 jobs"),
        ({"replay": 4}, "replays 0 to 3"),
        ({"replay": 0, "load": 2}, "leave out first"),
        ({"load": 0}, "load can't be 0"),
        ({"trace": "other"}, "trace"),
    ],
)
def test_an_episode_outside_the_split_is_refused(small_world, options, message):
    for env in (SchedulingEnv(small_world), SchedulingVectorEnv(small_world, 2)):
        with pytest.raises(SchedlabError, match=message):
            env.reset(options=options)


def test_a_batch_names_its_mistakes(small_world):
    envs = SchedulingVectorEnv(small_world, 2)
    for wrong in ({"seed": SEEDS}, {"options": {"first": SEEDS}}):
        with pytest.raises(SchedlabError, match="a list of 2"):
            envs.reset(**wrong)
    with pytest.raises(SchedlabError, match="NextStep"):
        SchedulingVectorEnv(small_world, 2, autoreset_mode="next_step")
