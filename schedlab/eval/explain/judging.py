"""How much of a policy's gain its formula keeps, measured as `compare` does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from schedlab.agents.catalogue import standard_in
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.world import World
from schedlab.eval.contenders import Contender, gather
from schedlab.eval.explain.options import ExplainOptions
from schedlab.eval.standings import Standings
from schedlab.eval.trial import Trial, run_trial
from schedlab.eval.units import number, percent
from schedlab.progress import each_of


@dataclass(frozen=True)
class Judgement:
    standings: Standings
    policy: Trial
    formula: Trial
    rivals: dict[Trial, str]
    """The baselines that gains are over, each with what it is."""

    def kept(self, rival: Trial) -> float:
        """The formula's gain over the policy's. NaN where that is none."""
        own, formulas = (self.standings.gain(trial, rival).value for trial in (self.policy, self.formula))
        return formulas / own if own > 0 else math.nan

    def is_sure(self, rival: Trial) -> bool:
        """Whether the policy's gain can be told from none, so that a share of it means something."""
        return self.standings.gain(self.policy, rival).low > 0 and not self.formula.unfinished

    @cached_property
    def results(self) -> pd.DataFrame:
        roles = {self.policy: "the policy", self.formula: "its formula"} | self.rivals
        rows = [(trial.name, role, trial.scores.mean, self._kept(trial)) for trial, role in roles.items()]
        return pd.DataFrame(rows, columns=["policy", "role", "mean", "kept"])

    def _kept(self, trial: Trial) -> float:
        return self.kept(trial) if trial in self.rivals else math.nan

    def sentences(self) -> Iterator[str]:
        for trial in (self.policy, self.formula):
            if trial.unfinished:
                yield f"{trial.name} didn't finish every replay, so there is no gain to share."
                return
        lead = self.standings.gain(self.formula, self.policy)
        label, means = (
            self.standings.world.objective.label,
            (self.formula.scores.mean, self.policy.scores.mean),
        )
        yield (
            f"The formula's {label} is {number(means[0])}, and the policy's {number(means[1])}: a gain of "
            f"{percent(lead.value)} ({percent(lead.low)} to {percent(lead.high)}, at 95%)."
        )
        for rival, role in self.rivals.items():
            yield f"Over {rival.name}, {role}, {self._share(rival)}"

    def _share(self, rival: Trial) -> str:
        if rival.unfinished:
            return "no gain can be told, as it didn't finish every replay."
        own, formulas = (self.standings.gain(trial, rival) for trial in (self.policy, self.formula))
        gains = f"the policy gains {percent(own.value)} and the formula {percent(formulas.value)}"
        if not own.value > 0:
            return f"{gains}, so there is no gain to keep."
        share = self.kept(rival)
        kept = f"{gains}, which keeps {f'{share:.0%}' if share > 0 else 'none'} of it."
        if self.is_sure(rival):
            return kept
        interval = f"{percent(own.low)} to {percent(own.high)}"
        return f"{kept} That says little, as the policy's own gain may be none ({interval})."


def rivals_of(world: World, others: Sequence[Contender], against: str | None) -> list[Contender]:
    """The standard baseline, and then those of which the best counts. `others` came with the policy."""
    standard, *named = (
        gather(world, [name], NO_OWN_CODE)[0] for name in (standard_in(world), against) if name
    )
    rest = named or [each for each in others if each.kind == "baseline"]
    return [standard, *(each for each in rest if each.name != standard.name)]


def judge(world: World, contenders: Sequence[Contender], options: ExplainOptions) -> Judgement:
    """`contenders` are the policy, its formula and `rivals_of`."""
    split, threads = options.split, options.threads
    trials = [run_trial(world, each, split, threads) for each in each_of(contenders, "Playing {}")]
    policy, formula, standard, *others = trials
    standings, rivals = (
        Standings(world, split, trials, is_as_logged=False),
        {standard: "the standard baseline"},
    )
    if options.against:
        rivals |= dict.fromkeys(others, "the baseline named")
    elif others:
        best = next(trial for trial in standings.trials if trial not in (policy, formula))
        rivals[best] = "the standard and best baseline" if best is standard else "the best baseline"
    return Judgement(standings, policy, formula, rivals)
