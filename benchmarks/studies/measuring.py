"""Training a study's runs, and a table of each comparison."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import schedlab
from benchmarks.plan import Options
from benchmarks.store import Figures
from benchmarks.studies.plan import Comparison, Run, Study, expanded, read_study
from schedlab import settings
from schedlab.agents import checkpoint
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.standings import Duel, Standings
from schedlab.eval.trial import run_trial
from schedlab.eval.verdict import outcome_of
from schedlab.traces.splits import Split
from schedlab.train.folder import LAST


def train(world: str, name: str, run: Run, folder: Path) -> None:
    """On one core. A seed that has spent its minutes is left as it is."""
    for seed in range(run.seeds):
        out, options = folder / name / f"seed-{seed}", expanded(run.options, RUNS=folder, SEED=seed)
        if (out / LAST).exists() and checkpoint.load(out / LAST).metadata.seconds >= 60 * run.minutes:
            continue
        is_begun = (out / settings.CONFIG).exists()
        given: Options = {} if is_begun else options | {"seed": seed}
        schedlab.train_agent(world, out=out, resume=is_begun, minutes=run.minutes, threads=1, **given)


def rows(world: str, name: str, settings: Options, folder: str) -> Figures:
    """A comparison's, on the test split. Its `settings` only tell a record when it is outdated."""
    study = read_study(world)
    return as_figures(compared(world, study, study.comparisons[name], Path(folder).resolve(), "test"))


def as_figures(table: pd.DataFrame) -> Figures:
    rounded = table.map(lambda each: float(f"{each:.6g}") if isinstance(each, float) else each)
    return dict(rounded.to_dict("list"))


def compared(name: str, study: Study, comparison: Comparison, folder: Path, split: Split) -> pd.DataFrame:
    """The rows of `results.csv`, each against the best baseline, and then a row for each pair."""
    for called, run in study.runs_of(comparison).items():
        train(name, called, run, folder)
    world = make_world(name, expanded(comparison.options))
    wanted = [folder / run if run in study.runs else run for run in comparison.runs]
    contenders = gather(world, wanted, NO_OWN_CODE)
    standings = Standings(world, split, [run_trial(world, each, split, 1) for each in contenders], False)
    rows = pd.DataFrame(_judged(standings, comparison.pairs))
    results = standings.results.drop(columns=["gain", "gain_low", "gain_high"])
    return rows.merge(results, on="policy").assign(sign=world.objective.sign)


def _judged(standings: Standings, pairs: list[tuple[str, str]]) -> Iterator[dict[str, object]]:
    # One seed alone is called after its folder.
    named = {name: trial for trial in standings.trials for name in (trial.name, trial.name.partition("/")[0])}
    duels = [Duel(trial, standings.best_baseline) for trial in standings.trials]
    for duel in duels + [Duel(named[own], named[rival]) for own, rival in pairs]:
        assert duel.rival
        gain, costs = standings.gain(duel.subject, duel.rival), duel.costs
        is_judged = duel.subject is not duel.rival and not standings.is_unjudged(duel.subject)
        yield {
            "policy": duel.subject.name,
            "against": duel.rival.name,
            **(dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True)) if is_judged else {}),
            "tail_ratio": costs.tails.ratio if costs and is_judged else None,
            "outcome": outcome_of(gain, bool(costs and costs.tails.is_worse)) if is_judged else None,
        }
