"""Why one job waited, or was put where it was, in plain sentences."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.envs.arrays import FINISHED
from schedlab.envs.kinds import Feature
from schedlab.envs.narrator import Narrator, narrator_of
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.explain.choices import Choices, features_of, joined
from schedlab.eval.explain.drivers import blame, groups_of
from schedlab.eval.explain.following import Journey, Loss, Placing, follow, follow_record
from schedlab.eval.explain.witness import Witness
from schedlab.eval.rollout import play
from schedlab.eval.units import duration, shortened
from schedlab.progress import doing

MOST_DUELS, MOST_NAMED, MOST_PLACINGS, LEAST_BLAME = 200, 3, 3, 0.1


def story_of(
    world: World, policy: Policy, job_id: str, witness: Callable[[str], Witness], rng: np.random.Generator
) -> list[str]:
    """Paragraphs about the replay that `schedlab replay` writes. `witness` takes a kind's name."""
    episode = world.splits.full_replay("all")
    with doing("Replaying the workload"):
        played = play(world, policy, episode, threads=1)
    if played.turns["status"][0] != FINISHED:
        raise SchedlabError(f"the policy didn't finish the replay in {played.turns['steps'][0]:,} steps.")
    schedule = played.schedule(0)
    job, narrator = _row_of(schedule, job_id), narrator_of(world, schedule)
    if narrator is None and world.state_type:
        raise SchedlabError(f"the {world.name} world doesn't tell which job a decision is about. Drop --job.")
    with doing(f"Following job {shortened(job_id)}"):
        journey = (
            follow(world, policy, episode, narrator, job)
            if narrator
            else follow_record(world, policy, episode, job)
        )
        story = _Story(narrator or Narrator(world, schedule), job, journey, witness, rng)
        return [" ".join(sentences) for part in story.parts() if (sentences := list(part))]


def _row_of(schedule: pd.DataFrame, job_id: str) -> int:
    ids = schedule.job_id.astype(str)
    if not len(rows := np.flatnonzero(ids == job_id)):
        first, last = (shortened(ids.iloc[at]) for at in (0, -1))
        raise SchedlabError(
            f"the replay has no job '{shortened(job_id)}'. Its jobs run from '{first}' to '{last}', "
            "and `schedlab replay` lists them."
        )
    return int(rows[0])


