"""How much of the batch agent's gain the formula from `schedlab explain` keeps.

`python -m benchmarks.formulas FOLDER LOG ...` prints its table of docs/results.md. It has `pretrained:batch`
on the default workload, and an agent that is trained briefly on each log. Runs in FOLDER are reused.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import schedlab
from benchmarks.templating import markdown_table
from schedlab.eval.units import number

STEPS, VALIDATIONS = 30_000_000, 5
HEADER = ("workload", "agent", "formula", "`easy`", "kept", "best baseline", "kept")


def trained_on(log: Path, folder: Path) -> Path:
    run = folder / log.name.partition("-")[0].partition(".")[0]
    if not run.exists():
        schedlab.train_agent("batch", trace=log, steps=STEPS, validations=VALIDATIONS, threads=1, out=run)
    return run


def row(workload: str, policy: str | Path, split: str, seeds: int) -> Sequence[str]:
    """The formula's figures are means over the seeds of `explain`."""
    with TemporaryDirectory() as out:
        found = [
            schedlab.explain(policy, split=split, seed=seed, threads=1, out=Path(out, str(seed))).results
            for seed in range(seeds)
        ]
    tables = [each for each in found if each is not None]
    means, kept = np.mean([each[["mean", "kept"]].to_numpy(float) for each in tables], 0).T
    agent, formula, standard, best = map(number, means)
    shares = ["no gain" if math.isnan(share) else f"{max(share, 0):.0%}" for share in kept[2:]]
    return workload, agent, formula, standard, shares[0], f"`{tables[0].policy[3]}` {best}", shares[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("logs", type=Path, nargs="*")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    runs = [trained_on(log, given.folder) for log in given.logs]
    policies = {"generated": "pretrained:batch"} | {run.name: run for run in runs}
    print(markdown_table([HEADER, *(row(*each, given.split, given.seeds) for each in policies.items())]))
