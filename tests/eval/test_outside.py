"""Policies from outside schedlab in `compare` and `replay`."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

import schedlab
from schedlab import SchedlabError
from schedlab.agents.lookup import find, find_one
from schedlab.agents.policy import NO_OWN_CODE, OwnCode
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.rollout import play

WAIT, ESTIMATE = 1, 2
TRUSTING = OwnCode(allow_pickle=True)


def trained(trace, seed, scaled=False, **options):
    envs = schedlab.Sb3VecEnv("batch", num_envs=4, trace=trace, slots=8, **options)
    envs = VecNormalize(envs, norm_obs_keys=["candidates", "context"]) if scaled else envs
    return MaskablePPO(schedlab.CandidatePolicy, envs, n_steps=16, n_epochs=1, seed=seed, device="cpu").learn(
        64
    )


@pytest.fixture(scope="module")
def models(small_trace):
    return [trained(small_trace, seed) for seed in range(2)]


@pytest.fixture(scope="module")
def world(small_trace):
    return make_world("batch", {"trace": small_trace})


def shortest(seen):
    is_job = seen["mask"].astype(bool) & (seen["candidates"][:, 0] == 0)
    return np.where(is_job, seen["candidates"][:, ESTIMATE], np.inf).argmin()


class Shortest(torch.nn.Module):
    def forward(self, seen):
        return -seen["candidates"][..., ESTIMATE] - 100 * seen["candidates"][..., 0]


class ShortestNetwork(torch.nn.Module):
    def forward(self, candidates, context, owner):
        return -candidates[:, ESTIMATE] - 100 * candidates[:, 0]


def starts(world, policy):
    played = play(world, find_one(world, policy), world.splits.replays("validation").episodes[:2])
    return [played.schedule(env).start.tolist() for env in range(2)]


def own_evaluation(model, trace, scale=lambda seen: seen):
    env, scores = gymnasium.make("schedlab/Batch-v1", trace=trace, slots=8, split="validation").unwrapped, []
    for replay in range(env.replays):
        (seen, _), is_over = env.reset(options={"replay": replay}), False
        while not is_over:
            action, _ = model.predict(scale(seen), action_masks=env.action_masks(), deterministic=True)
            seen, _, is_over, *_ = env.step(action)
        scores.append(env.measures()["bounded_slowdown"])
    return np.mean(scores)


@pytest.mark.parametrize(
    "policy", [shortest, Shortest(), ShortestNetwork()], ids=lambda each: type(each).__name__
)
def test_a_function_or_module_of_the_observation_plays_as_the_same_heuristic_does(world, policy):
    assert starts(world, policy) == starts(world, "sjf") != starts(world, "fcfs")


def test_a_function_sees_one_episode_after_another(world):
    queue_lengths = []

    def noting(seen):
        queue_lengths.append(int(seen["mask"].sum()))
        return 0

    episodes = world.splits.replays("validation").episodes[[0, 0]]
    play(world, find_one(world, noting), episodes)
    half = len(queue_lengths) // 2
    assert queue_lengths[:half] == queue_lengths[half:]


def test_maskable_ppo_scores_as_in_its_own_evaluation_and_its_seeds_pool(models, small_trace, tmp_path):
    options = {"trace": small_trace, "split": "validation", "out": tmp_path}
    comparison = schedlab.compare("batch", *models, "easy", **options)
    row = comparison.results.set_index("policy").loc["MaskablePPO"]
    assert (row.kind, row.seeds) == ("learned", 2)
    assert row["mean"] == pytest.approx(
        np.mean([own_evaluation(each, small_trace) for each in models]), rel=1e-9
    )
    assert "unknown" not in comparison.verdict


def test_a_zip_loads_only_on_a_flag_which_is_not_stored(models, small_trace, cli, tmp_path):
    for seed, model in enumerate(models):
        model.save(tmp_path / f"ppo-{seed}.zip")
    command = "compare", "batch", "ppo-0.zip", "ppo-1.zip", "easy", "--trace", small_trace
    status, _, error = cli(*command)
    assert (status, "add --allow-pickle" in error) == (2, True)
    status, output, _ = cli(*command, "--allow-pickle", "--out", "out")
    assert (status, "ppo (2 seeds)" in output) == (0, True)
    config = tmp_path / "out" / "config.toml"
    config.write_text("allow_pickle = true\n" + config.read_text())
    assert "add --allow-pickle" in cli(*command, "--config", config)[2]


def test_a_zip_plays_as_its_model_did(world, models, small_trace, tmp_path):
    dqn = DQN(
        "MultiInputPolicy", gymnasium.make("schedlab/Batch-v1", trace=small_trace, slots=4), buffer_size=8
    )
    for name, model in {"ppo": models[0], "dqn": dqn}.items():
        model.save(tmp_path / name)
        (found,) = find(world, tmp_path / f"{name}.zip", TRUSTING)
        assert starts(world, found.policy) == starts(world, model)


def test_vec_normalize_is_applied_and_a_zip_without_it_is_refused(world, small_trace, tmp_path):
    model = trained(small_trace, 0, scaled=True)
    options = {"trace": small_trace, "split": "validation", "out": tmp_path / "out"}
    results = schedlab.compare("batch", model, "easy", **options).results.set_index("policy")
    assert results["mean"]["MaskablePPO"] == pytest.approx(
        own_evaluation(model, small_trace, model.env.normalize_obs)
    )
    model.save(tmp_path / "scaled.zip")
    with pytest.raises(SchedlabError, match="trained under VecNormalize"):
        find(world, tmp_path / "scaled.zip", TRUSTING)


def test_a_model_that_was_trained_on_the_test_split_gets_no_verdict(small_trace, tmp_path):
    cheat = trained(small_trace, 0, split="all")
    verdict = schedlab.compare("batch", cheat, shortest, "easy", trace=small_trace, out=tmp_path).verdict
    assert "No verdict on MaskablePPO: it was trained or chosen on 270 of these 270 jobs" in verdict
    assert "Whether it was trained on these jobs is unknown" in verdict


def test_lists_pool_and_mappings_name(world, models, small_trace):
    other = trained(small_trace, 2, window=64)
    other.gamma = 0.5
    wanted = [{"ours": [shortest, Shortest()], "rule": "sjf"}, *models, other]
    rows = [(each.name, each.kind, len(each.members)) for each in gather(world, wanted, NO_OWN_CODE)]
    assert rows == [
        ("ours", "learned", 2),
        ("rule", "baseline", 1),
        ("MaskablePPO", "learned", 2),
        ("MaskablePPO (2)", "learned", 1),
    ]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda seen: 64, "a whole number from 0 to 63 for an observation, not 64"),
        (lambda seen: seen["context"], "a whole number from 0 to 63"),
        (lambda job: job.wait, "AttributeError.*A heuristic takes a candidate and its context"),
        (torch.nn.Linear(2, 2), "Linear failed.*A module takes a dict of tensors"),
        (["fcfs", "sjf"], "the seeds of one learned policy"),
        ([], "can't be empty"),
        (3, "must be a function"),
    ],
)
def test_a_mistake_is_named(world, policy, message):
    with pytest.raises(SchedlabError, match=message):
        starts(world, policy)


def test_a_model_of_another_world_or_a_broken_zip_is_refused(world, models, tmp_path):
    with pytest.raises(SchedlabError, match="trained in the batch world, not in federation"):
        find(make_world("federation", {}), models[0])
    (tmp_path / "broken.zip").write_text("no zip")
    with pytest.raises(SchedlabError, match="is no model of Stable-Baselines3"):
        find(world, tmp_path / "broken.zip", TRUSTING)


def test_replay_takes_a_function(small_trace, tmp_path):
    ours, theirs = (
        schedlab.replay("batch", policy, trace=small_trace, out=tmp_path / f"{number}.csv").jobs
        for number, policy in enumerate([lambda seen: 0, "easy"])
    )
    assert ours.equals(theirs)


def test_only_the_seeds_of_one_experiment_pool(world, models, small_trace):
    def untrained(seed, env=(), **settings):
        envs = schedlab.Sb3VecEnv("batch", num_envs=2, trace=small_trace, **dict(env))
        return MaskablePPO(schedlab.CandidatePolicy, envs, n_steps=32, seed=seed, device="cpu", **settings)

    def sizes(*wanted):
        return [len(each.members) for each in gather(world, [*wanted, "easy"], NO_OWN_CODE)][:-1]

    first = untrained(0)
    assert sizes(first, untrained(1)) == [2]
    assert sizes(first, untrained(1, clip_range=0.4), untrained(2, {"load_spread": 0.5})) == [1, 1, 1]
    assert sizes(untrained(None), untrained(None)) == [1, 1]
    assert sizes(models, [first, untrained(1)]) == [2, 2]


def test_a_zip_is_refused_if_any_key_was_normalised(world, small_trace, tmp_path):
    envs = VecNormalize(schedlab.Sb3VecEnv("batch", 4, trace=small_trace), norm_obs_keys=["candidates"])
    MaskablePPO(schedlab.CandidatePolicy, envs, n_steps=16, n_epochs=1).learn(64).save(tmp_path / "half.zip")
    with pytest.raises(SchedlabError, match="trained under VecNormalize"):
        find(world, tmp_path / "half.zip", TRUSTING)


def test_a_module_is_evaluated_also_under_a_predictor(world):
    module = Shortest()
    with find_one(world, (module, "last2")).at_work():
        assert not module.training
    assert module.training
