"""What the trials on one workload add up to: the table of results, and who is to be judged against whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab.agents.overlap import overlap_of
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.fidelity import Fidelity
from schedlab.eval.payers import Costs, by_group
from schedlab.eval.record import RECORDED, record_of
from schedlab.eval.statistics import Estimate, Ratio, mean_of, ratio_of
from schedlab.eval.trial import Trial
from schedlab.traces.splits import Split

ESTIMATES = ("mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high")
NO_GAIN = Estimate(np.nan, np.nan, np.nan)
HARDLY = 0.01


@dataclass(frozen=True)
class Duel:
    subject: Trial
    rival: Trial | None

    @cached_property
    def costs(self) -> Costs | None:
        own, rival = self.subject.waits, self.rival.waits if self.rival else None
        return Costs(own, rival) if own and rival else None


class Standings:
    def __init__(
        self, world: World, split: Split, trials: Sequence[Trial], is_as_logged: bool = True
    ) -> None:
        """Unless the world `is_as_logged`, what the log recorded says nothing of it."""
        self.world, self.split, self.replays = world, split, world.splits.replays(split)
        self.overlaps = {trial: overlap_of(world, trial.contender.trained_on, split) for trial in trials}
        self.trials = sorted(trials, key=lambda trial: (self.is_unjudged(trial), self._rank(trial)))
        self.baselines = [trial for trial in self.trials if trial.contender.kind == "baseline"]
        self.best_baseline = self.baselines[0]
        if np.isnan(self.best_baseline.scores.mean):
            raise SchedlabError("no baseline finished every episode, so there is nothing to compare with.")
        self.against = next((trial for trial in trials if trial.contender.is_reference), None)
        self.reference = self.against or self.best_baseline
        """Gains are over it."""
        if self.is_unjudged(self.reference) or (self.reference.unfinished and self.against):
            fault = (
                "has seen some of these jobs"
                if self.is_unjudged(self.reference)
                else "didn't finish them all"
            )
            raise SchedlabError(f"{self.reference.name} {fault}, so no gain can be over it. Drop --against.")
        record = record_of(world, split) if is_as_logged else None
        has_replay = any(trial.waits_by_period for trial in self.baselines)
        self.fidelity = Fidelity(record, self.baselines) if record and has_replay else None

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row a policy, best first, and then what the log recorded.

        - `trace` is there only with several traces: a name, or `all`.
        - `policy` and `kind` are its name, and `learned`, `baseline`, `oracle` or `recorded`.
        - `metric` names the objective, and `mean`, `ci_low` and `ci_high` give it over replays and seeds.
        - `gain`, `gain_low` and `gain_high` are percent over the best baseline. Positive is better.
        - `continuous` is the objective in one full replay that isn't shaken.
        - The world's other measures follow: the mean over replays and seeds, or the worst for `max_*`.
        - `seeds` and `unfinished` count the runs that are pooled, and the episodes that didn't end.
        - `seen_jobs` counts the split's jobs that it was trained on, if any policy has some.
        """
        recorded = [self._recorded_row(self.fidelity)] if self.fidelity else []
        results = pd.DataFrame([*map(self._row, self.trials), *recorded])
        seen = [self.overlaps[trial].jobs for trial in self.trials] + [0] * len(recorded)
        return results.assign(seen_jobs=seen) if any(seen) else results

    @property
    def waits(self) -> pd.DataFrame | None:
        """A row for each policy and group of jobs. None where no time passes."""
        tables = {trial.name: by_group(trial.waits) for trial in self.trials if trial.waits}
        if not tables:
            return None
        table = pd.concat(tables, names=["policy"]).reset_index("policy").drop(columns="place")
        return table.rename(columns={"mean": "mean_s", "longest": "max_s"})

    @property
    def heading(self) -> str:
        objective = self.world.objective
        return (
            f"{self.world.description}, --split {self.split}\n"
            f"{objective.label} ({'higher' if objective.sign > 0 else 'lower'} is better), in {self.played}"
            + (f"; gains are over {self.against.name}" if self.against else "")
        )

    @property
    def source(self) -> str:
        """The same for one log, or the generator, under any options."""
        trace = getattr(self.world.options, "trace", None)
        return str(Path(trace).resolve()) if isinstance(trace, str) else ""

    @property
    def played(self) -> str:
        replays = self.replays
        what = "shaken replays" if replays.are_shaken else "episodes"
        lead_in = f", after a lead-in of {replays.lead_in:,}" if replays.lead_in else ""
        return f"{len(replays.episodes)} {what} of {replays.jobs:,} jobs{lead_in}"

    @property
    def baselines_tie(self) -> bool:
        best, *others = (trial.scores.replays for trial in self.baselines)
        return bool(others) and all(np.array_equal(scores, best) for scores in others)

    @property
    def hardly_queues(self) -> bool:
        """Whether no baseline has a tail of waits, and the objective hardly tells them apart."""
        means = [trial.scores.mean for trial in self.baselines]
        return bool(np.allclose(means, means[0], rtol=HARDLY, atol=0)) and all(
            trial.waits is not None and not trial.waits.replays["tail"].any() for trial in self.baselines
        )

    @cached_property
    def duels(self) -> list[Duel]:
        """Whom the verdict is about (the user's own, else the best baseline), each with its rival."""
        judged = [trial for trial in self.trials if trial.contender.kind != "oracle"]
        own = [trial for trial in judged if not trial.contender.built_in]
        subjects = sorted(own, key=lambda trial: trial.contender.kind != "learned") or [self.best_baseline]
        return [self.duel_of(subject) for subject in subjects]

    def duel_of(self, subject: Trial) -> Duel:
        rivals = (self.reference, *self.baselines)
        return Duel(subject, next((trial for trial in rivals if trial is not subject), None))

    def duel_with_baselines(self, subject: Trial) -> Duel:
        """Whatever `--against` names."""
        return Duel(subject, next((trial for trial in self.baselines if trial is not subject), None))

    def is_unjudged(self, trial: Trial) -> bool:
        """Whether a split that should be held out holds its jobs, so that it gets no gain and no rank."""
        return self.split in ("test", "validation") and self.overlaps[trial].jobs > 0

    def mean(self, trial: Trial) -> Ratio:
        return mean_of(trial.scores, self.world.objective.least, self.world.objective.most)

    def ratio(self, trial: Trial, reference: Trial) -> Ratio:
        """Of their objectives. `statistics.combined` joins those of several traces."""
        objective = self.world.objective
        return ratio_of(trial.scores, reference.scores, objective.least, objective.most)

    def gain(self, trial: Trial, reference: Trial) -> Estimate:
        if trial is reference and np.isfinite(trial.scores.mean):
            return Estimate(0.0, 0.0, 0.0)
        return self.ratio(trial, reference).gain(self.world.objective.sign)

    def _rank(self, trial: Trial) -> float:
        return float(np.nan_to_num(-self.world.objective.sign * trial.scores.mean, nan=np.inf))

    def _recorded_row(self, fidelity: Fidelity) -> dict[str, object]:
        measures, metric = self.world.measure(fidelity.record.schedule), self.world.objective.measure
        others = {name: value for name, value in measures.items() if name != metric}
        names = {"policy": RECORDED, "kind": RECORDED, "metric": metric}
        return (
            names
            | dict.fromkeys(("mean", "continuous"), measures[metric])
            | others
            | {"seeds": 1, "unfinished": 0}
        )

    def _row(self, trial: Trial) -> dict[str, object]:
        metric = self.world.objective.measure
        gain = NO_GAIN if self.is_unjudged(trial) else self.gain(trial, self.reference)
        names = self.best_baseline.episodes.loc[:, "finished":].columns[1:].drop(metric)
        measures = {
            name: values.max(skipna=False) if name.startswith("max_") else values.mean(skipna=False)
            for name, values in trial.headline.reindex(columns=names).items()
        }
        return {
            "policy": trial.name,
            "kind": "oracle" if self.world.reveals_future else trial.contender.kind,
            "metric": metric,
            **dict(zip(ESTIMATES, self.mean(trial).estimate + gain, strict=True)),
            "continuous": trial.in_full_replay(metric),
            **measures,
            "seeds": len(trial.contender.members),
            "unfinished": trial.unfinished,
        }
