"""The verdict: a paragraph on each of the user's policies."""

import math

import pandas as pd

from schedlab.agents.catalogue import without_oracles
from schedlab.envs.checks.outcomes import NAMED_GROUPS
from schedlab.envs.world import Tail
from schedlab.eval.payers import Costs, Tails
from schedlab.eval.standings import Duel, Standings
from schedlab.eval.statistics import Estimate, quotient
from schedlab.eval.trial import Trial
from schedlab.eval.units import durations, number, percent, shortened
from schedlab.eval.waits import PERCENTILE

ALL_ORACLES = (
    "Every policy here is an oracle: it is told what no real scheduler can know, so these results don't "
    "carry over to a real cluster."
)
ONE_SEED = "It has one seed, so the spread across seeds is unknown, and the interval leaves it out."
UNKNOWN_OVERLAP = (
    "Whether it was trained on these jobs is unknown: its checkpoint has format 1, which doesn't record "
    "them, and its log has moved or changed."
)
UNKNOWN_ORIGIN = (
    "Whether it was trained on these jobs is unknown, as it has no `observation_space` of a schedlab "
    "environment to tell."
)
BEATS, TRADES, LOSES, TIES = "beats", "makes a trade against", "loses to", "can't be told apart from"
# The verdict tells of a longest wait that is so many times the rival's.
FAR_LONGER = 2
WHO = {
    "size": "jobs of {}",
    "length": "jobs lasting {}",
    "partition": "jobs in partition {}",
    "user": "the jobs of user {}",
    "service": "the requests for {}",
}


def verdict_on(standings: Standings) -> str:
    """A line for each."""
    lines = [_on(standings, duel) for duel in standings.duels]
    if standings.fidelity and not standings.fidelity.is_trusted:
        lines.append(standings.fidelity.warning)
    return "\n".join([ALL_ORACLES, *lines] if standings.world.reveals_future else lines)


def outcome_of(gain: Estimate, is_tail_worse: bool) -> str:
    if gain.low > 0:
        return TRADES if is_tail_worse else BEATS
    return LOSES if gain.high < 0 else TIES


def in_words(gain: Estimate) -> str:
    if math.isinf(gain.value):
        return f"{'better' if gain.value > 0 else 'worse'}, by no ratio since the other's is 0"
    how = f"{percent(abs(gain.value), '')} {'better' if gain.value > 0 else 'worse'}"
    interval = f"a gain of {percent(gain.low)} to {percent(gain.high)}, at 95%"
    return f"{how if gain.value else 'the same'} ({interval})"


def have_all_joined(standings: Standings) -> bool:
    return without_oracles(standings.world).keys() <= {trial.name for trial in standings.baselines}


def has_one_seed(trial: Trial) -> bool:
    return trial.contender.kind == "learned" and len(trial.contender.members) == 1


def _on(standings: Standings, duel: Duel) -> str:
    subject, rival, costs, tail = duel.subject, duel.rival, duel.costs, standings.world.tail
    label, overlap = standings.world.objective.label, standings.overlaps[subject]
    if overlap.jobs:
        return _withheld(standings, subject, overlap.jobs)
    if subject.unfinished:
        return f"{subject.name} loses: it leaves {subject.unfinished} episodes unfinished."
    if rival is None or math.isnan(rival.scores.mean):
        return f"{subject.name} has a {label} of {number(subject.scores.mean)}, and no rival."
    gain = standings.gain(subject, rival)
    outcome = outcome_of(gain, costs is not None and costs.tails.is_worse)
    sentences = [f"{subject.name} {outcome} {_described(standings, rival)}: its {label} is {in_words(gain)}."]
    if costs and tail and outcome != LOSES:
        sentences += [_on_tails(costs.tails, tail, outcome)]
        if payers := payers_in_words(costs, tail, outcome):
            sentences.append(f"Who pays: {payers}.")
    sentences += [ONE_SEED] * has_one_seed(subject) + [unknown_overlap(subject)] * (not overlap.is_known)
    if (best := standings.duel_with_baselines(subject).rival) and best is not rival:
        how = in_words(standings.gain(subject, best))
        sentences.append(f"Beside {_described(standings, best)}, it is {how}.")
    return " ".join(sentences)


def unknown_overlap(trial: Trial) -> str:
    return UNKNOWN_ORIGIN if None in trial.contender.trained_on else UNKNOWN_OVERLAP


def _on_tails(tails: Tails, tail: Tail, outcome: str) -> str:
    what = "share of dropped jobs" if tails.are_dropped else f"{PERCENTILE}th percentile of {tail.noun}s"
    figures = _against(tails.own, tails.rival, tails.are_dropped)
    how = "worse" if tails.is_worse else "no worse" if tails.ratio <= 1 else "worse only within the noise"
    return f"{'But its' if outcome == TRADES else 'Its'} {what} is {how}: {figures}."


def payers_in_words(costs: Costs, tail: Tail, outcome: str) -> str:
    """The worst off by size, length and user. A trade names its payers even if they pay little."""
    payers = costs.worse_off.head(1) if outcome == TRADES and costs.payers.empty else costs.payers
    clauses = [_on_group(row, tail) for _, row in payers.drop_duplicates("by").iterrows()]
    own, rival = costs.longest
    if own > rival and (own >= FAR_LONGER * rival or (outcome == TRADES and not clauses)):
        clauses.append(f"a typical replay's longest {tail.noun} is {_against(own, rival)}")
    return "; ".join(clauses)


def who_in(group: pd.Series) -> str:
    return WHO[group.by].format(shortened(group.group) if group.by in NAMED_GROUPS else group.group)


def _on_group(row: pd.Series, tail: Tail) -> str:
    who = who_in(row)
    own, rival = row[row.burden], row[f"{row.burden}_rival"]
    if row.burden == "dropped":
        return f"{who} were dropped more often ({_against(own, rival, are_shares=True)})"
    how = f"{quotient(own, rival):.1f} times as long" if own < 100 * rival else "far longer"
    return f"{who} {tail.verb} {how} ({_against(own, rival)})"


def _against(own: float, rival: float, are_shares: bool = False) -> str:
    pair = (percent(100 * each, "") for each in (own, rival)) if are_shares else durations(own, rival)
    return " against ".join(pair)


def _withheld(standings: Standings, subject: Trial, seen: int) -> str:
    split, splits = standings.split, standings.world.splits
    if standings.overlaps[subject].held_nothing_out:
        return (
            f"No verdict on {subject.name}: it was trained on the {seen:,} jobs that are held out here. "
            "Give the --scenario that it was trained in, or train it anew."
        )
    how = "trained or chosen" if split == "test" else "trained"
    jobs = len(splits.span("all" if splits.share_jobs else split))  # A plain pool's splits draw from all.
    return (
        f"No verdict on {subject.name}: it was {how} on {seen:,} of these {jobs:,} jobs. "
        "Compare it on later jobs, such as the test split of the whole log that it was trained on."
    )


def _described(standings: Standings, rival: Trial) -> str:
    if rival is standings.against and rival is not standings.best_baseline:
        return rival.name
    rank = "best" if rival is standings.best_baseline else "next best"
    role = f"the {rank} baseline" if have_all_joined(standings) else f"the {rank} of the baselines named"
    return f"{role}, {rival.name}"
