import numpy as np
import pytest

from schedlab import heuristic
from schedlab.agents.catalogue import baselines
from schedlab.envs.arrays import CUT_OFF
from schedlab.envs.batch.features import PICK_JOB
from schedlab.envs.engine.endless import Endless
from schedlab.envs.engine.jit import cpu_kernel
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.engine.streams import uniform
from schedlab.eval.rollout import play


def started(world, envs, **options):
    simulator = Simulator(world, envs, 80, **options)
    simulator.reset(world.splits.sample(np.random.default_rng(0), envs))
    return simulator


def test_inputs_are_the_declared_squash_of_the_features(small_world):
    simulator = started(small_world, 32)
    for _ in range(60):
        simulator.step(np.zeros(32, int))
    scales = np.array([feature.scale for feature in PICK_JOB.candidate_inputs.values()])
    natural = simulator.describe().candidates[:, : len(scales)]
    expected = np.sign(natural) * np.log2(1 + np.abs(natural) / scales)
    np.testing.assert_allclose(simulator.observe().candidates, expected, atol=1e-5)


def test_threads_change_nothing(small_world):
    def trail(threads):
        envs = Endless(Simulator(small_world, 600, 80, threads=threads), small_world.splits.sample)
        envs.reset(np.random.default_rng(0))
        for _ in range(200):
            outcomes, observation = envs.step(envs.simulator.turns["choices"] // 3)
        return outcomes, observation, envs.simulator.turns["resets"]

    alone = trail(1)
    assert alone[-1].max() > 1
    np.testing.assert_equal(trail(3), alone)


def test_observations_say_which_kind_decides(toy_world):
    simulator = started(toy_world, 2)
    simulator.step(np.zeros(2, int))
    assert simulator.observe().kinds.tolist() == [1, 1]


def test_an_illegal_index_and_an_overflow_are_errors(small_world):
    simulator = started(small_world, 1)
    with pytest.raises(IndexError):
        simulator.step(np.array([2]))
    with pytest.raises(OverflowError):
        simulator.reset(small_world.splits.full_replay("all"))


def test_an_illegal_index_in_an_endless_batch_leaves_that_environment_alone(small_world):
    envs = Endless(Simulator(small_world, 2, 80), small_world.splits.sample)
    envs.reset(np.random.default_rng(0))
    with pytest.raises(IndexError):
        envs.step(np.array([0, 99]))
    assert envs.simulator.turns["steps"].tolist() == [1, 0]


def test_an_episode_is_cut_off_at_the_step_limit(small_world, monkeypatch):
    monkeypatch.setattr(small_world, "step_limit", lambda length: 5)
    turn = play(small_world, baselines("batch")["easy"], small_world.splits.full_replay("test")).turns[0]
    assert (turn.status, turn.steps, turn.choices) == (CUT_OFF, 5, 0)


def test_policies_share_their_worlds_kernel(small_world):
    episodes = small_world.splits.windows("test")
    play(small_world, baselines("batch")["easy"], episodes)
    kernels = cpu_kernel.cache_info().currsize
    for name in ("saf-tuned", "conservative"):
        play(small_world, baselines("batch")[name], episodes)
    assert cpu_kernel.cache_info().currsize == kernels


def test_a_heuristic_may_print_and_raise(small_world, capsys):
    @heuristic
    def fussy(job, cluster):
        print(job.width)
        if job.width > 0:
            raise ValueError("too wide")
        return 0.0

    with pytest.raises(ValueError, match="too wide"):
        play(small_world, fussy, small_world.splits.full_replay("test"), threads=1)
    assert float(capsys.readouterr().out) > 0


def test_random_streams_are_uniform_and_independent():
    draws = np.array([[uniform(seed, 0, counter) for counter in range(4000)] for seed in (0, 1)])
    assert np.histogram(draws, 4, (0, 1))[0] == pytest.approx([2000] * 4, rel=0.07)
    assert np.abs(np.corrcoef([draws[0, 1:], draws[0, :-1], draws[1, 1:]])[0, 1:]).max() < 0.05
