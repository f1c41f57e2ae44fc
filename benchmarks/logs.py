"""Batch agents on a suite of real logs, against the best baseline of each.

`python -m benchmarks.logs SUITE.toml FOLDER` trains an agent on each log, and prints its ratios. With
`--held-out`, each log's agent is trained on all the others. Each run has one core, and can be resumed.
"""

import argparse
import multiprocessing
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

import schedlab
from schedlab import settings
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.engine.threads import all_cores
from schedlab.envs.suite import read_suite
from schedlab.envs.suite_entries import ALL
from schedlab.envs.world import World
from schedlab.eval.contenders import gather
from schedlab.eval.standings import Standings
from schedlab.eval.statistics import Ratio, combined, ratio_of
from schedlab.eval.trial import run_trial
from schedlab.settings import Values
from schedlab.traces.splits import Split

# The baselines that came of looking at what agents learn. The others are the published and earlier ones.
STRENGTHENED = ("saf-probe", "saf-probe-tuned")


def runs_of(traces: Mapping[str, Values], folder: Path, seeds: int, held_out: bool) -> Iterator[Values]:
    """The options of each training. A log's seeds lie in one folder, so that they pool."""
    for seed in range(seeds):
        for name, own in traces.items():
            others = {"suite": {other: each for other, each in traces.items() if other != name}}
            yield (others if held_out else own) | {"seed": seed, "out": folder / name / f"seed-{seed}"}


def train(options: Values) -> None:
    schedlab.train_agent("batch", threads=1, resume=(options["out"] / settings.CONFIG).exists(), **options)


def ratios_on(world: World, runs: Path, split: Split) -> tuple[dict[str, str], dict[str, Ratio]]:
    """The rivals' names, and the agent's ratios to them."""
    contenders = gather(world, sorted(runs.glob("seed-*")), NO_OWN_CODE)
    standings = Standings(world, split, [run_trial(world, each, split, None) for each in contenders])
    (agent,) = (trial for trial in standings.trials if trial.contender.kind == "learned")
    earlier = next(trial for trial in standings.baselines if trial.name not in STRENGTHENED)
    metadata, best = agent.contender.metadata_of_runs[0], standings.best_baseline
    ratios = {
        "slowdown": standings.ratio(agent, earlier),
        "mean wait": ratio_of(agent.sample("mean_wait_s"), earlier.sample("mean_wait_s")),
        "p99 wait": ratio_of(agent.sample("p99_wait_s"), earlier.sample("p99_wait_s")),
        "to the best of all": standings.ratio(agent, best),
    }
    for trial in standings.baselines:
        # On another log, a start has other knobs than the baseline of its name.
        if metadata.is_of(world) and trial.name == str(metadata.started_as).split()[0]:
            ratios["to its start"] = standings.ratio(agent, trial)
    return {"earlier best": earlier.name, "best of all": best.name, "start": str(metadata.started_as)}, ratios


def table(worlds: Mapping[str, World], folder: Path, split: Split) -> pd.DataFrame:
    found = {name: ratios_on(world, folder / name, split) for name, world in worlds.items()}
    rows = {
        name: {key: f"{ratio.value:.3f}" for key, ratio in ratios.items()} | rivals
        for name, (rivals, ratios) in found.items()
    }
    columns = pd.DataFrame([ratios for _, ratios in found.values()]).dropna(axis=1)
    together = {key: combined(list(ratios)).estimate for key, ratios in columns.items()}
    rows[ALL] = {key: f"{each.value:.3f}" for key, each in together.items()}
    rows["95% interval"] = {key: f"{each.low:.2f} to {each.high:.2f}" for key, each in together.items()}
    rows["median"] = {
        key: f"{pd.Series([each.value for each in columns[key]]).median():.3f}" for key in columns
    }
    return pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows)).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", help="as `schedlab trace fetch standard-suite` writes it")
    parser.add_argument("folder", type=Path, help="for the runs")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    parser.add_argument("--agent", default="es")
    parser.add_argument("--minutes", type=float, default=6)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--processes", type=int, default=all_cores(), help="how many runs train at once")
    chosen = parser.parse_args()
    worlds = read_suite("batch", {"suite": chosen.suite}).worlds()
    traces = {name: settings.resolved(world.options) for name, world in worlds.items()}
    runs = runs_of(traces, chosen.folder, chosen.seeds, chosen.held_out)
    with ProcessPoolExecutor(chosen.processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(train, [each | {"agent": chosen.agent, "minutes": chosen.minutes} for each in runs]))
    print(table(worlds, chosen.folder, chosen.split).to_string())


if __name__ == "__main__":
    main()
