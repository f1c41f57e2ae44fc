import numpy as np
import pytest

from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.workers import WorkerPool

ENVS = 101


@rule
def count(env, counts, arguments):
    if counts[env] < 0:
        raise ValueError("a negative count")
    counts[env] += 1


@rule
def add_up(arguments):
    counts, total, _ = arguments
    total[0] = counts.sum()


@rule
def collect(env, counts, arguments):
    _, total, collected = arguments
    collected[env] += total[0]


def counting_pool(threads):
    counts, total, collected = (np.zeros(size, int) for size in (ENVS, 1, ENVS))
    return (
        WorkerPool((count, add_up, collect), ENVS, threads, counts, (counts, total, collected)),
        counts,
        collected,
    )


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_phase_meets_each_environment_once_and_in_order(threads):
    pool, counts, collected = counting_pool(threads)
    for _ in range(500):
        pool.run()
    assert set(counts) == {500}
    assert set(collected) == {ENVS * sum(range(501))}


@pytest.mark.parametrize("failing", [0, ENVS - 1])
def test_a_failure_in_any_slice_reaches_the_caller(failing):
    pool, counts, _ = counting_pool(2)
    for _ in range(50):
        pool.run()
    counts[failing] = -1
    with pytest.raises(ValueError, match="negative"):
        pool.run()
