"""How long a snapshot and its restore take, a copy of the environment, and a frame.

`python -m benchmarks.snapshots` gives its figures of docs/results.md. Each rule set plays its standard
baseline at its default size, and is timed at the middle and the end of an episode. `--traces` does the same
for `batch` on logs of several lengths.
"""

import argparse
import copy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import schedlab
from benchmarks.templating import markdown_table
from schedlab.agents.catalogue import playable, standard_in
from schedlab.envs.gym_env import SchedulingEnv
from schedlab.envs.registry import RULE_SETS, leading_to, make_world

HEADER = ["", "kB at the end", "µs, midway", "µs, at the end", "deepcopy, ms", "frame, ms"]
TRACE_JOBS = (10_000, 100_000, 1_000_000)


def seconds(work: Callable[[], object], calls: int) -> float:
    """The median of five rounds, in CPU time."""
    rounds = []
    for _ in range(5):
        began = time.process_time()
        for _ in range(calls):
            work()
        rounds.append((time.process_time() - began) / calls)
    return median(rounds)


def row(rule_set: str, **options: object) -> list[str]:
    world = make_world(rule_set.partition(".")[0], leading_to(rule_set) | options)
    policy = playable(world)[standard_in(world)]
    env = SchedulingEnv(policy.world_for(world), "rgb_array", threads=1)
    simulator = env.simulator
    env.reset(seed=0)
    policy.play(simulator)
    steps, size = int(simulator.turns["steps"][0]), sum(map(len, env.snapshot().state.contents))
    at_end = seconds(lambda: env.restore(env.snapshot()), 200)
    env.reset(seed=0)
    act = policy.actor(simulator)
    for _ in range(steps // 2):
        simulator.step(act())
    midway, copying = (
        seconds(lambda: env.restore(env.snapshot()), 200),
        seconds(lambda: copy.deepcopy(env), 2),
    )
    frame = seconds(lambda: (simulator.step(act()), env.render()), 2)
    return [f"{each:,.0f}" for each in (size / 1000, 1e6 * midway, 1e6 * at_end, 1e3 * copying, 1e3 * frame)]


def by_trace_length() -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        files = {
            jobs: schedlab.generate_trace(jobs=jobs, out=Path(folder, f"{jobs}.csv")) for jobs in TRACE_JOBS
        }
        return [[f"{jobs:,} jobs", *row("batch", trace=file)] for jobs, file in files.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", action="store_true")
    if parser.parse_args().traces:
        rows = by_trace_length()
    else:
        rows = [[f"`{name}`", *row(name)] for name in RULE_SETS]
    print(markdown_table([HEADER, *rows]))
