"""The solvers of `gavel` and `allox`, on plain arrays."""

import numpy as np

from schedlab.agents.gpu import matching, shares
from schedlab.envs.engine.jit import compile_cached
from schedlab.envs.gpu.exclusive.state import GPU_TYPE


@compile_cached
def _solve(groups, types, columns):
    shares.solve(groups, types, columns)


@compile_cached
def _match(waiters, places, gpu_types, delays):
    for gpu in range(len(delays)):
        matching.add_gpu(places, gpu, gpu_types[gpu], delays[gpu])
    matching.match(waiters, places, len(delays))


def fair_shares(speeds, gpus, weights, capacity, jobs=1):
    """[groups, types]"""
    groups, types = np.zeros(len(speeds), shares.GROUP), np.zeros(len(capacity), GPU_TYPE)
    groups["jobs"], groups["gpus"], groups["weight"], types["gpus"] = jobs, gpus, weights, capacity
    groups["speed"][:, : len(types)] = speeds
    _solve(groups, types, np.zeros(shares.MOST_COLUMNS, shares.COLUMN))
    return groups["share"][:, : len(types)]


def matched(times, gpus, delays, ready=0):
    """The waiters and the places. `delays` is when each type's GPUs are free."""
    waiters, sizes = np.zeros(len(times), matching.WAITER), list(map(len, delays))
    waiters["gpus"], waiters["time"][:, : len(sizes)], waiters["ready"][:, : len(sizes)] = gpus, times, ready
    places = np.zeros(len(times) + sum(sizes), matching.PLACE)
    places["waiter"] = matching.NOBODY
    _match(waiters, places, np.repeat(range(len(sizes)), sizes), np.concatenate(delays, dtype=float))
    return waiters, places
