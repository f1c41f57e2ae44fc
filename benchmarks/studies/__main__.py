"""`python -m benchmarks.studies WORLD FOLDER` trains a world's runs there, and prints its comparisons.

It stores no figure, so it is the place to try a change. `python -m benchmarks agents` takes the page's.
"""

import argparse
from pathlib import Path

from benchmarks.studies.measuring import compared
from benchmarks.studies.plan import read_study
from schedlab.envs.registry import WORLDS

SHOWN = ["policy", "against", "mean", "gain", "gain_low", "gain_high", "tail_ratio", "outcome"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", choices=WORLDS)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("runs/studies"), help="for the runs")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    parser.add_argument("--only", nargs="+", metavar="COMPARISON", help="these, with the runs that they name")
    chosen = parser.parse_args()
    study, runs = read_study(chosen.world), chosen.folder.resolve() / chosen.world
    if unknown := set(chosen.only or ()) - study.comparisons.keys():
        parser.error(f"{unknown.pop()} isn't one of {', '.join(study.comparisons)}")
    for comparison in (study.comparisons[name] for name in chosen.only or study.comparisons):
        table = compared(chosen.world, study, comparison, runs, chosen.split)
        print(comparison.title, table[SHOWN + comparison.measures].to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
