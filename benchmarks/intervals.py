"""Whether `compare`'s intervals are honest, on a suite of batch logs.

`python -m benchmarks.intervals SUITE.toml` plays the random policy with two new seeds in each trial. It
counts how often the interval of one's gain over the other leaves out zero, which should be at most 5 in 100.
Then it takes 15% off the first seed's results, and counts how often that gain is found.
"""

import argparse
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from schedlab.agents.heuristic import RandomChoice
from schedlab.envs.suite import read_suite
from schedlab.envs.suite_entries import ALL
from schedlab.envs.world import World
from schedlab.eval.rollout import play, rows_of
from schedlab.eval.statistics import Ratio, Sample, combined, ratio_of
from schedlab.traces.splits import Split

PLANTED = 0.15


def random_sample(world: World, split: Split, rng: np.random.Generator) -> Sample:
    """The results of the split's replays, with new seeds."""
    replays, measure = world.splits.replays(split), world.objective.measure
    episodes = replays.episodes.copy()
    episodes["seed"] = rng.integers(2**62, size=len(episodes))
    played, parts = (
        play(world, RandomChoice(), episodes, threads=1),
        [slice(replays.lead_in, None), *replays.parts],
    )
    schedules = map(played.schedule, range(len(episodes)))
    values = np.array([[world.measure(rows_of(each, part))[measure] for part in parts] for each in schedules])
    return Sample(values[None, :, 0], values[:, 1:].mean(0, keepdims=True))


def counts(worlds: Mapping[str, World], split: Split, trials: int, seed: int = 0) -> pd.DataFrame:
    """A row a trace and one for all: in how many trials a gain was `false`, and the planted one `found`."""
    rng = np.random.default_rng(seed)
    rows = [row for _ in range(trials) for row in _trial(worlds, split, rng)]
    return pd.DataFrame(rows, columns=["trace", "false", "found"]).groupby("trace", sort=False).sum()


def _trial(
    worlds: Mapping[str, World], split: Split, rng: np.random.Generator
) -> Iterator[tuple[str, bool, bool]]:
    plain: dict[str, Ratio] = {}
    planted: dict[str, Ratio] = {}
    for name, world in worlds.items():
        one, other = random_sample(world, split, rng), random_sample(world, split, rng)
        plain[name] = ratio_of(one, other)
        planted[name] = ratio_of(Sample(*((1 - PLANTED) * each for each in one)), other)
    for ratios in (plain, planted):
        ratios[ALL] = combined(list(ratios.values()))
    for name, ratio in plain.items():
        yield name, not ratio.estimate.low <= 1 <= ratio.estimate.high, planted[name].estimate.high < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="as `schedlab trace fetch standard-suite` writes it")
    parser.add_argument("--split", choices=["validation", "train"], default="validation")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    worlds = read_suite("batch", {"suite": chosen.suite}).worlds()
    print(f"Of {chosen.trials} trials:\n{counts(worlds, chosen.split, chosen.trials, chosen.seed)}")


if __name__ == "__main__":
    main()
