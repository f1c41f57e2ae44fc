"""Figures for every timing of a plan, without measuring."""

from benchmarks.agenda import Agenda
from benchmarks.store import Record

MACHINE = "4 cores of Abacus 9"
BENCH = {"jobs_per_s": 1_234_567.0, "steps_per_s": 765_432.0, "train_steps_per_s": 54_321.0}
BENCH |= {"load": None, "mean_candidates": 11.2, "baseline": "rule", "gpu": "Slate"}
FIGURES = {
    "on_cpu": {"one": BENCH | {"threads": 1}, "all": BENCH | {"threads": 4}}
    | {"limit": 1e6, "make_vec": 5e5, "sb3": 4e5},
    "on_gpu": BENCH,
    "episode_rates": {"jobs_per_s": 98_765.0, "tasks_per_s": 98_765.0},
    "beside_sb3": {"ppo": [900, 2000, 1200], "sb3": [100, 100, 150]},
    "growth": {"baseline": "rule", "loads": [0.8, 0.8]}
    | {"short": [1, 2, 1], "long": [10, 22, 13], "small": [1, 1, 1], "large": [3, 4, 5]},
    "cold_and_warm": {"cold": 20.0, "warm": 2.5},
    "steps": {
        side: {"rate": rates, "candidates": [7, 8, 9]}
        for side, rates in {"release": [1, 2, 3], "one": [3, 8, 15], "two": [6, 12, 27]}.items()
    },
    "gpu_simulators": {"runs": [["Gavel small", "gavel", 2.5, 0.05]]},
    "learning": {"release": {"steps_per_second": 100}, "two": {"steps_per_second": 350}},
    "costs": {
        "policy": "rule",
        "small": {"seconds": 0.1, "bytes": 1e6},
        "large": {"seconds": 1.1, "bytes": 9e6},
    },
    **{
        name: {"version": "1", "size": 2000, "theirs": [800], "replay": [9000], "ours": [1e6]}
        for name in ("accasim", "simgrid")
    },
}


def measurements(plan):
    agenda = Agenda(plan, seconds=3.0, repeats=3)
    parts = ("speed", "release", "bursts", "peers", "growth", "sb3", "start")
    return [each for part in parts for each in getattr(agenda, part)()]


def fill(store, wanted):
    for each in wanted:
        figures = FIGURES[each.function.partition(":")[2]]
        store.put(each.name, Record(MACHINE, each.fingerprint, each.arguments, figures))
