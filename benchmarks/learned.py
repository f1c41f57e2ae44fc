"""What a graph learner gains over the release's in as many steps: `-m benchmarks.learned AGENT FOLDER`.

Each side trains its seeds on one thread, and today's `compare` judges the last weights of both.
"""

import argparse
from contextlib import chdir
from pathlib import Path

import schedlab
from benchmarks.plan import read_plan
from benchmarks.release import start
from schedlab.agents.lookup import PolicyLike
from schedlab.train.folder import LAST

SEEDS, VALIDATIONS = 3, 4


def learned(agent: str, folder: Path) -> None:
    plan = read_plan()
    learner = plan.learners[agent]
    budget = {
        "agent": agent,
        "steps": learner.steps,
        "seeds": SEEDS,
        "validations": VALIDATIONS,
        "threads": 1,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        for run, (commit, options) in {
            "then": (plan.release, {}),
            "now": (None, learner.as_released),
        }.items():
            if not Path(run).exists():
                flags = [f"--{name.replace('_', '-')}={value}" for name, value in (budget | options).items()]
                start(commit, "-m", "schedlab", "train", learner.world, f"--out={run}", *flags).communicate()
        workload = plan.worlds[learner.world].as_released
        weights: dict[str, PolicyLike] = {run: [*Path(run).glob(f"*/{LAST}")] for run in ("now", "then")}
        print(schedlab.compare(learner.world, weights, against="then", **workload).verdict)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=read_plan().learners)
    parser.add_argument("folder", type=Path)
    chosen = parser.parse_args()
    learned(chosen.agent, chosen.folder)
