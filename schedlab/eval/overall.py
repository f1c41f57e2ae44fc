"""What the standings on several traces add up to. Ratios combine by their geometric mean."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from schedlab.envs.suite_entries import ALL
from schedlab.eval.payers import LEAST_ALLOWANCE
from schedlab.eval.standings import ESTIMATES, NO_GAIN, Duel, Standings
from schedlab.eval.statistics import Estimate, combined, geometric_mean
from schedlab.eval.trial import Trial

# A tail of 0 on one trace would otherwise outweigh all the others.
MOST_TAIL_RATIO = 10
OWN_BEST = "each trace's own best baseline"


@dataclass(frozen=True)
class Campaign:
    """One policy's duels, by trace, each against that trace's reference or its best other baseline."""

    standings: Mapping[str, Standings]
    duels: Mapping[str, Duel]

    @property
    def subject(self) -> Trial:
        """On the first trace."""
        return next(iter(self.duels.values())).subject

    def on(self, traces: Collection[str]) -> "Campaign":
        return Campaign(self.standings, {trace: self.duels[trace] for trace in traces})

    @property
    def is_against_one(self) -> bool:
        return all(duel.rival and duel.rival.contender.is_reference for duel in self.duels.values())

    @property
    def with_baselines(self) -> "Campaign":
        standings, duels = self.standings, self.duels.items()
        return Campaign(
            standings, {at: standings[at].duel_with_baselines(duel.subject) for at, duel in duels}
        )

    @cached_property
    def gain(self) -> Estimate:
        """Only where it has a rival on every trace."""
        ratios = []
        for trace, duel in self.duels.items():
            if duel.rival is None:
                return NO_GAIN
            ratios.append(self.standings[trace].ratio(duel.subject, duel.rival))
        sign = next(iter(self.standings.values())).world.objective.sign
        return combined(ratios, [self.standings[trace].source for trace in self.duels]).gain(sign)

    @property
    def tail_ratio(self) -> float | None:
        ratios = [duel.costs.tails.ratio for duel in self.duels.values() if duel.costs]
        return geometric_mean(np.clip(ratios, 1 / MOST_TAIL_RATIO, MOST_TAIL_RATIO)) if ratios else None

    @property
    def is_tail_worse(self) -> bool:
        """One trace has its own allowance for noise, which averages out over several."""
        if len(self.duels) == 1:
            return any(duel.costs and duel.costs.tails.is_worse for duel in self.duels.values())
        return (self.tail_ratio or 0) > 1 + LEAST_ALLOWANCE


class Overall:
    def __init__(self, standings: Mapping[str, Standings], held_out: Collection[str] = ()) -> None:
        self.standings, self.held_out = standings, held_out
        first = next(iter(standings.values()))
        self.split, self.objective, self.tail = first.split, first.world.objective, first.world.tail
        by_name = {trace: {trial.name: trial for trial in each.trials} for trace, each in standings.items()}
        self.trials = {
            trial.name: {trace: trials[trial.name] for trace, trials in by_name.items()}
            for trial in first.trials
            if all(trial.name in trials for trials in by_name.values())
        }
        """By policy and trace. A baseline that doesn't suit every trace is left out."""
        self._rows = by_trace({trace: each.results for trace, each in standings.items()})
        self.contenders = {trial.name: trial.contender for trial in first.trials}
        self.against = first.against.name if first.against else None

    @property
    def heading(self) -> str:
        held_out = f", {len(self.held_out)} of them held out" if self.held_out else ""
        way = "higher" if self.objective.sign > 0 else "lower"
        return (
            f"{len(self.standings)} traces{held_out}, --split {self.split}\n"
            f"{self.objective.label} ({way} is better), as geometric means over the traces; "
            f"gains are over {self.against or OWN_BEST}"
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows for all traces, best first."""
        rows = pd.DataFrame([self._row(name) for name in self.trials])
        return rows.sort_values("gain", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def results(self) -> pd.DataFrame:
        return by_trace({trace: each.results for trace, each in self.standings.items()} | {ALL: self.summary})

    @cached_property
    def campaigns(self) -> list[Campaign]:
        """Whom the verdict is about: the user's own, else the baseline that does best on all traces."""
        ranked = [self.contenders[name] for name in self.summary.policy]
        judged = [each for each in ranked if each.kind != "oracle"]
        own = sorted((each for each in judged if not each.built_in), key=lambda each: each.kind != "learned")
        return [self._campaign_of(each.name) for each in own or judged[:1]]

    def _campaign_of(self, policy: str) -> Campaign:
        duels = {trace: self.standings[trace].duel_of(trial) for trace, trial in self.trials[policy].items()}
        return Campaign(self.standings, duels)

    def _row(self, policy: str) -> dict[str, object]:
        pairs = [(self.standings[trace], trial) for trace, trial in self.trials[policy].items()]
        rows = self._rows[self._rows.policy == policy].set_index("trace")
        means = {trace: self.standings[trace].mean(trial) for trace, trial in self.trials[policy].items()}
        traces = self._where_positive("mean") or list(means)
        sources = [self.standings[trace].source for trace in traces]
        mean = combined([means[trace] for trace in traces], sources).estimate
        ratios = [each.ratio(trial, each.reference) for each, trial in pairs]
        ratio = combined(ratios, [each.source for each, _ in pairs])
        gain = NO_GAIN if rows.gain.isna().any() else ratio.gain(self.objective.sign)
        measures = {name: self._pooled(rows[name]) for name in rows.loc[:, "continuous":"seeds"].columns[:-1]}
        return {
            "policy": policy,
            "kind": "oracle" if (rows.kind == "oracle").any() else rows.kind.iloc[0],
            "metric": self.objective.measure,
            **dict(zip(ESTIMATES, mean + gain, strict=True)),
            **measures,
            "seeds": rows.seeds.min(),
            "unfinished": rows.unfinished.sum(),
            **({"seen_jobs": int(rows.seen_jobs.sum())} if "seen_jobs" in rows else {}),
        }

    def _pooled(self, values: pd.Series) -> float:
        if str(values.name).startswith("max_"):
            return float(values.max(skipna=False))
        traces = self._where_positive(str(values.name))
        return geometric_mean(values[traces].to_numpy(float)) if traces else float(values.mean(skipna=False))

    def _where_positive(self, column: str) -> list[str]:
        """The traces on which no policy has 0 there. One would make a geometric mean 0, whatever the rest."""
        least = self._rows.groupby("trace")[column].min()
        return list(least.index[least > 0])


def by_trace(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, whose first column is `trace`."""
    table = pd.concat(tables, names=["trace"]).reset_index("trace").reset_index(drop=True)
    return table.assign(seen_jobs=table.seen_jobs.fillna(0).astype(int)) if "seen_jobs" in table else table
