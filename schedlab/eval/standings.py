"""What the trials add up to: the table of results, and who is to be judged against whom."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from schedlab.agents.overlap import overlap_of
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.statistics import Bootstrap, Estimate
from schedlab.eval.trial import Trial
from schedlab.traces.splits import Split

ESTIMATES = ("mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high")


class Standings:
    def __init__(self, world: World, split: Split, trials: Sequence[Trial]) -> None:
        self.world, self.split, self.windows = world, split, world.splits.windows(split)
        self.overlaps = {
            trial: overlap_of(world, trial.contender.metadata_of_runs, split) for trial in trials
        }
        self.trials = sorted(trials, key=lambda trial: (self.is_unjudged(trial), self._rank(trial)))
        self._bootstrap = Bootstrap(len(self.windows.episodes), self.windows.block)
        self.baselines = [trial for trial in self.trials if trial.contender.kind == "baseline"]
        self.best_baseline = self.baselines[0]
        if np.isnan(self.best_baseline.windows).any():
            raise SchedlabError("no baseline finished every episode, so there is nothing to compare with.")

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row a policy, best first."""
        results = pd.DataFrame([self._row(trial) for trial in self.trials])
        seen = [self.overlaps[trial].jobs for trial in self.trials]
        return results.assign(seen_jobs=seen) if any(seen) else results

    @property
    def heading(self) -> str:
        objective, episodes = self.world.objective, self.windows.episodes
        return (
            f"{self.world.description}, --split {self.split}\n"
            f"{objective.label} ({'higher' if objective.sign > 0 else 'lower'} is better), "
            f"in {len(episodes)} windows of {episodes[0].length:,} jobs and in a full replay"
        )

    @property
    def baselines_tie(self) -> bool:
        best, *others = self.baselines
        return bool(others) and all(np.array_equal(trial.windows, best.windows) for trial in others)

    @cached_property
    def duels(self) -> list[tuple[Trial, Trial | None]]:
        """Whom the verdict is about (the user's own, else the best baseline), each with its rival."""
        judged = [trial for trial in self.trials if trial.contender.kind != "oracle"]
        own = [trial for trial in judged if not trial.contender.built_in]
        subjects = sorted(own, key=lambda trial: trial.contender.kind != "learned") or [self.best_baseline]
        return [
            (each, next((trial for trial in self.baselines if trial is not each), None)) for each in subjects
        ]

    @property
    def unproven_leaders(self) -> Iterator[tuple[Trial, Trial]]:
        """A duel's two, if the first is ahead in every window and the windows are too few to prove it."""
        sign = self.world.objective.sign
        pairs = [
            (subject, rival) for subject, rival in self.duels if rival and not self.overlaps[subject].jobs
        ]
        for leader, other in dict.fromkeys(tuple(sorted(pair, key=self._rank)) for pair in pairs):
            # Seeds are averaged first, since more windows don't narrow what their spread adds to an interval.
            ahead, behind = (trial.windows.mean(0, keepdims=True) for trial in (leader, other))
            if self._bootstrap.gain(ahead, behind, sign).low <= 0 and (sign * (ahead - behind) > 0).all():
                yield leader, other

    def is_unjudged(self, trial: Trial) -> bool:
        """Whether a split that should be held out holds its jobs, so that it gets no gain and no rank."""
        return self.split in ("test", "validation") and self.overlaps[trial].jobs > 0

    def _rank(self, trial: Trial) -> float:
        return float(np.nan_to_num(-self.world.objective.sign * trial.windows.mean(), nan=np.inf))

    def gain(self, trial: Trial, reference: Trial) -> Estimate:
        return self._bootstrap.gain(trial.windows, reference.windows, self.world.objective.sign)

    def _row(self, trial: Trial) -> dict[str, object]:
        metric = self.world.objective.measure
        mean, gain = self._bootstrap.mean(trial.windows), self.gain(trial, self.best_baseline)
        if self.is_unjudged(trial):
            gain = Estimate(np.nan, np.nan, np.nan)
        names = self.best_baseline.episodes.loc[:, "finished":].columns[1:]
        replays = trial.continuous.reindex(columns=names)
        measures = {
            name: values.max(skipna=False) if name.startswith("max_") else values.mean(skipna=False)
            for name, values in replays.items()
        }
        return {
            "policy": trial.name,
            "kind": "oracle" if self.world.reveals_future else trial.contender.kind,
            "metric": metric,
            **dict(zip(ESTIMATES, mean + gain, strict=True)),
            "continuous": measures.pop(metric),
            **measures,
            "seeds": len(trial.contender.members),
            "unfinished": int((~trial.episodes.finished).sum()),
        }
