"""What ten times the jobs cost when all are submitted at once.

`python -m benchmarks.bursts WORLD [POLICY ...]` prints the figures of one world.
"""

import argparse
import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import pandas as pd
import psutil

import schedlab
from benchmarks.plan import Options
from benchmarks.store import Figures
from schedlab.agents.catalogue import standard_in
from schedlab.agents.lookup import find_one
from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.registry import make_world
from schedlab.envs.world import World
from schedlab.eval.rollout import play

FACTOR, ARRAYS, REPEATS = 10, 8, 3
# A log's neighbours are often copies already.
LEAST_DRAWN = 1000
# Deadlines are stretched by this, or nearly all requests would be dropped at once.
PATIENCE = 1000
AGENT, STANDARD = "agent", "standard"
# Each world's generator, and what plays its trace as it stands.
TRACES: dict[str, tuple[str, Options, Options]] = {
    "batch": ("batch", {"scenario": "bursty"}, {}),
    "dag": ("dag", {}, {"arrivals": "batch"}),
    "gpu": ("gpu", {}, {"scenario": "elastic"}),
    "edge": ("edge", {}, {}),
    "federation": ("batch", {"scenario": "bursty"}, {}),
    "pods": ("pods", {}, {"scenario": "timed", "node_count": 24}),
}
# Of a profile's many rows for each stage, one is enough.
DAG_COLUMNS = ["job_id", "stage", "parents", "tasks", "duration"]


def burst(world: str, jobs: int, kinds: int, folder: Path) -> World:
    """So many `kinds` of job from all over a generated log, each as an array of copies."""
    family, generating, options = TRACES[world]
    drawn = max(kinds, LEAST_DRAWN)
    sample = schedlab.generate_trace(family, jobs=drawn, out=folder / f"{jobs}-sample.csv", **generating)
    table = pd.read_csv(sample, skiprows=1, dtype=str)
    name = table.columns[0]
    if family == "dag":
        table = table.dropna(subset="tasks")[DAG_COLUMNS].assign(
            duration=lambda t: t.duration.str.split().str[0]
        )
    if family == "pods":
        lives = table.deletion_time.astype(int) - table.scheduled_time.astype(int)
        table = table.assign(creation_time=0, scheduled_time=0, deletion_time=lives)
    else:
        table["submit"] = 0
    if family == "edge":
        table["deadline"] = PATIENCE * table.deadline.astype(float)
    originals = table[name].unique()[np.arange(jobs) * kinds // jobs * (drawn // kinds)]
    copies = pd.DataFrame({name: originals, "copy": range(jobs)})
    rows = copies.merge(table).drop(columns=name).rename(columns={"copy": name})
    trace = folder / f"{jobs}.csv"
    trace.write_text(sample.read_text().partition("\n")[0] + "\n" + rows.to_csv(index=False))
    return make_world(world, {"trace": trace, **options})


def costs(world: str, policy: str, jobs: int, kinds: int, limit: float) -> Figures:
    """What a play costs with `jobs`, and with ten times as many. With no `kinds`, every job is its own.

    A play that takes over `limit` seconds is left running, and has no figures.
    """
    figures: Figures = {}
    with TemporaryDirectory() as folder:
        for size, count in {"small": jobs, "large": FACTOR * jobs}.items():
            made = burst(world, count, kinds or count, Path(folder))
            name = {AGENT: f"pretrained:{world}", STANDARD: standard_in(made)}.get(policy, policy)
            figures |= {"policy": name, size: _cost(made, find_one(made, name), limit)}
            if not figures[size]:
                break
    return figures


def _cost(world: World, policy: Policy, limit: float) -> Figures | None:
    """The least CPU seconds of a few plays, and the most bytes that one touches."""
    whole = world.splits.full_replay("all")
    first = whole.copy()
    first["length"] = 2
    play(world, policy, first, threads=1)  # It compiles.
    seconds, memory, score = list[float](), 0, 0.0
    while len(seconds) < REPEATS and sum(seconds) < REPEATS:
        before, began = psutil.Process().memory_info().rss, time.process_time()
        played: list[Simulator] = []
        thread = Thread(
            target=lambda to: to.append(play(world, policy, whole, 1)), args=[played], daemon=True
        )
        thread.start()
        while thread.is_alive():
            if time.process_time() - began > limit:
                return None
            thread.join(0.5)
        seconds.append(time.process_time() - began)
        memory = max(memory, psutil.Process().memory_info().rss - before)
        if not np.isfinite(score := float(played.pop().scores[0])):
            raise RuntimeError(f"a burst in {world.description} didn't finish")
    return {"seconds": min(seconds), "bytes": memory, "score": score}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", choices=TRACES)
    parser.add_argument("policies", nargs="*", default=[STANDARD, AGENT])
    parser.add_argument("--jobs", type=int, default=5000, help="of the smaller burst; 5000")
    parser.add_argument("--kinds", type=int, default=ARRAYS, help=f"how many arrays; {ARRAYS}, or 0 for none")
    chosen = parser.parse_args()
    for each in chosen.policies:
        found = costs(chosen.world, each, chosen.jobs, chosen.kinds, limit=math.inf)
        print(found, f"{found['large']['seconds'] / found['small']['seconds']:.1f} times as long", flush=True)
