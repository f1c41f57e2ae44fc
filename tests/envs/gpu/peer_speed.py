"""A benchmark: the built-in baselines on the published simulators' inputs, beside their recorded CPU time.

Run `SCHEDLAB_DATA=DIR python -m tests.envs.gpu.peer_speed`.
"""

import os
from pathlib import Path

from schedlab.agents.catalogue import baselines
from schedlab.envs.engine.simulator import Simulator
from schedlab.eval.speed import median_rate
from tests.envs.gpu import peers

TIRESIAS = {"fifo": "fifo", "shortest": "srtf", "shortest-gpu": "srsf", "dlas-gpu": "tiresias"}
DL2 = {"DRF": "drf", "FIFO": "fifo", "Optimus": "optimus"}
GAVEL = {"max_min_fairness_perf": "gavel", "allox": "allox"}


def find(name):
    return Path(os.environ["SCHEDLAB_DATA"], name)


def runs():
    for row in peers.results(find, "tiresias_summary").query("policy in @TIRESIAS").itertuples():
        yield f"Tiresias {row.trace}", peers.tiresias_world(find, row.trace), TIRESIAS[row.policy], row.cpu_s
    summary = peers.results(find, "dl2_summary").query("seed == 0 and builds_observations == 0")
    for row in summary.query("policy in @DL2").itertuples():
        yield f"DL2 {row.config}", peers.dl2_world(find, row.config, 0, most=16), DL2[row.policy], row.cpu_s
    for row in peers.results(find, "gavel_summary").query("policy in @GAVEL").itertuples():
        yield f"Gavel {row.trace}", peers.gavel_world(find, row.trace), GAVEL[row.policy], row.cpu_s


def seconds(world, policy):
    """Of one episode on one thread: like theirs, the simulation alone."""
    simulator, episode = Simulator(world, 1, len(world.log.jobs), threads=1), world.splits.full_replay("all")

    def play():
        simulator.reset(episode)
        policy.play(simulator)
        return 1

    return 1 / median_rate(play, seconds=0.7)


if __name__ == "__main__":
    for name, world, policy, theirs in runs():
        ours = seconds(world, baselines("gpu")[policy])
        print(f"{name:22} {policy:9} {1000 * ours:7.2f} ms for {theirs:.3f} s: {theirs / ours:6.1f} times")
