"""Policies in Gymnasium's environments, their rollouts, and their data sets."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import schedlab
from schedlab import SchedlabError, actor_in
from schedlab.agents.lookup import find_one
from schedlab.envs.dag.state import BUSY, EXECUTOR_BITS, NEVER
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.eval.rollout import play, replayed_score
from schedlab.eval.tuning import tuned

ID = "schedlab/Batch-v1"


@schedlab.heuristic(tune={"sign": (-1, 1)})
def by_estimate(job, cluster, knobs):
    return knobs.sign * job.estimate


def played(env, actor, **reset):
    env.reset(**reset)
    actions, ended = [], False
    while not ended:
        actions.append(actor())
        *_, ended, _, info = env.step(actions[-1])
    return info["score"], actions


@pytest.mark.parametrize("policy", [by_estimate, (by_estimate, "okcm")])
def test_a_policy_scores_as_in_a_comparison_though_its_choices_are_hidden(small_trace, small_world, policy):
    env = FlattenObservation(gymnasium.make(ID, trace=small_trace, window=80, split="validation", slots=2))
    actor, scores, highest = actor_in(env, policy), [], 0
    for replay in range(env.unwrapped.replays):
        highest = max(highest, *played(env, actor, options={"replay": replay})[1])
        scores.append(-env.unwrapped.measures()[small_world.objective.measure])
    best = tuned(small_world, find_one(small_world, policy))
    assert (best.knobs, highest > 2) == ({"sign": 1}, True)
    assert np.mean(scores) == pytest.approx(
        replayed_score(small_world, best, small_world.splits.replays("validation"))
    )


def test_one_policys_predictor_doesnt_stay_for_the_next(small_world):
    env = SchedulingEnv(small_world)
    plain, predicting = actor_in(env, by_estimate), actor_in(env, (by_estimate, "okcm"))
    first, other, again = (played(env, actor, seed=0) for actor in (plain, predicting, plain))
    assert first == again != other
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(SchedlabError, match="make the environment with predictor='okcm'"):
        predicting()


@pytest.mark.exhaustive
def test_a_checkpoint_acts_where_the_environment_has_further_features(small_trace, tmp_path):
    (tmp_path / "more.py").write_text(
        "from schedlab.worlds import Extension, feature\n"
        "@feature('s', 1)\ndef area(job, cluster):\n    'work'\n    return job.width * job.estimate\n"
        "MORE = Extension(features=[area])"
    )
    plain, extended = (
        SchedulingEnv("batch", trace=small_trace, window=80, **more)
        for more in ({}, {"extend": f"{tmp_path}/more.py:MORE"})
    )
    first, second = (played(env, actor_in(env, "pretrained:batch"), seed=0) for env in (plain, extended))
    assert first == second
    assert extended.observe()["candidates"].shape[1] == plain.observe()["candidates"].shape[1] + 1


@pytest.mark.parametrize("face", ["ours", "sync", "sb3", "dummy"])
def test_a_policy_acts_in_any_batch(small_trace, small_world, face):
    options, policy = {"trace": small_trace, "window": 80, "slots": 4}, (by_estimate, "okcm")
    envs = {
        "ours": lambda: gymnasium.make_vec(ID, 2, autoreset_mode="NextStep", **options),
        "sync": lambda: gymnasium.make_vec(ID, 2, "sync", **options),
        "sb3": lambda: VecNormalize(schedlab.Sb3VecEnv("batch", 2, **options), norm_reward=False),
        "dummy": lambda: make_vec_env(ID, 2, env_kwargs=options),
    }[face]()
    actor, returns, running = actor_in(envs, policy), np.zeros(2), np.ones(2, bool)
    envs.reset()
    actor()
    episodes = np.concatenate([player._group.simulator.episodes for player in actor.players()])
    while running.any():
        _, rewards, ended, *_ = envs.step(actor())
        returns, running = returns + rewards * running, running & ~ended
    best = tuned(small_world, find_one(small_world, policy))
    assert returns == pytest.approx(play(small_world, best, episodes).scores, rel=1e-5)


def test_rollouts_see_the_true_future_only_when_asked_to(small_world):
    env = SchedulingEnv(small_world)
    actor = actor_in(env, by_estimate)
    score, _ = played(env, actor, seed=0)
    env.reset(seed=0)
    scores = actor.rollouts([actor(), 1], oracle=True)
    assert scores[0, 0] == score != scores[1, 0]
    assert env.simulator.turns["steps"][0] == 0
    with pytest.raises(SchedlabError, match="is an oracle"):
        actor.rollouts([0])
    with pytest.raises(SchedlabError, match="keeps a plan"):
        actor_in(env, "conservative").rollouts([0], oracle=True)
    with pytest.raises(SchedlabError, match="not a CartPoleEnv"):
        actor_in(gymnasium.make("CartPole-v1"), "easy")


def midway(**options):
    env = SchedulingEnv("dag", jobs=6, node_slots=0, threads=1, **options)
    actor = actor_in(env, "fair")
    env.reset(seed=0)
    for _ in range(60):
        env.step(actor())
    return env, actor


@pytest.mark.slow
def test_drawn_futures_tell_nothing_of_the_true_one():
    env, actor = midway(load=0.9)
    state = env.simulator.world.rules.view(env.simulator.batch, 0)
    before = actor.rollouts([0, 1], futures=3, seed=0), actor.rollouts([0, 1], oracle=True)
    assert state.cluster.arrived < 6
    state.turn.seed += 4
    state.stages["key"] += 1
    state.jobs["submit"][state.cluster.arrived :] += 5000
    state.cluster.next_arrival += 5000
    leaves = state.events[50:100]
    leaves[(state.executors["doing"][:50] == BUSY) & (leaves >> EXECUTOR_BITS < NEVER)] += (
        700 << EXECUTOR_BITS
    )
    for place in range(49, 0, -1):
        state.events[place] = state.events[2 * place : 2 * place + 2].min()
    np.testing.assert_equal(actor.rollouts([0, 1], futures=3, seed=0), before[0])
    assert (actor.rollouts([0, 1], oracle=True) != before[1]).all()
    assert len(set(before[0][0])) == 3


@pytest.mark.slow
def test_where_all_is_known_a_drawn_future_is_the_true_one():
    env, actor = midway(durations="fixed")
    saved, truth = env.snapshot(), actor.rollouts([actor()], oracle=True).item()
    assert actor.rollouts([actor()], futures=2).tolist() == [[truth, truth]]
    for future in (7, None):
        env.restore(saved, future=future)
        while not (step := env.step(actor()))[2]:
            pass
        assert step[-1]["score"] == truth


@pytest.mark.slow
def test_a_drawn_future_holds_no_recorded_duration(tmp_path):
    scores = []
    for seconds in (2, 9):
        rows = "".join(f"j{job},{stage},{job + 1},{seconds},5,\n" for job in range(4) for stage in "ab")
        (trace := tmp_path / f"{seconds}.csv").write_text(
            "job_id,stage,tasks,duration,estimate,parents\n" + rows
        )
        env = SchedulingEnv("dag", trace=trace, jobs=4, executors=3, threads=1)
        actor = actor_in(env, "fair")
        env.reset(seed=0)
        scores.append([actor.rollouts([0], futures=1, seed=0, oracle=each).item() for each in (False, True)])
    assert (np.array(scores[0]) == scores[1]).tolist() == [True, False]


@pytest.mark.slow
def test_adapting_changes_a_checkpoints_play_for_one_episode():
    env, baseline = midway()
    actor = actor_in(env, "pretrained:dag")
    plain = played(env, actor, seed=0)

    def adapting():
        if not env.simulator.turns["steps"][0]:
            actor.adapt(20, seed=0)
        return actor()

    adapted = played(env, adapting, seed=0)
    assert played(env, adapting, seed=0) == adapted != plain == played(env, actor, seed=0)
    env.reset(seed=0)
    before = actor.rollouts([actor()], futures=64, seed=1).mean()
    assert actor.rollouts([adapting()], futures=64, seed=1).mean() > before
    with pytest.raises(SchedlabError, match="unlike fair"):
        baseline.adapt(1)


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    return pytest.importorskip("minari")


@pytest.mark.filterwarnings("error")
def test_a_data_set_replays_in_the_environment_that_it_names(minari, small_trace):
    options = {"trace": small_trace, "window": 200, "load": 20, "episodes": 2}
    schedlab.record_dataset("batch", (by_estimate, "okcm"), "batch/mine-v0", **options)
    dataset = minari.load_dataset("batch/mine-v0")
    env = dataset.recover_environment()
    assert (dataset.total_episodes, env.action_space.n > 64, env.spec.kwargs["predictor"]) == (
        2,
        True,
        "okcm",
    )
    for episode, told in zip(dataset, dataset.storage.get_episode_metadata(range(2)), strict=True):
        seen = [env.reset(seed=told["seed"])[0], *(env.step(action)[0] for action in episode.actions)]
        np.testing.assert_equal(episode.observations["candidates"], [each["candidates"] for each in seen])
        assert episode.actions.max() < env.action_space.n
        assert -episode.rewards.sum() == pytest.approx(env.unwrapped.measures()["bounded_slowdown"])
        assert episode.terminations.nonzero()[0].tolist() == [len(episode) - 1]
    for name, more, message in (
        ("batch/mine-v0", {}, "exists"),
        ("../up-v0", {}, "like"),
        ("few-v0", {"slots": 2}, "Raise"),
    ):
        with pytest.raises(SchedlabError, match=message):
            schedlab.record_dataset("batch", by_estimate, name, **options, **more)
    assert list(minari.list_local_datasets()) == ["batch/mine-v0"]
