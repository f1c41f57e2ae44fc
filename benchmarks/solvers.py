"""The gpu world's baselines on the published simulators' inputs, beside those simulators' CPU time.

Run `SCHEDLAB_DATA=DIR python -m benchmarks.solvers [BASELINE ...]`. The simulators' times were recorded on
another machine. Like theirs, ours are of the simulation alone, on one thread.
"""

import argparse
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import gpu_peers as peers
from benchmarks.timing import playing
from schedlab.agents.catalogue import baselines
from schedlab.envs.world import World

TIRESIAS = {"fifo": "fifo", "shortest": "srtf", "shortest-gpu": "srsf", "dlas-gpu": "tiresias"}
DL2 = {"DRF": "drf", "FIFO": "fifo", "Optimus": "optimus"}
GAVEL = {"max_min_fairness_perf": "gavel", "allox": "allox"}
REPEATS = 7


class Run(NamedTuple):
    name: str
    world: World
    baseline: str
    their_seconds: float


def runs(find: peers.Find) -> Iterator[Run]:
    for row in peers.results(find, "tiresias_summary").query("policy in @TIRESIAS").itertuples():
        world = peers.tiresias_world(find, row.trace)
        yield Run(f"Tiresias {row.trace}", world, TIRESIAS[row.policy], row.cpu_s)
    summary = peers.results(find, "dl2_summary").query("seed == 0 and builds_observations == 0")
    for row in summary.query("policy in @DL2").itertuples():
        world = peers.dl2_world(find, row.config, 0, most=16)
        yield Run(f"DL2 {row.config}", world, DL2[row.policy], row.cpu_s)
    for row in peers.results(find, "gavel_summary").query("policy in @GAVEL").itertuples():
        yield Run(f"Gavel {row.trace}", peers.gavel_world(find, row.trace), GAVEL[row.policy], row.cpu_s)


def seconds(run: Run) -> float:
    """The first play may compile, and is dropped."""
    play, times = playing(run.world, baselines("gpu")[run.baseline], run.world.splits.full_replay("all")), []
    for _ in range(1 + REPEATS):
        began = time.process_time()
        play()
        times.append(time.process_time() - began)
    return median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baselines", nargs="*", help="such as gavel and allox; all that have a peer")
    chosen = parser.parse_args().baselines
    if "SCHEDLAB_DATA" not in os.environ:
        parser.error("set SCHEDLAB_DATA to the folder that holds gpu/peer-results")
    for run in runs(partial(Path, os.environ["SCHEDLAB_DATA"])):
        if not chosen or run.baseline in chosen:
            ours, theirs = seconds(run), run.their_seconds
            times = f"{1000 * ours:7.2f} ms for {theirs:.3f} s: {theirs / ours:6.1f} times"
            print(f"{run.name:22} {run.baseline:9} {times}")


if __name__ == "__main__":
    main()
