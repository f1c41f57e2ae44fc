"""Every id under the checkers, and every rule set's snapshots and frames in the middle of an episode."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common import env_checker

from schedlab import SchedlabError
from schedlab.agents.heuristic import Explorer
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.registry import OWN_ENV_ID, RULE_SETS
from schedlab.envs.rendering.scenes import scene_of
from schedlab.envs.vector_env import SchedulingVectorEnv
from tests.toy import TOY

IDS = [name for name in gymnasium.registry if name.startswith("schedlab/")]
QUICK = ("schedlab/Batch-v0", "schedlab/Batch-v1", OWN_ENV_ID)


def marked(ids):
    return [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in ids]


def make(env_id, **options):
    return gymnasium.make(env_id, threads=1, **options, **({"world": TOY} if env_id == OWN_ENV_ID else {}))


def walk(env, steps):
    act = Explorer().actor(env.simulator)
    for _ in range(steps):
        env.simulator.step(act())


def finished(env):
    Explorer().play(env.simulator)
    return env.simulator.timeline(0)


@pytest.mark.filterwarnings("error", "ignore:.*(unconventional shape|is out of date)")
@pytest.mark.parametrize("env_id", marked(IDS))
def test_the_checkers_pass_with_rendering(env_id):
    env = make(env_id, render_mode="rgb_array")
    check_env(env.unwrapped)
    assert env_checker.check_env(env, skip_render_check=False) is None


@pytest.mark.parametrize("env_id", marked([*(each.env_id for each in RULE_SETS.values()), OWN_ENV_ID]))
def test_a_snapshot_and_a_frame_hold_the_episode_so_far(env_id):
    env = make(env_id, render_mode="rgb_array").unwrapped
    options = {"length": min(env.simulator.length, 150)}
    env.reset(seed=0, options=options)
    whole, steps, jobs = finished(env), env.simulator.turns["steps"][0], env.schedule()
    assert env.render().shape == (608, 800, 3)
    env.reset(seed=1)
    finished(env)  # It leaves other times in the arrays.
    env.reset(seed=0, options=options)
    walk(env, steps // 2)
    saved, seen, frame = env.snapshot(), env.observe(), env.render()

    world, now = env.simulator.world, env.simulator.turns["elapsed"][0]
    scene = scene_of(world, world.rules.view(env.simulator.batch, 0))
    starts = (jobs.start - jobs.submit[0]).to_numpy(float, na_value=np.nan)
    (begun,) = np.nonzero(starts < now - 1e-3)
    # With mechanisms, a pod is shown from when it is bound, and its schedule has when it ran.
    if "Composed" not in env_id:
        np.testing.assert_allclose(scene.start[begun], starts[begun], atol=1e-3)
        assert not (scene.start < now - 1e-3)[~(starts < now)[: len(scene.start)]].any()
    assert len(begun) > 0

    env.reset(seed=2)
    finished(env)
    env.restore(saved)
    np.testing.assert_equal((env.observe(), env.render()), (seen, frame))
    assert finished(env).equals(whole)
    assert (env.render() != frame).any()


def test_text_shows_the_cluster_and_the_candidates_by_their_actions(small_world):
    env = SchedulingEnv(small_world, "ansi", slots=4)
    with pytest.raises(ResetNeeded):
        env.render()
    seen, _ = env.reset(seed=0)
    for _ in range(9):
        seen, *_, info = env.step(seen["mask"].sum() - 1)
    lines, hidden = env.render().splitlines(), info["hidden_candidates"]
    assert "in use of 32 processors" in lines[3]
    assert lines[-6].endswith(f"with {hidden + 4} candidates, {hidden} of them hidden")
    assert [line.split()[0] for line in lines[-5:]] == ["action", "0", "1", "2", "3"]
    assert lines[-1].split() == ["3", "Stop"]
    with pytest.raises(SchedlabError, match="Did you mean 'rgb_array'"):
        SchedulingEnv(small_world, "rgb-array")


def test_a_snapshot_fits_another_environment_only_if_that_is_alike(small_trace):
    first, alike, other = (SchedulingEnv("batch", trace=small_trace, window=jobs) for jobs in (40, 40, 50))
    with pytest.raises(ResetNeeded):
        first.snapshot()
    first.reset(seed=0, options={"length": 90})
    walk(first, 20)
    alike.restore(first.snapshot())
    with pytest.raises(SchedlabError, match="other options"):
        other.restore(first.snapshot())
    with pytest.raises(SchedlabError, match="can't draw futures"):
        first.restore(first.snapshot(), future=0)
    assert finished(alike).equals(finished(first))


def test_a_copy_plays_on_by_itself(small_trace):
    env = gymnasium.make("schedlab/Batch-v1", trace=small_trace, window=20)
    env.reset(seed=0)
    env.unwrapped.snapshot()
    twin = copy.deepcopy(env)
    np.testing.assert_equal([twin.step(0) for _ in range(5)], [env.step(0) for _ in range(5)])
    np.testing.assert_equal(twin.reset(), env.reset())


def test_a_copy_of_a_batch_shares_the_trace_and_draws_the_same_episodes(small_world):
    envs = SchedulingVectorEnv(small_world, 2)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    assert twin.simulator.batch.table is envs.simulator.batch.table
    np.testing.assert_equal(*([each.step([0, 0])[:4] for _ in range(400)] for each in (twin, envs)))
