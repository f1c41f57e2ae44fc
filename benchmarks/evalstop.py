"""EvalStop in the gpu world's `finetune` scenario, beside its paper.

`python -m benchmarks.evalstop` prints its table of docs/results.md. JCT and waste are against the same
scheduler without stops, in the same replays.
"""

import argparse

import pandas as pd

from benchmarks.templating import markdown_table
from schedlab.agents.catalogue import playable
from schedlab.envs.registry import make_world
from schedlab.eval.rollout import play, rows_of
from schedlab.eval.trial import audited_schedule
from schedlab.eval.tuning import tuned
from schedlab.traces.splits import Split

SHARES = {"stop_precision_pct": "precision", "stop_recall_pct": "recall", "false_stops_pct": "false stops"}
SAVINGS = {"mean_jct_s": "less JCT", "wasted_gpu_s": "less waste"}
PAPER = ("the paper, over SRTF", "unknown", 98.3, 99.3, 1.5, 9.4, 21.8)
CASES = (("srtf", 2), ("srtf", 3), ("srtf", 4), ("fifo", 3), ("tiresias", 3))


def measures(scheduler: str, patience: int, split: Split) -> pd.Series:
    world = make_world("gpu", {"scenario": "finetune", "eval_stop": patience})
    replays = world.splits.replays(split)
    played = play(world, tuned(world, playable(world)[scheduler], 1), replays.episodes, threads=1)
    jobs = (
        rows_of(audited_schedule(played, env), slice(replays.lead_in, None)) for env in range(played.envs)
    )
    return pd.DataFrame(map(world.measure, jobs)).mean()


def table(split: Split) -> str:
    rows: list[tuple[object, ...]] = [PAPER]
    for scheduler, patience in CASES:
        found = measures(scheduler, patience, split)
        saved = 100 * (1 - found / measures(scheduler, 0, split))
        rows.append((f"`{scheduler}`", patience, *found[list(SHARES)], *saved[list(SAVINGS)]))
    header = ["scheduler", "K", *SHARES.values(), *SAVINGS.values()]
    lines = [header, *([str(name), str(k), *(f"{each:.1f}%" for each in rest)] for name, k, *rest in rows)]
    return markdown_table(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    print(table(parser.parse_args().split))
