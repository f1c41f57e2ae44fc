"""From the settings' scores on validation to a table, the best of each workload, and how hopeful that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pandas as pd

from schedlab.eval.units import number, percent
from schedlab.train.sweep.checking import Setting
from schedlab.train.sweep.yardstick import Yardstick


@dataclass(frozen=True)
class Outcome:
    setting: Setting
    folder: Path
    yardstick: Yardstick | None = None
    scores: Sequence[float] = ()
    """Each seed's objective on the validation split. There are none after a failure."""
    wider_score: float = math.nan
    """Their mean in the replays of the training and validation splits. It chooses nothing."""
    failure: str | None = None

    @property
    def merit(self) -> float:
        """Higher is better."""
        return self.yardstick.objective.sign * fmean(self.scores) if self.yardstick else -math.inf


def rankings(outcomes: Sequence[Outcome]) -> dict[Yardstick, list[Outcome]]:
    """Those that have scores, best first. Of equals, the earlier is first."""
    ranked: dict[Yardstick, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.yardstick:
            ranked.setdefault(outcome.yardstick, []).append(outcome)
    return {yardstick: sorted(each, key=lambda one: -one.merit) for yardstick, each in ranked.items()}


def table_of(outcomes: Sequence[Outcome], options: Sequence[str]) -> pd.DataFrame:
    rows = [
        _names(outcome, options)
        | {
            "workload": workload,
            "rank": rank,
            "metric": yardstick.objective.measure,
            "validation": fmean(outcome.scores),
            "seed_sd": stdev(outcome.scores) if outcome.scores[1:] else math.nan,
            "seeds": len(outcome.scores),
            "with_train": outcome.wider_score,
            "baseline": yardstick.best_baseline,
            "baseline_validation": yardstick.to_beat,
            "gain": yardstick.gain(fmean(outcome.scores)),
            "failure": None,
        }
        for workload, (yardstick, ranking) in enumerate(rankings(outcomes).items(), 1)
        for rank, outcome in enumerate(ranking, 1)
    ]
    rows += [_names(each, options) | {"failure": each.failure} for each in outcomes if each.failure]
    return pd.DataFrame(rows).astype(dict.fromkeys(("workload", "rank", "seeds"), "Int64"))


def verdict_on(yardstick: Yardstick, ranking: Sequence[Outcome]) -> str:
    best, *others = ranking
    score = fmean(best.scores)
    found = (
        f"{'The best' if others else 'The only'} setting is {best.setting}, with a "
        f"{yardstick.objective.label} of {number(score)} on validation: "
        f"{percent(yardstick.gain(score))} over {yardstick.best_baseline}."
    )
    if others and best.merit == others[-1].merit:
        return f"{found} All {len(ranking)} settings tie there, so the choice is arbitrary."
    if others and best.scores[1:] and best.merit - others[0].merit <= _error(best, others[0]):
        found += f" Its lead over {others[0].setting} is within the seeds' noise."
    hopeful = "Its score is hopeful, as the same jobs helped to choose its checkpoints"
    if not others:
        return f"{found} {hopeful}. Report the test score."
    if len(best.scores) == 1:
        luck = "One seed can't tell a good setting from a lucky run."
    else:
        fair = cross_validated(np.array([each.scores for each in ranking]), yardstick.objective.sign)
        luck = (
            f"Choosing on all seeds but one and scoring on that one gives {number(fair)} "
            f"({percent(yardstick.gain(fair))}), which removes the seeds' luck but not that of the jobs."
        )
    return f"{found} {hopeful} and picked it from {len(ranking)} settings. {luck} Report the test score."


def cross_validated(scores: np.ndarray, sign: int) -> float:
    """What the chosen setting scores with a seed that had no part in the choice. [settings, seeds]"""
    merits = [sign * np.delete(scores, seed, axis=1).mean(1) for seed in range(scores.shape[1])]
    return fmean(scores[each == each.max(), seed].mean() for seed, each in enumerate(merits))


def _error(first: Outcome, second: Outcome) -> float:
    """Two standard errors of the difference between their means."""
    return 2 * math.hypot(stdev(first.scores), stdev(second.scores)) / math.sqrt(len(first.scores))


def _names(outcome: Outcome, options: Sequence[str]) -> dict[str, object]:
    varied = {f"vary_{name}": outcome.setting.varied.get(name) for name in options}
    return {"run": outcome.folder.name, "setting": str(outcome.setting)} | varied
