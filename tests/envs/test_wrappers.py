"""Gymnasium's stock wrappers that suit a `Dict` space and a `Discrete` action, and SB3's."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from gymnasium.wrappers import vector
from sb3_contrib import MaskablePPO
from stable_baselines3.common import vec_env

import schedlab

ID, STEPS = "schedlab/Batch-v1", 45
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(overflow encountered in cast|precision lowered|Overwriting)"
)


def chain(*each):
    def wrap(env):
        for wrapper in each:
            env = wrapper(env)
        return env

    return wrap


def flat(module, wrapper):
    return chain(module.FlattenObservation, wrapper)


def either(module):
    """Those that come both for one environment and for a batch."""
    return {
        "ClipReward": partial(module.ClipReward, min_reward=-1, max_reward=1),
        "DtypeObservation": flat(module, partial(module.DtypeObservation, dtype=np.float64)),
        "FilterObservation": partial(module.FilterObservation, filter_keys=["context"]),
        "FlattenObservation": module.FlattenObservation,
        "NormalizeObservation": flat(module, module.NormalizeObservation),
        "NormalizeReward": module.NormalizeReward,
        "RecordEpisodeStatistics": module.RecordEpisodeStatistics,
        "RescaleObservation": flat(module, partial(module.RescaleObservation, min_obs=-1.0, max_obs=1.0)),
        "ReshapeObservation": flat(module, lambda env: module.ReshapeObservation(env, (1, size_of(env)))),
        "TransformAction": partial(module.TransformAction, func=lambda action: 0 * action, action_space=None),
        "TransformObservation": partial(module.TransformObservation, func=dict, observation_space=None),
        "TransformReward": partial(module.TransformReward, func=np.tanh),
    }


def size_of(env):
    return env.observation_space.shape[-1]


PIXELS = wrappers.AddRenderObservation
SINGLE = either(wrappers) | {
    "AddRenderObservation": partial(PIXELS, render_only=False),
    "AddWhiteNoise": partial(wrappers.AddWhiteNoise, probability_of_noise_per_pixel=0.1),
    "Autoreset": wrappers.Autoreset,
    "DelayObservation": partial(wrappers.DelayObservation, delay=2),
    "FrameStackObservation": partial(wrappers.FrameStackObservation, stack_size=3),
    "GrayscaleObservation": chain(PIXELS, wrappers.GrayscaleObservation),
    "MaxAndSkipObservation": flat(wrappers, wrappers.MaxAndSkipObservation),
    "ObstructView": partial(wrappers.ObstructView, obstructed_pixels_ratio=0.1, obstruction_width=50),
    "OrderEnforcing": wrappers.OrderEnforcing,
    "PassiveEnvChecker": wrappers.PassiveEnvChecker,
    "RenderCollection": wrappers.RenderCollection,
    "RepeatAction": lambda env: wrappers.RepeatAction(env, 3),
    "ResizeObservation": chain(PIXELS, partial(wrappers.ResizeObservation, shape=(84, 84))),
    "StickyAction": partial(wrappers.StickyAction, repeat_action_probability=0.5),
    "TimeAwareObservation": chain(
        partial(wrappers.TimeLimit, max_episode_steps=9), wrappers.TimeAwareObservation
    ),
    "TimeLimit": partial(wrappers.TimeLimit, max_episode_steps=9),
}
BATCH = either(vector) | {
    "DictInfoToList": vector.DictInfoToList,
    "VectorizeTransformAction": partial(
        vector.VectorizeTransformAction, wrapper=wrappers.TransformAction, func=abs, action_space=None
    ),
    "VectorizeTransformObservation": partial(
        vector.VectorizeTransformObservation, wrapper=wrappers.FlattenObservation
    ),
    "VectorizeTransformReward": partial(
        vector.VectorizeTransformReward, wrapper=wrappers.TransformReward, func=abs
    ),
}


@pytest.fixture(scope="module")
def options(small_trace):
    return {"trace": small_trace, "window": 8, "slots": 8, "render_mode": "rgb_array"}


def require(name):
    if not hasattr(wrappers, name) and not hasattr(vector, name):
        pytest.skip(f"this Gymnasium has no {name}")
    if name == "ResizeObservation":
        pytest.importorskip("cv2")


@pytest.mark.parametrize("name", SINGLE)
def test_a_wrapper_of_one_environment(options, name):
    require(name)
    env, ends = SINGLE[name](gymnasium.make(ID, **options)), 0
    env.reset(seed=0)
    for _ in range(STEPS):
        observation, _, terminated, truncated, _ = env.step(0)
        assert observation in env.observation_space
        if terminated or truncated:
            ends += 1
            assert np.shape(env.render())[-1] == 3
            env.reset()
    assert ends > 1


@pytest.mark.parametrize("name", BATCH)
def test_a_wrapper_of_a_batch_gives_what_it_gives_over_gymnasiums_own(options, name):
    ours = gymnasium.make_vec(ID, 2, autoreset_mode="NextStep", **options)
    pair, ends = [BATCH[name](each) for each in (ours, gymnasium.make_vec(ID, 2, "sync", **options))], 0
    np.testing.assert_equal(*(envs.reset(seed=[3, 4])[0] for envs in pair))
    for _ in range(STEPS):
        step, expected = (envs.step(np.zeros(2, int))[:4] for envs in pair)
        np.testing.assert_equal(step, expected)
        ends += step[2].sum()
    assert ends > 2


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_window_shows_the_frames(options, monkeypatch, is_batch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pytest.importorskip("pygame")
    made = gymnasium.make_vec(ID, 2, **options) if is_batch else gymnasium.make(ID, **options)
    env = (vector if is_batch else wrappers).HumanRendering(made)
    env.reset(seed=0)
    env.step(made.action_space.sample())
    assert env.window.get_at((0, 0))[:3] == (255, 255, 255)
    env.close()


@pytest.mark.parametrize("is_batch", [False, True])
def test_numpy_to_torch(options, is_batch):
    pytest.importorskip("array_api_compat")
    made = gymnasium.make_vec(ID, 2, **options) if is_batch else gymnasium.make(ID, **options)
    env = (vector if is_batch else wrappers).NumpyToTorch(made)
    env.reset(seed=0)
    assert env.step(torch.zeros(made.action_space.shape, dtype=int))[0]["mask"].any()


@pytest.mark.parametrize("kind", ["single", "batch", "sb3"])
def test_a_video_has_a_frame_a_step(options, tmp_path, kind):
    moviepy = pytest.importorskip("moviepy")
    keywords = {"video_folder": str(tmp_path), "video_length": 5}
    if kind == "sb3":
        env = vec_env.VecVideoRecorder(
            schedlab.Sb3VecEnv("batch", 2, **options), record_video_trigger=lambda step: step == 0, **keywords
        )
    elif kind == "batch":
        envs = gymnasium.make_vec(ID, 2, autoreset_mode="NextStep", **options)
        env = vector.RecordVideo(envs, **keywords)
    else:
        env = wrappers.RecordVideo(gymnasium.make(ID, **options), **keywords)
    env.reset()
    for _ in range(6):
        env.step(0 if kind == "single" else np.zeros(2, int))
    env.close()
    with moviepy.VideoFileClip(min(tmp_path.glob("*.mp4"))) as clip:
        assert clip.n_frames in (5, 6)


def test_vec_normalize_takes_its_defaults_and_keeps_the_masks_sign(options):
    envs = vec_env.VecNormalize(vec_env.VecMonitor(schedlab.Sb3VecEnv("batch", 2, **options)))
    model = MaskablePPO(schedlab.CandidatePolicy, envs, n_steps=32, n_epochs=1, seed=0, device="cpu").learn(
        64
    )
    buffer = model.rollout_buffer
    np.testing.assert_array_equal(buffer.observations["mask"] > 0, buffer.action_masks > 0)
    assert envs.obs_rms["context"].count > 64
