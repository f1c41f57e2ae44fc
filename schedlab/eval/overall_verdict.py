"""The verdict, the notes and the table by trace, where several traces are compared."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from schedlab.agents.overlap import overlap_of
from schedlab.eval import verdict
from schedlab.eval.fidelity import CAUTION
from schedlab.eval.overall import Campaign, Overall
from schedlab.eval.table import interval, notes_on_load
from schedlab.eval.units import number, percent
from schedlab.eval.waits import PERCENTILE

BEST_OF_EACH = "the traces' best baselines"


def verdict_on_all(overall: Overall) -> str:
    """A line for each policy of the user's, and another if traces were held out."""
    lines = [line for campaign in overall.campaigns for line in _on(overall, campaign)]
    if told := [trace for trace, each in overall.standings.items() if each.world.reveals_future]:
        lines.insert(0, f"On {', '.join(told)}: {verdict.ALL_ORACLES}")
    if far := [
        trace for trace, each in overall.standings.items() if each.fidelity and not each.fidelity.is_trusted
    ]:
        lines.append(
            f"The simulator is too far from the recorded waits to be trusted on {', '.join(far)}. {CAUTION}"
        )
    return "\n".join(lines)


def notes_on_all(overall: Overall, notes: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """From each trace's `notes`. What they say of their logs is left to the report."""
    traces, has_caveats = defaultdict(list), False
    for trace, standings in overall.standings.items():
        for note in [*notes[trace], *notes_on_load(standings)]:
            if note in standings.world.caveats:
                has_caveats = True
            else:
                traces[note].append(trace)
    for note, some in traces.items():
        yield note if len(some) == len(notes) else f"on {', '.join(some)}, {note}"
    is_oracle = [overall.contenders[name].kind == "oracle" for name in overall.summary.policy]
    for oracle in overall.summary[is_oracle].dropna(subset="gain").head(1).itertuples():
        how = f"{percent(oracle.gain, '')} better" if oracle.gain > 0 else "no better"
        yield f"{oracle.policy}, which reads the future, is {how} than {overall.against or BEST_OF_EACH}."
    if has_caveats:
        yield "the report has further notes under each trace, such as on rows that were dropped."


def table_by_trace(overall: Overall) -> pd.DataFrame:
    """For each policy that the verdict is about, a row a trace."""
    rows = []
    for campaign in overall.campaigns:
        for trace, duel in campaign.duels.items():
            standings, own, rival = overall.standings[trace], duel.subject, duel.rival
            gain = campaign.on([trace]).gain if not standings.is_unjudged(own) else None
            row = {
                "trace": f"{trace} (held out)" if trace in overall.held_out else trace,
                "policy": own.name,
                "rival": rival.name if rival else "-",
                "mean": number(own.scores.mean),
                "rival's": number(rival.scores.mean) if rival else "-",
                "gain": percent(gain.value) if gain else "-",
                "95% interval": interval(gain.low, gain.high) if gain else "",
            }
            tail = percent(100 * (duel.costs.tails.ratio - 1)) if gain and duel.costs else "-"
            rows.append(row | ({"tail": tail} if overall.tail else {}))
    return pd.DataFrame(rows)


def _on(overall: Overall, campaign: Campaign) -> Iterator[str]:
    subject, count = campaign.subject, len(campaign.duels)
    if refusal := _refusal(campaign):
        yield refusal
    else:
        worst = min(campaign.duels, key=lambda trace: campaign.on([trace]).gain.value)
        is_known = all(
            overall.standings[trace].overlaps[duel.subject].is_known for trace, duel in campaign.duels.items()
        )
        sentences = [
            *_judged(overall, campaign, "On both traces" if count == 2 else f"On all {count} traces"),
            f"It does worst on {worst}, where it is {verdict.in_words(campaign.on([worst]).gain)}.",
            *_payers(overall, campaign),
            *[verdict.ONE_SEED] * verdict.has_one_seed(subject),
            *[verdict.unknown_overlap(subject)] * (not is_known),
        ]
        yield " ".join(sentences)
    # A suite's mark says nothing of a policy that was trained without that suite.
    runs = subject.contender.trained_on
    unseen = [
        trace
        for trace in overall.held_out
        if not overlap_of(overall.standings[trace].world, runs, "all").jobs
    ]
    if unseen and not _refusal(campaign.on(unseen)):
        yield " ".join(_judged(overall, campaign.on(unseen), f"On the held-out {', '.join(unseen)}"))
    if seen := [trace for trace in overall.held_out if trace not in unseen]:
        yield f"{subject.name} was trained on jobs of {', '.join(seen)}, which it doesn't count as held out."


def _refusal(campaign: Campaign) -> str | None:
    name, duels = campaign.subject.name, campaign.duels
    if seen := [trace for trace in duels if campaign.standings[trace].overlaps[duels[trace].subject].jobs]:
        return f"No verdict on {name}: it has seen some of these jobs, in {', '.join(seen)}."
    if unfinished := [trace for trace, duel in duels.items() if duel.subject.unfinished]:
        return f"{name} loses: it leaves episodes of {', '.join(unfinished)} unfinished."
    return f"{name} lacks a rival on some trace." if math.isnan(campaign.gain.value) else None


def _judged(overall: Overall, campaign: Campaign, where: str) -> Iterator[str]:
    outcome = verdict.outcome_of(campaign.gain, campaign.is_tail_worse)
    best = "best other" if campaign.subject.contender.kind == "baseline" else "best"
    all_joined = all(verdict.have_all_joined(overall.standings[trace]) for trace in campaign.duels)
    rivals = f"{best} baseline" if all_joined else f"{best} of the baselines named"
    rivals = f"each trace's {rivals}" if len(campaign.duels) > 1 else f"the {rivals}"
    how, rival = verdict.in_words(campaign.gain), overall.against if campaign.is_against_one else rivals
    yield f"{where}, {campaign.subject.name} {outcome} {rival}: its {overall.objective.label} is {how}."
    if overall.tail and (ratio := campaign.tail_ratio) is not None and outcome != verdict.LOSES:
        worse = [trace for trace in campaign.duels if campaign.on([trace]).is_tail_worse]
        yield (
            f"{'But its' if outcome == verdict.TRADES else 'Its'} tail of {overall.tail.noun}s, at the "
            f"{PERCENTILE}th percentile, is {ratio:.2f} times the rivals'"
            f"{', and is worse on ' + ', '.join(worse) if worse else ''}."
        )
    if campaign.is_against_one and not math.isnan((gain := campaign.with_baselines.gain).value):
        yield f"Beside {rivals}, it is {verdict.in_words(gain)}."


def _payers(overall: Overall, campaign: Campaign) -> Iterator[str]:
    """On the trace where the tail is worst, of those where someone pays."""
    outcome = verdict.outcome_of(campaign.gain, campaign.is_tail_worse)
    costs = {trace: duel.costs for trace, duel in campaign.duels.items() if duel.costs}
    if overall.tail is None or outcome == verdict.LOSES:
        return
    for trace in sorted(costs, key=lambda trace: -costs[trace].tails.ratio):
        if payers := verdict.payers_in_words(costs[trace], overall.tail, outcome):
            yield f"Who pays on {trace}: {payers}."
            return