@dataclass
class _Story:
    narrator: Narrator
    job: int
    journey: Journey
    witness: Callable[[str], Witness]
    rng: np.random.Generator

    def parts(self) -> Iterator[Iterator[str]]:
        yield self._times()
        yield self._decisions()
        if losses := self._losses:
            some = [losses[at] for at in np.unique(np.linspace(0, len(losses) - 1, MOST_DUELS).astype(int))]
            duels = [self._duel(loss.choices) for loss in some]
            yield self._reasons(duels, is_loss=True)
        placed = [each for each in self.journey.placings if not each.choices.stopped[0]]
        yield from map(self._placing, placed[:MOST_PLACINGS])
        if len(placed) > MOST_PLACINGS:
            yield iter([f"{_count(len(placed) - MOST_PLACINGS, 'more decision')} of that kind followed."])

    @property
    def _losses(self) -> list[Loss]:
        """To go second in the same moment is no loss, if it is served then."""
        start, tail = self.narrator.schedule.start.iloc[self.job], self.narrator.world.tail
        served = {start} if tail and tail.column == "start" else set(self.journey.picked)
        return [loss for loss in self.journey.losses if loss.time not in served]

    def _times(self) -> Iterator[str]:
        world, schedule = self.narrator.world, self.narrator.schedule
        row, name = schedule.iloc[self.job], f"Job {self._name(self.job)}"
        if world.tail is None:
            yield f"{name} was number {self.job + 1:,} to arrive. No time passes here, so it didn't wait."
            return
        start = (
            "never started"
            if pd.isna(row.start)
            else "started at once"
            if row.start == row.submit
            else f"started {duration(row.start - row.submit)} later"
        )
        yield f"{name} arrived {duration(row.submit - schedule.submit.min())} into the replay, and {start}."
        if world.tail.column != "start" and np.isfinite(delay := world.delays(schedule)[self.job]):
            yield f"Its {world.tail.noun} was {duration(delay)} in all."
        for spell in sorted(self.narrator.spells(self.job, self.journey.passed_over), reverse=True):
            if spell.seconds > 0:
                yield f"For {duration(spell.seconds)} {spell.cause}."
        if holders := self.journey.holders:
            holder, mostly = self._name(holders.most_common(1)[0][0]), "mostly " * (len(holders) > 1)
            yield f"The reservation that kept it out was {mostly}that of job {holder}."

    def _decisions(self) -> Iterator[str]:
        journey, losses = self.journey, self._losses
        declined = len(journey.passed_over) + sum(int(each.choices.stopped[0]) for each in journey.placings)
        outcomes = [
            f"{what} {_times(count)}"
            for what, count in (
                ("took another job instead", len(losses)),
                ("stopped without serving it", declined),
                ("took it", len(journey.picked)),
                ("made it yield", journey.yields),
            )
            if count
        ]
        if journey.picked and len(outcomes) == 1:
            yield "The policy never preferred another job to it."
        elif outcomes:
            yield f"The policy {_listed(outcomes)}."
        elif not journey.placings:
            yield "The policy had no say: no decision left it a choice about this job."
        yield from self.narrator.remarks(self.job, journey.picked)
        if winners := Counter(loss.winner for loss in losses):
            first = winners.most_common(MOST_NAMED)
            is_even, named = first[0][1] == 1, [self._name(job) for job, _ in first]
            if not is_even:
                named = [f"{name} ({_times(count)})" for name, (_, count) in zip(named, first, strict=True)]
            many = f"{len(winners):,} jobs, {'such as' if is_even else 'most often to'}"
            whom = many if len(winners) > len(first) else "jobs" if first[1:] else "job"
            yield f"It lost to {whom} {_listed(named)}."

    def _placing(self, placing: Placing) -> Iterator[str]:
        choices, places = placing.choices, [shortened(place) for place in placing.places]
        taken, everyone = int(choices.taken[0]), np.arange(len(places))
        if len(places) == 1:
            yield f"The policy chose {places[0]}, the only candidate."
            return
        second = self._favourite(choices, everyone[everyone != taken])
        yield f"Among {len(places):,} candidates, the policy chose {places[taken]}."
        yield f"Next came {places[second]}."
        yield from self._reasons([choices.among(np.sort([taken, second]))], is_loss=False)

    def _favourite(self, choices: Choices, rows: np.ndarray) -> int:
        return (
            int(rows[self.witness(choices.kind.name).ask(choices.among(rows))[0]])
            if rows[1:].size
            else int(rows[0])
        )

    def _duel(self, choices: Choices) -> Choices:
        """The winner, and the best of the job's own candidates."""
        taken, everyone = int(choices.taken[0]), np.arange(choices.counts[0])
        return choices.among(np.sort([taken, self._favourite(choices, everyone[everyone != taken])]))

    def _reasons(self, some: Sequence[Choices], *, is_loss: bool) -> Iterator[str]:
        kind = some[0].kind
        witness, every = self.witness(kind.name), joined(kind, some)
        if not witness.is_the_policy:
            yield "The policy goes by more than features, so these reasons are those of an imitation."
        duels = every.where(witness.ask(every) == every.taken)
        if not len(duels):
            yield "No feature of the two explains that choice."
            return
        groups = [group for group in groups_of(witness.ask, witness.seen, self.rng) if group[0] < duels.width]
        shares = blame(witness.ask, duels, groups, self.rng)
        winners, losers = (duels.values[duels.firsts + at] for at in (duels.taken, 1 - duels.taken))
        reasons = []
        # A feature that spoke for the loser is no reason.
        parts = shares.mean(0).clip(0)
        for at in np.argsort(-parts)[:MOST_NAMED]:
            if (share := parts[at] / max(1, parts.sum())) >= LEAST_BLAME:
                column, decided = groups[at][0], shares[:, at] > 0
                name, feature = features_of(kind)[column]
                values = [
                    _amount(np.quantile(each[decided, column], 0.5, method="lower"), feature)
                    for each in (winners, losers)
                ]
                own, other = values[::-1] if is_loss else values
                typical = "typically " * (len(duels) > 1)
                reasons.append(f"`{name}` ({typical}{own} against {other}; {share:.0%} of the reason)")
        if reasons:
            yield f"It {'lost' if is_loss else 'won'} on {_listed(reasons)}."
        if (ties := np.mean(shares.sum(1) < 0.5)) >= LEAST_BLAME:
            which = "It was a tie" if len(duels) == 1 else f"{ties:.0%} of those were ties"
            yield f"{which}, in which the earlier candidate is taken."
        elif not reasons:
            yield "Many features had a small part in that, and none a tenth."

    def _name(self, job: int) -> str:
        return shortened(str(self.narrator.schedule.job_id.iloc[job]))


def _amount(value: float, feature: Feature) -> str:
    if feature.unit == "flag":
        return "yes" if value else "no"
    if feature.unit == "s" and np.isfinite(value):
        return "-" * int(value < 0) + duration(abs(value))
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
