"""What ten times the jobs cost, and ten times the nodes."""

import numpy as np

from benchmarks.plan import Options
from benchmarks.store import Figures
from benchmarks.timing import interleaved, playing
from schedlab.agents.catalogue import baselines, standard_baseline
from schedlab.envs.registry import make_world
from schedlab.traces.splits import Pool, Splits, drawn_episodes, make_episodes

FACTOR = 10
# A large cluster is slow, so it plays only some of the short episodes.
EPISODES_BY_SIZE = 2


def growth(world: str, options: Options, size: str, jobs: int, repeats: int) -> Figures:
    """The seconds of a short episode and of a long one, and of a short one on each size of cluster."""
    small, large = (
        make_world(world, options | {size: factor * options[size]}).for_training() for factor in (1, FACTOR)
    )
    name = standard_baseline(world)
    policy = baselines(world)[name]
    short, long = (pieces(small.splits, FACTOR * jobs, length) for length in (jobs, FACTOR * jobs))
    few = short[:EPISODES_BY_SIZE]
    cases = {"short": (small, short), "long": (small, long), "small": (small, few), "large": (large, few)}
    works = {case: playing(made, policy, episodes) for case, (made, episodes) in cases.items()}
    seconds = {
        case: [int(cases[case][1]["length"][0]) / rate for rate in rates]
        for case, rates in interleaved(works, repeats).items()
    }
    return {"baseline": name, "loads": [small.offered_load, large.offered_load], **seconds}


def pieces(splits: Splits, jobs: int, length: int) -> np.ndarray:
    """Episodes that hold `jobs` together. In a log, every length covers the same jobs, calm or busy."""
    numbers = np.arange(jobs // length)
    if isinstance(splits, Pool):
        return drawn_episodes(numbers, "train", length)
    if jobs > splits.jobs:
        raise ValueError(f"{splits.source} has {splits.jobs:,} jobs, fewer than {jobs:,}")
    return make_episodes(numbers * length, length)
